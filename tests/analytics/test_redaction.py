import json
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import markers, media
from tests.support.landmarks import recorded
from tests.support.waiting import until
from viewfinder import Pipeline, ViewfinderError
from viewfinder.analytics.redaction import Redactor
from viewfinder.capture import open_source
from viewfinder.capture.source import Source
from viewfinder.catalog.resolve import Choice
from viewfinder.core.frame import Frame
from viewfinder.pipeline.config import Config
from viewfinder.pipeline.player import Playback
from viewfinder.pipeline.switcher import ModelSwitcher

FRAME = Frame.from_image(markers.picture(), "rgb")
TWO = markers.picture(red=(120, 120, 160, 160), blue=(240, 240, 280, 280))
SIGNS = "sign-book", "sign-learn", "sign-please", "sign-want"


def hidden(redactor, when, *boxes, source=""):
    frame = replace(FRAME, time=when, source=source)
    return redactor.update(frame, np.float32(boxes).reshape(-1, 4)).tolist()


def test_a_box_gets_a_margin_and_is_held_while_it_grows():
    redactor = Redactor()
    assert hidden(redactor, 0, (100, 100, 150, 200)) == [[90, 80, 160, 220]]
    held = [hidden(redactor, number / 30) for number in range(1, 40)]
    assert all(held[:29]) and not any(held[31:])
    assert held[28][0][0] < held[0][0][0] <= 90


def test_at_a_low_rate_it_is_held_for_three_frames_but_not_into_another_picture():
    redactor = Redactor()
    hidden(redactor, 0, (100, 100, 150, 200))
    assert [len(hidden(redactor, when)) for when in (10, 20, 30, 40)] == [1, 1, 1, 0]
    hidden(redactor, 50, (100, 100, 150, 200))
    assert not hidden(redactor, 50.1, source="next.jpg")


BOXES = st.builds(
    lambda x, y, w, h: (x, y, x + w, y + h), *[st.integers(0, 200)] * 2, *[st.integers(5, 100)] * 2
)


@given(st.lists(st.lists(BOXES, max_size=3), min_size=2, max_size=5))
def test_what_was_seen_in_the_last_frame_stays_covered(frames):
    redactor, last = Redactor(), []
    for number, boxes in enumerate(frames):
        covered = np.zeros((320, 320), bool)
        for left, top, right, bottom in hidden(redactor, number / 30, *boxes):
            covered[top:bottom, left:right] = True
        assert all(covered[t:b, l_:r].all() for l_, t, r, b in boxes)
        assert all(covered[t:b, l_:r].mean() >= 0.9 for l_, t, r, b in last)
        last = boxes


@pytest.mark.parametrize("size", [None, (77, 77), (1000, 700)])
def test_nothing_of_what_is_hidden_reaches_the_picture(backend, canvas, model, size):
    with Pipeline(model, backend=backend.target.backend, redact="RED") as pipeline:
        result = pipeline(TWO, "rgb")
    other = TWO.copy()
    other[120:160, 120:160] = np.random.default_rng(0).integers(256, size=(40, 40, 3))
    twin = replace(result, frame=Frame.from_image(other, "rgb"))
    assert np.array_equal(canvas.paint(result, size), canvas.paint(twin, size))
    assert np.array_equal(result.image("rgb"), twin.image("rgb"))
    assert np.array_equal(result.filter("blue").plot(), twin.filter("blue").plot())
    assert result.plot("none")[260, 260].tolist() == [0, 0, 255]


def test_another_models_keypoints_do_not_show_on_what_is_hidden(model):
    with Pipeline(model, redact="red") as pipeline:
        result = pipeline(TWO, "rgb")
    blue = result.filter("blue").objects[model.stem]
    marked = replace(blue, keypoint_names=("nose",), keypoints=np.float32([[[140, 140, 1]]]))
    twin = replace(result, objects={"other": marked})
    assert np.array_equal(twin.plot(), result.plot())
    assert np.ptp(replace(twin, redaction=None).plot()[140, 140] - TWO[140, 140])


def has_red(picture):
    return bool(((picture[..., 0] > 150) & (picture[..., 1] < 70)).any())


@pytest.mark.parametrize("settings", [{}, {"classes": "blue"}, {"score": 1.0}, {"track": True}])
def test_it_hides_what_the_settings_leave_out_and_changes_no_result(model, settings):
    with (
        Pipeline(model, **settings) as plain,
        Pipeline(model, redact=["red"], **settings) as hiding,
    ):
        result = hiding(TWO, "rgb")
        assert result.to_json() == plain(TWO, "rgb").to_json()
    assert not has_red(result.plot())


def test_a_weak_object_is_hidden_though_it_is_not_reported(model):
    faint = TWO.copy()
    faint[120:160, 120:160] = 161, 0, 0  # which scores 0.2
    with Pipeline(model, redact="red") as pipeline:
        result = pipeline(faint, "rgb")
    assert result.labels.tolist() == ["blue"] and not has_red(result.plot())


def test_faces_beyond_those_that_a_mesh_follows_are_hidden(extra_data, real_models):
    [(_, picture)] = media.read_video(extra_data / "clips/sign-want.mkv", count=1)
    pair = np.hstack([picture[:320, 200:440]] * 2)
    with Pipeline("face-mesh", redact="face") as pipeline:
        result = pipeline(pair, "rgb")
    [face] = result
    x, y = round(np.mean(face.box[::2])) % 240, round(np.mean(face.box[1::2]))
    assert (result.image("rgb")[y, [x, x + 240]] == 110).all()


