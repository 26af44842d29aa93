"""The real window, driven by a real pointer and judged by its pixels."""

import json
import signal
import time

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media
from tests.support.waiting import until
from tests.ui.places import (
    CALIBRATE,
    INT8,
    OPEN_FIELD,
    PANEL,
    SCORE_ROW,
    VIEW_TAB,
    marker_place,
    row_of,
    shows_class,
    tick_of,
    where,
)
from viewfinder.render.style import SIDE_COLOURS, class_colour
from viewfinder.ui import theme


def test_a_click_switches_the_model(desktop, model, tiny, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tiny.parent))
    Image.fromarray(photos[1][..., ::-1]).save(tmp_path / "people.jpg")
    process = desktop.open(tmp_path / "people.jpg", "-m", model)
    desktop.wait_for_title("markers.cfg on people.jpg")
    assert not shows_class(desktop, 0)
    desktop.click(*row_of("yolov4-tiny", [model]))
    desktop.wait_for_title("yolov4-tiny on")
    until(lambda: shows_class(desktop, 0))
    desktop.xdotool("key", "q")
    assert process.wait(30) == 0


def test_the_default_shows_a_pose_and_ticks_add_and_drop_models(
    desktop, photos, tmp_path, real_models
):
    Image.fromarray(photos[0][:560, 350:950, ::-1]).save(tmp_path / "one.png")
    desktop.open(tmp_path / "one.png")
    desktop.wait_for_title("people on")
    until(lambda: all(where(desktop.screen(), colour).any() for colour in SIDE_COLOURS.values()))
    desktop.click(*tick_of("faces"))
    desktop.wait_for_title("people + faces on")
    desktop.click(*tick_of("pose"))
    desktop.wait_for_title("hands + faces on")


def test_a_failed_switch_shows_why_and_keeps_the_model(
    desktop, model, picture, tmp_path, monkeypatch
):
    for name in "yolov4.cfg", "yolov4.weights":
        (tmp_path / name).write_text("<html>")
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tmp_path))
    desktop.open(picture, "-m", model)
    desktop.wait_for_title("markers.cfg on")
    desktop.click(*row_of("yolov4", [model]))
    until(lambda: where(desktop.screen(), theme.ERROR).any())
    until(lambda: shows_class(desktop, 0))
    desktop.wait_for_title("markers.cfg on")


def test_a_failed_choice_does_not_spoil_the_next(desktop, model, picture, real_models, tmp_path):
    desktop.open(picture, "-m", model)
    desktop.wait_for_title("markers.cfg on")
    desktop.click(*INT8)
    desktop.wait_for_message("--calibrate")
    desktop.click(*row_of("hands", [model]))
    desktop.wait_for_title("hands on")
    (tmp_path / "too many.txt").write_text("one\ntwo\n")
    desktop.drop(tmp_path / "too many.txt")
    desktop.wait_for_message("2 labels")
    desktop.click(*tick_of(model, [model]))
    desktop.wait_for_title("hands + markers.cfg on")


def test_a_download_shows_its_progress_and_can_be_cancelled(
    desktop, server, model, picture, tmp_path, empty_cache
):
    def shows_progress():
        return where(desktop.screen()[:44, PANEL:], theme.CHOSEN).sum() > 300

    server.flowing.clear()
    desktop.open(picture, "-m", server.card(tmp_path, model))
    until(lambda: shows_progress() and marker_place(desktop))
    desktop.click(1230, 22)
    until(lambda: not shows_progress())
    desktop.wait_for_title("No model on")


@pytest.mark.slow
def test_a_model_opens_by_its_path_and_a_message_leaves_the_picture_clear(desktop, model, tmp_path):
    Image.fromarray(markers.picture(red=(0, 0, 320, 20))).save(tmp_path / "a.png")
    desktop.open(tmp_path / "a.png", "-m", model, "--overlay", "none")
    desktop.wait_for_title("markers.cfg on")
    until(lambda: marker_place(desktop) == pytest.approx((477, 0, 676, 42), abs=2))
    desktop.click(*OPEN_FIELD)
    desktop.type("missing.onnx")
    until(lambda: marker_place(desktop) == pytest.approx((499, 44, 632, 39), abs=2))
    desktop.click(*OPEN_FIELD)
    desktop.type(f"'{markers.write_model(tmp_path, 'my own')}'")
    desktop.wait_for_title("my own.cfg on")


@pytest.mark.slow
def test_int8_is_calibrated_on_the_playing_source(desktop, tmp_path):
    pictures = [markers.picture(red=(x, 80, x + 40, 120)) for x in range(0, 280, 10)]
    video = media.write_video(tmp_path / "a.mp4", pictures)
    process = desktop.open(video, "-m", markers.write_deep_model(tmp_path))
    desktop.wait_for_title("markers.cfg on")
    desktop.click(*CALIBRATE)
    desktop.wait_for_message("in INT8 against FP32")
    until(lambda: where(desktop.screen()[130:148, 148:168], theme.ACCENT).any())
    assert process.poll() is None


@pytest.mark.slow
def test_a_tick_redacts_and_is_remembered(desktop, model, picture):
    process = desktop.open(picture, "-m", model)
    until(lambda: shows_class(desktop, 0))
    desktop.click(*VIEW_TAB)
    desktop.click(26, 436)
    until(lambda: not marker_place(desktop))
    desktop.press("q")
    assert process.wait(30) == 0
    desktop.open(picture)
    until(lambda: (desktop.screen()[600, 500:1100] == 90).all())
    assert not marker_place(desktop)


