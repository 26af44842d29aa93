"""`viewfinder batch` on one machine."""

import json
import os
import shutil
import signal
import subprocess

import duckdb
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.support import markers, media, onnx_files, walker
from tests.support.waiting import VIEWFINDER, until
from viewfinder.core.files import claimed_folder

NAMES = "a.mp4", "a.mkv", "day 2/_b.mp4", "day 2/night/c.png"


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/day 2/night").mkdir(parents=True)
    for count, name in enumerate(NAMES[:3], 5):
        media.write_video(tmp_path / "in" / name, markers.clip(count))
    Image.fromarray(markers.clip(1)[0]).save(tmp_path / "in" / NAMES[3])
    return tmp_path


@pytest.fixture
def batch(cli, model, archive):
    return lambda *flags, source="in": cli("batch", source, "-m", model, "-o", "out", *flags)


def outputs(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in paths}


def test_each_output_is_that_of_run_in_a_mirrored_tree(batch, cli, model, archive):
    (archive / "in/notes.txt").touch()
    status, _, messages = batch("--track", "--stride", 2)
    assert status == 0 and "Wrote 4 outputs" in messages and "notes.txt" in messages
    assert {*outputs(archive / "out")} == {"_batch.json", *(f"{name}.jsonl" for name in NAMES)}
    for name in NAMES:
        flags = "-m", model, "--track", "--stride", 2, "--headless", "--results", "-"
        assert (archive / f"out/{name}.jsonl").read_text() == cli("run", f"in/{name}", *flags)[1]


def test_on_either_back_end_many_files_give_their_own_objects(backend, cli, tmp_path):
    model = onnx_files.save(onnx_files.markers(metadata=onnx_files.YOLO_NOTES), tmp_path / "a.onnx")
    (tmp_path / "in").mkdir()
    for number in range(40):
        pictures = [markers.picture(red=markers.moving_box(number))] * (3 + number % 5)
        media.write_video(tmp_path / f"in/{number}.mp4", pictures)
    flags = "-m", model, "--backend", backend.target.backend
    assert cli("build", *flags[1:], "--batch")[0] == 0
    assert cli("batch", tmp_path / "in", "-o", tmp_path / "out", "--track", *flags)[0] == 0
    for number in range(40):
        lines = [*map(json.loads, (tmp_path / f"out/{number}.mp4.jsonl").read_text().splitlines())]
        assert [line["frame"] for line in lines] == [*range(3 + number % 5)]
        for [found] in (line["objects"] for line in lines):
            assert found["track"] == 1
            assert found["box"] == pytest.approx(markers.moving_box(number), abs=0.1)


