"""Lines and zones from the command line and from Python."""

import csv
import json
import signal
import subprocess
from datetime import datetime, timezone

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, onnx_files, walker
from tests.support.mjpeg import MjpegCamera
from tests.support.waiting import VIEWFINDER, until
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.drawn_places import drawn_for, remember
from viewfinder.core.places import line, zone
from viewfinder.render.places import LINE_COLOUR

STORY = [
    *("crossed in", "entered", "left exit", "crossed out"),
    *("crossed in", "entered", "left end"),
]


def story(events):
    words = ("event", "direction", "reason")
    return [" ".join(event[word] for word in words if word in event) for event in events]


def lines_of(path):
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


@pytest.fixture
def run(cli, walk):
    return lambda *flags: cli("run", walk[0], "-m", walk[1], *walker.FLAGS, "--headless", *flags)


def test_events_counts_totals_and_the_overlay(run, walk, tmp_path):
    files = "--counts", tmp_path / "a.csv", "--interval", 1, "--screenshot", tmp_path / "a.png"
    status, output, messages = run(*walker.PLACES, "--events", "-", *files)
    events = [*map(json.loads, output.splitlines())]
    assert status == 0 and story(events) == STORY
    first = events[0]
    assert abs(walker.COLUMNS[first["frame"]] + 5 - 160) <= 5
    assert first == {
        "format": 1,
        "event": "crossed",
        "name": "door",
        "direction": "in",
        "track": 1,
        "source": str(walk[0]),
        "frame": first["frame"],
        "label": "red",
        "time": pytest.approx(first["frame"] / 30, abs=1e-3),
    }
    assert events[2]["seconds"] == pytest.approx(12 / 30, abs=0.07)
    assert ["door", "red", "2", "1"] in map(str.split, messages.splitlines())

    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [*csv.DictReader(file)]
    told = [tuple(row[key] for key in ("time", "name", "in", "out", "occupancy")) for row in rows]
    assert told == [
        *(("0.0", "door", "1", "0", ""), ("0.0", "yard", "1", "0", "1")),
        *(("1.0", "door", "0", "1", ""), ("1.0", "yard", "0", "1", "0")),
        *(("2.0", "door", "1", "0", ""), ("2.0", "yard", "1", "1", "0")),
    ]
    pixel = Image.open(tmp_path / "a.png").getpixel((160, 70))[:3]
    np.testing.assert_allclose(pixel, np.multiply(LINE_COLOUR, 255), atol=2)


def test_names_stay_text_in_a_spreadsheet(run, tmp_path):
    run("--line", '=SUM(A1),"ü"=0.5,1,0.5,0', "--counts", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    [_, row] = csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert row[4:8] == ['\'=SUM(A1),"ü"', "red", "2", "1"]


def test_a_run_in_which_nothing_happens_leaves_an_empty_file(run, tmp_path):
    assert run("--line", "top=0,0.01,1,0.01", "--events", tmp_path / "a.jsonl")[0] == 0
    assert (tmp_path / "a.jsonl").read_text() == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--zone", "a=0,0,1,1,1,0,0,1"], "The zone 'a' crosses itself"),
        (["--line", "a=0.5,0.5,0.5,0.5"], "has no length"),
        (["--line", "a=0,0,1,1", "--line", "a=0,1,1,0"], "Two lines or zones are named 'a'"),
        (["--line", "0,0,1,1"], "needs a name"),
        (["--events", "-"], "Add --line or --zone"),
        (["--line", "a=0,0,1,1", "--events", "-", "--results", "-"], "also given to --results"),
        (["--line", "a=0,0,1,1", "--counts", "a.json"], "must end in .csv"),
    ],
)
def test_mistakes(run, flags, message):
    status, output, messages = run(*flags)
    assert (status, output) == (2, "") and message in messages


def test_a_classifier_has_nothing_to_count(tmp_path):
    card = onnx_files.card(tmp_path / "a.toml", onnx_files.colours(), 'task = "classify"')
    with pytest.raises(ViewfinderError, match="no model gives any"):
        Pipeline(card, backend="onnxruntime", lines={"a": [0, 0, 1, 1]})


def test_what_was_drawn_serves_events_from_any_folder(cli, walk, monkeypatch):
    remember(str(walk[0]), drawn := (line("door", walker.DOOR), zone("yard", walker.YARD)))
    remember("another", drawn[:1])
    assert drawn_for(str(walk[0])) == drawn
    monkeypatch.chdir(walk[0].parent)
    flags = "-m", walk[1], *walker.FLAGS, "--headless", "--events", "-"
    assert story(map(json.loads, cli("run", walk[0].name, *flags)[1].splitlines())) == STORY


@pytest.mark.parametrize("text", ["{", '{"format": 2, "sources": {}}', "[]"])
def test_a_damaged_file_of_places_is_never_replaced(home, text):
    (path := home / "viewfinder/places.json").parent.mkdir()
    path.write_text(text)
    with pytest.raises(ViewfinderError, match="damaged"):
        remember("a", (line("door", walker.DOOR),))
    assert path.read_text() == text


def test_from_python_each_source_has_its_own_and_the_last_result_ends_visits(walk, tmp_path):
    places = {"lines": {"door": walker.DOOR}, "zones": {"yard": walker.YARD}}
    with Pipeline(walk[1], **walker.SETTINGS, **places) as pipeline:
        results = [*pipeline.run([walk[0]] * 2, events=tmp_path / "a.jsonl")]
        arrays = [pipeline(walker.picture(column), "rgb") for column in walker.COLUMNS]
    for source in str(walk[0]), f"{walk[0]} (2)":
        own = [result for result in results if result.source == source]
        events = [event.to_json() for result in own for event in result.events]
        assert [result.number for result in own] == [*range(len(walker.COLUMNS))]
        assert story(events) == STORY
        assert events == [e for e in lines_of(tmp_path / "a.jsonl") if e["source"] == source]
        assert own[-1].counts["door"].by_label == {"red": (2, 1)}
        assert [result.counts["yard"].occupancy for result in own[-2:]] == [1, 0]
    assert story(e.to_json() for result in arrays for e in result.events) == STORY[:-1]


def test_an_outage_and_ctrl_c_end_a_cameras_visits_at_once(model, tmp_path):
    events, counts = tmp_path / "a.jsonl", tmp_path / "a.csv"
    with MjpegCamera() as camera:
        camera.picture = markers.picture(red=(120, 120, 160, 160))
        command = *VIEWFINDER, "run", camera.url, "-m", model, "--headless", "--results", "-"
        flags = "--zone", "all=0,0,1,0,1,1,0,1", "--events", events, "--counts", counts
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, *flags], **pipes) as process:
            until(lambda: lines_of(events))
            camera.size = None
            until(lambda: len(lines_of(events)) == 2)
            camera.size = 64, 48
            until(lambda: len(lines_of(events)) == 3)
            process.send_signal(signal.SIGINT)
            output, messages = process.communicate()
    written = lines_of(events)
    assert story(written) == ["entered", "left outage", "entered", "left end"]
    assert written[0]["track"] != written[2]["track"] and "Mean dwell" in messages
    for line_ in written[0], json.loads(output.splitlines()[0]):
        age = datetime.now(timezone.utc) - datetime.fromisoformat(line_["clock"])
        assert 0 < age.total_seconds() < 600
    rows = [*csv.DictReader(counts.read_text("utf-8-sig").splitlines())]
    assert sum(int(row["in"]) for row in rows) == sum(int(row["out"]) for row in rows) == 2
    assert rows[0]["clock"].endswith(":00") and "s3cret" not in str(written) + str(rows)