def test_a_remembered_class_that_the_model_lacks_hides_all_until_unticked(
    desktop, model, picture, home
):
    (home / "viewfinder").mkdir()
    (home / "viewfinder/window.json").write_text('{"format": 2, "redacted": ["face"]}')
    desktop.open(picture, "-m", model)
    desktop.wait_for_message("No model finds 'face'")
    assert not marker_place(desktop)
    desktop.click(*VIEW_TAB)
    desktop.click(26, 314)
    until(lambda: shows_class(desktop, 0))


@pytest.mark.slow
def test_the_flag_adds_to_what_is_remembered_unless_it_is_a_slip(desktop, model, picture, home):
    (stored := home / "viewfinder/window.json").parent.mkdir()
    stored.write_text('{"format": 2, "redacted": ["red"]}')
    process = desktop.open(picture, "-m", model, "--redact", "bleu")
    desktop.wait_for_message("No model finds 'bleu'")
    desktop.press("q")
    process.wait(30)
    process = desktop.open(picture, "-m", model, "--redact", "blue")
    desktop.wait_for_title("markers.cfg on")
    desktop.press("q")
    assert process.wait(30) == 0 and json.loads(stored.read_text())["redacted"] == ["red", "blue"]


def test_the_score_slider_acts_on_a_still_picture(desktop, model, picture):
    desktop.open(picture, "-m", model)
    desktop.wait_for_title("markers.cfg on")
    until(lambda: shows_class(desktop, 0))
    desktop.click(*VIEW_TAB)
    desktop.click(331, SCORE_ROW)
    until(lambda: not shows_class(desktop, 0))
    desktop.click(190, SCORE_ROW)
    until(lambda: shows_class(desktop, 0))


def test_the_picture_keeps_its_shape_when_the_window_changes(desktop, model, picture):
    desktop.open(picture, "-m", model, "--score", "1")
    desktop.wait_for_title("markers.cfg on")
    until(lambda: marker_place(desktop) == pytest.approx((561, 169, 84, 84), abs=2))
    desktop.xdotool("search", "--name", "Viewfinder", "windowsize", PANEL + 400, 700)
    until(lambda: marker_place(desktop) == pytest.approx((400, 228, 50, 50), abs=2))


def test_the_arrow_key_pauses_and_steps_and_ctrl_c_ends_it(desktop, model, video):
    process = desktop.open(video, "-m", model, "--score", "1")
    desktop.wait_for_title("markers.cfg on")

    def step():
        desktop.xdotool("mousemove", 800, 20, "key", "Right")
        time.sleep(1)
        return marker_place(desktop)[0]

    assert any(step() + 84.5 == pytest.approx(step(), abs=3) for _ in range(3))
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130


def test_a_recording_from_the_window_has_every_frame(desktop, model, video, tmp_path):
    assert desktop.open(video, "-m", model, "--record", tmp_path / "a.mp4").wait(120) == 0
    assert len(media.read_video(tmp_path / "a.mp4")) == 30


def test_sources_are_tiled_and_a_click_chooses_the_one_to_change(desktop, model, picture, tmp_path):
    Image.fromarray(markers.picture(green=(40, 80, 80, 120))).save(tmp_path / "green.png")
    Image.fromarray(markers.picture(blue=(40, 80, 80, 120))).save(tmp_path / "blue.png")
    desktop.open(picture, tmp_path / "green.png", "-m", model)
    desktop.wait_for_title("markers.cfg on 2 sources")

    def classes():
        """Of the upper tile and of the lower, inside their frames."""
        halves = np.split(desktop.screen()[:676, PANEL:], 2)
        return [
            [c for c in range(3) if where(half[9:-9, 9:-9], class_colour(c)).sum() > 100]
            for half in halves
        ]

    until(lambda: classes() == [[0], [1]])
    desktop.click(1100, 500)
    desktop.drop(tmp_path / "blue.png")
    until(lambda: classes() == [[0], [2]])
    desktop.xdotool("mousemove", 1100, 200, "sleep", 0.3, "click", "--repeat", 2, "--delay", 120, 1)
    until(lambda: classes() == [[0], []] and marker_place(desktop)[2] > 70)
    desktop.press("Escape")
    until(lambda: classes() == [[0], [2]])


def test_a_recording_stays_with_its_tile(desktop, model, video, home, tmp_path):
    green = media.write_video(tmp_path / "b.mp4", [markers.picture(green=(0, 0, 320, 320))] * 30)
    process = desktop.open(video, green, "-m", model, "--score", "1")
    desktop.wait_for_title("markers.cfg on 2 sources")

    def recorded():
        return sum(path.stat().st_size for path in home.rglob("Viewfinder/*.mp4"))

    desktop.press("r")
    until(recorded)
    desktop.click(1100, 500)
    before = recorded()
    until(lambda: recorded() > before + 5000)
    desktop.press("q")
    assert process.wait(30) == 0
    [recording] = home.rglob("Viewfinder/*.mp4")
    assert all(frame[9, 9, 1] < 120 for _, frame in media.read_video(recording))