def test_lines_and_zones_are_as_in_run(cli, walk, tmp_path):
    flags = "-m", walk[1], *walker.FLAGS, *walker.PLACES, "--interval", 1
    assert cli("batch", walk[0], "-o", tmp_path / "out", *flags)[0] == 0
    events = cli(
        "run", walk[0], *flags, "--headless", "--events", "-", "--counts", tmp_path / "a.csv"
    )
    assert (tmp_path / "out/_events/walk.mkv.jsonl").read_text() == events[1] != ""
    assert (tmp_path / "out/_counts/walk.mkv.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


def test_parquet_has_a_row_for_each_object_of_the_json(batch, cli, model, archive):
    Image.new("RGB", (64, 64)).save("in/empty.png")
    assert batch("--format", "parquet", "--track", "--line", "a=0.5,0,0.5,1")[0] == 0
    query = "SELECT source, frame, label, track, box.left, score FROM 'out/**/*.parquet'"
    rows = duckdb.sql(query).fetchall()
    flags = "-m", model, "--track", "--headless", "--results", "-"
    lines = (line for name in NAMES for line in cli("run", f"in/{name}", *flags)[1].splitlines())
    expected = [
        (line["source"], line["frame"], one["label"], one.get("track"), one["box"][0], one["score"])
        for line in map(json.loads, lines)
        for one in line["objects"]
    ]
    assert sorted(rows, key=str) == sorted(expected, key=str) and len(rows) > 30
    assert pq.read_table("out/empty.png.parquet").num_rows == 0
    assert pq.read_table("out").num_rows == len(rows) - 2 * 7  # as pandas does: without _b.mp4


def test_parquet_holds_masks_keypoints_extras_and_classes(cli, real_models, photos, tmp_path):
    Image.fromarray(photos[1][..., ::-1]).save(tmp_path / "a.png")
    card = onnx_files.card(tmp_path / "tint.toml", onnx_files.colours(), 'task = "classify"')
    flags = tmp_path / "a.png", "-m", "pose", "-m", card, "--backend", "onnxruntime"
    assert cli("batch", *flags, "-o", tmp_path / "out", "--format", "parquet")[0] == 0
    *classes, row = pq.read_table(tmp_path / "out").to_pylist()
    line = json.loads(cli("run", *flags, "--headless", "--results", "-")[1])
    [found] = line["objects"]
    assert (row["keypoints"], row["mask"]) == (found["keypoints"], found["mask"]["counts"])
    assert json.loads(row["extras"])["world"] == found["world"]
    assert [(one["label"], one["box"]) for one in classes] == [
        (one["label"], None) for one in line["classifications"]
    ]


def test_finished_outputs_are_skipped_unless_their_inputs_have_changed(batch, archive):
    batch()
    before = outputs(archive / "out")
    assert "0 files to do. Finished before, and skipped: 4." in batch()[2]
    os.utime("out/a.mkv.jsonl", (1000, 1000))
    shutil.copy("in/a.mp4", "in/day 2/new.mp4")
    assert "2 files to do" in batch(source="in/**/*.m*")[2]
    assert "0 files to do" in batch(source="in/day 2")[2]
    after = outputs(archive / "out")
    assert {name for name in after if after[name] != before.get(name)} == {
        *("_batch.json", "a.mkv.jsonl", "day 2/new.mp4.jsonl")
    }


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--score", 0.9], "settings"),
        (["--track"], "settings"),
        (["--labels", "other.txt"], "models"),
        (["--stride", 2], "stride"),
        (["--line", "a=0,0,1,1"], "lines and zones"),
        (["--format", "parquet"], "output format"),
    ],
)
def test_another_jobs_outputs_are_neither_mixed_in_nor_replaced(batch, archive, flags, named):
    (archive / "other.txt").write_text("a\nb\nc\n")
    batch()
    before = outputs(archive / "out")
    status, _, messages = batch(*flags)
    assert status == 2 and f"differ in their {named}" in messages
    assert outputs(archive / "out") == before
    (archive / "out/mine.notes.jsonl").touch()
    assert batch(*flags, "--overwrite", source="in/a.mp4")[0] == 0
    kept = {name.partition(".")[0] for name in outputs(archive / "out") if name[0] != "_"}
    assert kept == {"a", "mine"} and not (archive / "out/a.mkv.jsonl").exists()


def test_a_folder_of_something_else_or_in_use_is_refused(batch, archive):
    with claimed_folder(archive / "out"):
        assert "Another run is writing" in batch()[2]
    (archive / "out/mine.jsonl").touch()
    assert "no _batch.json" in batch("--overwrite")[2]
    (archive / "out/mine.jsonl").unlink()
    assert batch(source="in/day 2")[0] == 0
    assert "not all of these inputs are in that" in batch()[2]


