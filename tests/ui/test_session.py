"""Changing the source, keeping pictures and settings, and the keys, in the real window."""

import json
import time

import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media
from tests.support.data import ROOT
from tests.support.waiting import until
from tests.ui.places import (
    PANEL,
    PLUGINS_TAB,
    SCORE_ROW,
    VIEW_TAB,
    marker_place,
    shows_class,
    where,
)
from viewfinder.catalog.resolve import Choice
from viewfinder.ui import theme


def test_a_typed_source_plays_and_a_bad_one_leaves_it_playing(desktop, model, picture, video):
    def enter(name):
        desktop.click(150, 54)
        desktop.type(name)

    desktop.open(picture, "-m", model)
    desktop.wait_for_title("markers.cfg on a.png")
    enter(video)
    desktop.wait_for_title("markers.cfg on markers.mp4")
    until(lambda: shows_class(desktop, 2))
    enter("no such frq.mp4")  # whose letters are no keys while they are typed
    until(lambda: where(desktop.screen(), theme.ERROR).any())
    desktop.wait_for_title("markers.cfg on markers.mp4")


def test_dropped_files_fill_an_empty_window(desktop, model, picture, tmp_path, monkeypatch):
    (tmp_path / "demo.mp4").write_text("a failed download")
    monkeypatch.setenv("VIEWFINDER_MODELS", str(tmp_path))
    # With its header whole it opens, and so fails only once the window is up.
    (broken := tmp_path / "é #1.png").write_bytes(picture.read_bytes()[:100])
    desktop.open(broken, "-m", markers.write_model(tmp_path, "first"))
    until(lambda: where(desktop.screen()[200:, PANEL:], theme.ERROR).any())
    desktop.drop(picture)
    desktop.wait_for_title("first.cfg on a.png")
    desktop.drop(model)
    desktop.wait_for_title("markers.cfg on a.png")
    until(lambda: shows_class(desktop, 0))
    (tmp_path / "too few.txt").write_text("one\n")
    desktop.drop(tmp_path / "too few.txt")
    desktop.wait_for_message("has 1 label,")


def test_recordings_and_snapshots_are_as_shown_and_each_is_a_new_file(desktop, model, video, home):
    process = desktop.open(video, "-m", model)
    desktop.wait_for_title("markers.cfg on")
    desktop.press("m", "r", "s", "s")
    until(lambda: where(desktop.screen(), theme.RECORDING).any())
    until(lambda: sum(path.stat().st_size for path in home.rglob("*.mp4")) > 3000)
    desktop.press("q")
    assert process.wait(30) == 0
    [recording], snapshots = home.rglob("*.mp4"), list(home.rglob("*.png"))
    frames = media.read_video(recording)
    assert len(snapshots) == 2 and len(frames) > 5
    for shown in frames[-1][1], np.asarray(Image.open(snapshots[1])):
        np.testing.assert_allclose(shown[265, 60].astype(int), [0, 0, 255], atol=9)


@pytest.mark.slow
def test_full_screen_without_the_panel(desktop, model, picture):
    desktop.open(picture, "-m", model, "--score", "1")
    desktop.wait_for_title("markers.cfg on")
    desktop.xdotool("search", "--name", "Viewfinder", "windowsize", 800, 600)
    desktop.press("f", "p")
    until(lambda: marker_place(desktop) == pytest.approx((370, 180, 90, 90), abs=2))
    desktop.press("Escape")
    until(lambda: marker_place(desktop) == pytest.approx((175, 150, 75, 75), abs=2))
    desktop.press("h")
    until(lambda: where(desktop.screen(), theme.ACCENT).any())


@pytest.mark.parametrize(
    ("layout", "no_shortcut", "mirror", "quit_"),
    # X's key codes. On a US keyboard 24 is Q, 38 is A, 47 is the semicolon and 58 is M.
    [("fr", [24, 58], 47, 38), ("ru", [38], 58, 24)],
)
def test_a_shortcut_is_the_letter_on_the_key(
    desktop, model, picture, layout, no_shortcut, mirror, quit_
):
    desktop.xdotool("key", "Shift_L")  # the first key sets up xdotool's keyboard, with a US layout
    desktop.set_layout(layout)
    process = desktop.open(picture, "-m", model, "--score", "1")
    desktop.wait_for_title("markers.cfg on")
    left = until(lambda: marker_place(desktop))[0]
    desktop.press(*no_shortcut, mirror)
    until(lambda: marker_place(desktop)[0] > left + 200)
    desktop.press(quit_)
    assert process.wait(30) == 0


def test_settings_are_remembered_and_saved_as_a_preset(desktop, model, picture, home):
    process = desktop.open(picture, "-m", model)
    desktop.wait_for_title("markers.cfg on")
    desktop.click(*VIEW_TAB)
    desktop.click(220, SCORE_ROW)
    desktop.press("t")
    desktop.click(70, SCORE_ROW + 116)
    desktop.type("porch")
    until(lambda: list(home.rglob("porch.toml")))
    time.sleep(0.5)
    desktop.press("q")
    assert process.wait(30) == 0
    [saved] = Choice(("porch",)).models()
    assert saved.settings.track and saved.settings.score == pytest.approx(0.5, abs=0.02)

    process = desktop.open(picture)
    desktop.wait_for_title("markers.cfg on")
    until(lambda: shows_class(desktop, 1))  # the colour of the first track
    desktop.press("q")
    assert process.wait(30) == 0
    assert json.loads((home / "viewfinder/window.json").read_text())["sources"] == [str(picture)]


def test_a_plugins_section_of_the_panel_changes_its_overlay(desktop, model, tmp_path):
    def heat():
        return (np.abs(desktop.screen()[:, PANEL:] - [153, 0, 102]).sum(axis=-1) < 30).sum()

    video = media.write_video(tmp_path / "a.mp4", [markers.picture(blue=(240, 240, 280, 280))] * 30)
    desktop.open(video, "-m", model, "--plugin", ROOT / "plugins/heat_map.py")
    until(lambda: heat() > 100)
    desktop.click(*PLUGINS_TAB)
    desktop.click(110, 171)
    until(lambda: not heat())