def test_mistakes_are_refused(cli, model, video, tmp_path):
    flags = "run", video, "-m", model, "--headless", "--record", tmp_path / "a.mp4", "--redact"
    status, _, messages = cli(*flags, "red,reed")
    assert status == 2 and "No model finds 'reed'" in messages and "one of red" in messages
    assert "count" in cli(*flags, "red", "--set", "count=1")[2]
    assert cli(*flags, ",")[0] == 2 and not list(tmp_path.iterdir())


def test_every_output_is_redacted(cli, model, video, tmp_path):
    flags = "run", video, "-m", model, "--headless", "--redact", "red", "--record"
    assert cli(*flags, tmp_path / "a.mp4", "--screenshot", tmp_path / "a.png")[0] == 0
    _, lines, _ = cli(*flags, f"{tmp_path}/frames/", "--results", "-")
    pictures = [picture for _, picture in media.read_video(tmp_path / "a.mp4")]
    pictures += [np.asarray(Image.open(path)) for path in tmp_path.rglob("*.[jp][pn]g")]
    assert len(pictures) == 61 and not any(map(has_red, pictures))
    assert len(json.loads(lines.splitlines()[0])["objects"]) == 2


def test_with_no_model_it_shows_nothing(video):
    shown = []
    with (
        Pipeline.from_config(Config(backend="onnxruntime", redact=("red",))) as pipeline,
        pipeline.start([open_source(str(video))], [[shown.append]], Playback(2)) as run,
    ):
        run.finished.wait()
    assert len(shown) == 2
    assert not any(result.plot().any() or result.image("rgb").any() for result in shown)


def test_a_switch_to_a_model_without_the_class_is_refused(model, tmp_path):
    other = markers.write_model(tmp_path, labels=("a", "b", "c"))
    with Pipeline(model, redact="red") as pipeline, closing(ModelSwitcher(pipeline)) as switcher:
        switcher.switch(Choice((str(other),)))
        assert "No model finds 'red'" in until(lambda: switcher.last.failure)
        assert not has_red(pipeline(TWO, "rgb").plot())
        with pytest.raises(ViewfinderError, match="No model finds 'a'"):
            pipeline.redact(["a"])


def mediapipes_faces(clip, number):
    for model in "faces", "faces_full_range", "face_mesh":
        rows = recorded(f"{clip}/{model}").astype(float)
        for row in rows[rows[:, 0] == number]:
            points = row[1:].reshape(-1, 2)
            yield tuple(slice(int(axis.min()), int(axis.max())) for axis in points.T[::-1])


def assert_no_face(clip, number, picture):
    """The cover is grey, as no face is. Returns how many were judged."""
    faces = [picture[place].astype(int) for place in mediapipes_faces(clip, number)]
    assert all(np.ptp(face, axis=2).max() <= 8 for face in faces), f"in frame {number}"
    return len(faces)


@pytest.mark.parametrize("clip", SIGNS)
@pytest.mark.slow
def test_no_face_that_mediapipe_finds_is_left(cli, extra_data, real_models, tmp_path, clip):
    flags = "-m", "faces", "--redact", "face", "--headless", "--record", tmp_path / "a.mp4"
    assert cli("run", extra_data / f"clips/{clip}.mkv", *flags)[0] == 0
    frames = enumerate(picture for _, picture in media.read_video(tmp_path / "a.mp4"))
    assert sum(assert_no_face(clip, *frame) for frame in frames) > 100
    [(_, original)] = media.read_video(extra_data / f"clips/{clip}.mkv", count=1)
    with pytest.raises(AssertionError):
        assert_no_face(clip, 0, original)


class Interrupted(Source):
    """A clip as a camera that is offline for five frames in twenty."""

    name, live = "camera", True

    def __init__(self, path):
        self._frames = (frame for frame in media.frames_of(path) if frame.number % 20 < 15)

    def read(self):
        time.sleep(0.02)
        frame = next(self._frames, None)
        return frame and replace(frame, shot=frame.number // 20)


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.slow
def test_nor_across_a_switch_a_seek_or_an_outage(extra_data, real_models, is_live):
    path, shown = extra_data / "clips/sign-book.mkv", []
    first, second = Choice(("faces",)), Choice(("faces-full-range",))
    with Pipeline(second.names[0]):
        pass  # so that the switch finds it built
    source = Interrupted(path) if is_live else open_source(str(path))
    with (
        Pipeline.from_config(Config(backend="onnxruntime", redact=("face",))) as pipeline,
        closing(ModelSwitcher(pipeline)) as switcher,
        pipeline.start([source], [[shown.append]], Playback(realtime=True)) as run,
    ):
        for choice in first, second, first:
            switcher.switch(choice)
            until(lambda: shown and choice.names[0] in shown[-1].objects)  # noqa: B023
            if not is_live:
                run.players[0].seek(1.5 if choice is first else 0.2)
        run.finished.wait()
    assert len({result.frame.shot for result in shown}) > 1
    assert sum(assert_no_face("sign-book", one.number, one.plot()) for one in shown) > 50