def test_bad_files_are_named_and_stop_no_other(batch, archive):
    (archive / "in/b.mp4").write_text("no video")
    (archive / "in/c.jpg").touch()
    whole = media.write_video(archive / "long.mkv", markers.clip(200)).read_bytes()
    (archive / "in/cut.mkv").write_bytes(whole[: len(whole) // 2])
    status, _, messages = batch()
    summary = messages.partition("3 files went wrong")[2]
    assert status == 2 and all(f"in/{name}" in summary for name in ("b.mp4", "c.jpg", "cut.mkv"))
    assert len(outputs(archive / "out")) == 7 and not (archive / "out/.parts").exists()
    assert (archive / "out/_damaged.txt").read_text().startswith("in/cut.mkv ends after")


def test_inputs_that_are_replaced_renamed_or_typed_otherwise(batch, archive):
    batch()
    media.write_video(archive / "in/a.mkv", markers.clip(2))
    os.utime("in/a.mkv", (1000, 1000))
    (archive / "in/a.mp4").rename("in/z.mp4")
    messages = batch(source=archive / "in")[2]
    assert "done again: 1." in messages and "a.mp4.jsonl" in messages.partition("are gone")[2]
    assert (archive / "out/a.mkv.jsonl").read_text().count('"in/a.mkv"') == 2
    shutil.copy("in/z.mp4", "in/y.mp4")
    (archive / "out/y.mp4.jsonl").write_text("mine")
    assert "y.mp4.jsonl is not of this batch" in batch()[2]


def test_links_and_odd_names(batch, archive):
    (archive / "more").mkdir()
    for name in "x" * 250 + ".png", os.fsdecode(b"caf\xe9.png"):
        shutil.copy(f"in/{NAMES[3]}", f"more/{name}")
    (archive / "in/linked").symlink_to("../more")
    (archive / "more/back").symlink_to("../in")
    status, _, messages = batch("--format", "parquet")
    assert status == 2 and "Wrote 5 outputs" in messages and "too long" in messages
    assert (archive / "out/linked/caf%E9.png.parquet").exists()
    assert len(duckdb.sql("SELECT DISTINCT source FROM 'out/**/*.parquet'").fetchall()) == 5


def test_a_list_as_windows_saves_it(batch, archive):
    text = '# mine\n\na.mp4 \n"day 2/_b.mp4"\na.mp4\nmissing.mp4\n~$b.mp4\n'
    (archive / "in/list.txt").write_text(text, "utf-8-sig", newline="\r\n")
    status, _, messages = batch(source="in/list.txt")
    assert status == 2 and "in/missing.mp4 does not exist" in messages
    assert {*outputs(archive / "out")} == {"_batch.json", "a.mp4.jsonl", "day 2/_b.mp4.jsonl"}


@pytest.mark.parametrize(
    ("source", "message"),
    [("nowhere", "no file or folder"), ("in/*.avi", "No file matches"), ("0", "use run or serve")],
)
def test_mistakes(batch, archive, source, message):
    status, _, messages = batch(source=source)
    assert status == 2 and message in messages and not (archive / "out").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_stopped_batch_leaves_only_whole_outputs_and_goes_on(cli, model, tmp_path, stop):
    (tmp_path / "in").mkdir()
    clip = media.write_video(tmp_path / "in/0.mp4", markers.clip(300))
    for number in range(1, 20):
        shutil.copy(clip, tmp_path / f"in/{number}.mp4")
    arguments = "batch", tmp_path / "in", "-m", model, "-o", tmp_path / "out"
    with subprocess.Popen([*VIEWFINDER, *arguments], stderr=subprocess.PIPE, text=True) as process:
        until(lambda: [*tmp_path.glob("out/*.jsonl")])
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]

    def lengths():
        return [path.read_text().count("\n") for path in tmp_path.glob("out/*.jsonl")]

    assert set(lengths()) == {300} and len(lengths()) < 20
    assert cli(*arguments)[0] == 0 and lengths() == [300] * 20
    assert not (tmp_path / "out/.parts").exists()


def test_a_full_disk_stops_it_with_no_part_of_an_output(model, archive):
    media.write_video(archive / "in/a.mp4", markers.clip(300))
    command = *VIEWFINDER, "batch", "in/a.mp4", "-m", model, "-o", "out"
    subprocess.run([*VIEWFINDER, "build", model], check=True, capture_output=True)
    limited = "bash", "-c", 'ulimit -f 16; exec "$@"', "-", *command
    done = subprocess.run(limited, capture_output=True, text=True)
    assert done.returncode == 2 and "Cannot write" in done.stderr and "Traceback" not in done.stderr
    assert {*outputs(archive / "out")} == {"_batch.json"}
