"""What a program does with a result, and the other ways of handing pictures in."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media
from tests.support.live import playing
from tests.support.media import PacedSource
from viewfinder import Pipeline, Recorder, ViewfinderError

THREE = markers.picture(red=(0, 0, 40, 40), green=(80, 80, 120, 120), blue=(200, 200, 240, 240))


@pytest.fixture(scope="module")
def pipeline(backend, model):
    with Pipeline(model, backend=backend.target.backend) as opened:
        yield opened


@pytest.fixture(scope="module")
def result(model):
    with Pipeline(model, model) as both:
        assert both.labels == markers.LABELS * 2
        return both(THREE, "rgb")


def test_indexing_runs_across_models(result):
    every = list(result)
    assert [result[n] for n in (0, 4, -1, np.int64(2))] == [every[n] for n in (0, 4, -1, 2)]
    assert list(result[2:5]) == every[2:5] and list(result[[5, 0]]) == [every[0], every[5]]
    assert result[result.boxes[:, 0] > 100].labels.tolist() == ["blue"] * 2
    assert len(result[[]]) == 0 and result[:0].boxes.shape == (0, 4)
    with pytest.raises(IndexError):
        result[6]
    with pytest.raises(ViewfinderError, match="filter"):
        result["red"]


def test_filtering(result):
    found = result.filter(["RED", "blue"], model="markers#2")
    assert {(one.model, one.label) for one in found} == {("markers#2", n) for n in ("red", "blue")}
    assert len(result.filter(score=1)) == 0 and len(result[:0].filter("red")) == 0
    for wrong in {"labels": "reed"}, {"model": "other"}:
        with pytest.raises(ViewfinderError, match="No model"):
            result.filter(**wrong)


def test_a_path_a_list_and_a_score_for_one_call(pipeline, tmp_path):
    Image.fromarray(THREE).save(path := tmp_path / "é.PNG")
    assert pipeline(path).source == str(path) and len(pipeline(str(path))) == 3
    assert len(pipeline(path, score=1)) == 0 and len(pipeline(path)) == 3
    pictures = [markers.picture(red=markers.moving_box(number)) for number in range(21)]
    results = pipeline([*pictures, path], "rgb")
    assert [one[0].box for one in results[:21]] == [*map(markers.moving_box, range(21))]
    assert len(results[21]) == 3 and pipeline([]) == []


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["a.mp4"], {}, "pipeline.run"),
        (["rtsp://me:s3cret@camera/1"], {}, "pipeline.run"),
        (["missing.jpg"], {}, "does not exist"),
        ([THREE], {}, "needs its channels"),
        ([THREE, "rgb"], {"score": 50}, "from 0 to 1"),
        ([[THREE], "rgb"], {"time": 1}, "stand alone"),
    ],
)
def test_a_wrong_call_is_explained(pipeline, arguments, options, message):
    with pytest.raises(ViewfinderError, match=message) as raised:
        pipeline(*arguments, **options)
    assert "s3cret" not in str(raised.value)


def test_saving_replaces_nothing_unasked(result, tmp_path):
    result.save(path := tmp_path / "new/a.png", "boxes")
    with pytest.raises(ViewfinderError, match="overwrite=True"):
        result.save(path)
    assert np.array_equal(Image.open(path), result.plot("boxes"))
    result.save(path, overwrite=True)
    assert np.array_equal(Image.open(path), result.plot())
    for arguments in [tmp_path / "a.txt"], [tmp_path / "b.png", "some"]:
        with pytest.raises(ViewfinderError):
            result.save(*arguments)


def test_a_notebook_gets_the_drawn_picture(result):
    shown = np.asarray(Image.open(io.BytesIO(result._repr_jpeg_())), int)
    assert np.abs(shown - result.plot()).mean() < 3 < np.abs(shown - THREE).mean()


def test_to_supervision(result, model):
    detections = result.to_supervision()
    assert np.array_equal(detections.xyxy, result.boxes) and detections.tracker_id is None
    assert [(markers.LABELS * 2)[n] for n in detections.class_id] == result.labels.tolist()
    assert len(set(detections.class_id)) == 6 and len(result[:0].to_supervision()) == 0
    with Pipeline(model, track=True) as tracking:
        assert tracking(THREE, "rgb").to_supervision().tracker_id.tolist() == [1, 2, 3]


def test_a_recorder_keeps_every_array_and_spares_its_source(pipeline, video, tmp_path):
    with Recorder(tmp_path / "a.mp4", "none") as recorder:
        for number, picture in enumerate(markers.clip(40)):
            recorder.write(pipeline(picture, "rgb", time=number / 10))
    times, _ = zip(*media.read_video(tmp_path / "a.mp4"), strict=True)
    assert times == pytest.approx(np.arange(40) / 10)
    with pytest.raises(ViewfinderError, match="overwrite=True"):
        Recorder(tmp_path / "a.mp4")
    with (
        pytest.raises(ViewfinderError, match="being read"),
        Recorder(tmp_path / "a.mp4", overwrite=True) as recorder,
    ):
        recorder.write(next(pipeline.run(video)))
        recorder.write(next(pipeline.run(tmp_path / "a.mp4")))
    assert len(media.read_video(tmp_path / "a.mp4")) == 40
    with Recorder(tmp_path / "a.mp4", fps=5, overwrite=True) as recorder:
        for picture in markers.clip(3):
            recorder.write(pipeline(picture, "rgb"))
    assert [t for t, _ in media.read_video(tmp_path / "a.mp4")] == pytest.approx([0, 0.2, 0.4])
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


@pytest.mark.parametrize("call", ["record()", "multiprocessing.Process(target=record).start()"])
def test_a_recorder_that_is_never_closed_is_finished_at_exit(model, video, tmp_path, call):
    (old := tmp_path / "old.mp4").write_text("to be replaced")
    program = f"""if True:
        import multiprocessing
        from viewfinder import Pipeline, Recorder

        def record():
            recorders = [Recorder(name, overwrite=True) for name in ("new.mp4", "old.mp4")]
            for result in Pipeline({str(model)!r}).run({str(video)!r}):
                for recorder in recorders:
                    recorder.write(result)

        multiprocessing.set_start_method("fork")
        {call}
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, timeout=300)
    assert len(media.read_video(tmp_path / "new.mp4")) == len(media.read_video(old)) == 30
    assert len(list(tmp_path.iterdir())) == 2


def test_a_stride_takes_one_frame_in_so_many(cli, pipeline, model, video, tmp_path):
    taken = [(one.number, one.filter("red")[0].box) for one in pipeline.run(video, stride=7)]
    assert taken == [(number, markers.moving_box(number)) for number in range(0, 30, 7)]
    flags = "--headless", "--stride", 10, "--results", "-", "--record", tmp_path / "a.mp4"
    lines = cli("run", video, "-m", model, *flags)[1].splitlines()
    assert [json.loads(line)["frame"] for line in lines] == [0, 10, 20]
    assert [t for t, _ in media.read_video(tmp_path / "a.mp4")] == pytest.approx([0, 1 / 3, 2 / 3])


def test_a_camera_does_not_count_skipped_frames_as_dropped():
    seen = []
    with playing(PacedSource(THREE, 0.005, live=True, count=41), seen.append, stride=10) as run:
        run.finished.wait()
    numbers = [result.number for result in seen]
    assert {*numbers} <= {0, 10, 20, 30, 40} and len(numbers) + run.players[0].queue.dropped == 5
