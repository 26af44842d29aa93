"""`--record FOLDER/`, and the flags of the overlay."""

import numpy as np
import pytest
from PIL import Image

from tests.support import markers

PICTURE = markers.picture(red=(120, 120, 160, 160))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "in/a.png", "in/a.JPG", "in/b.ppm", "in/old/a.png":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PICTURE).save(tmp_path / name)
    return tmp_path


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_each_picture_gets_one_in_a_tree_like_its_own(cli, model, photos):
    status, _, messages = cli("run", "in/**/*.*", "-m", model, "--headless", "--record", "out/")
    assert status == 0 and "Wrote 4 pictures to out" in messages
    assert files(photos / "out") == ["a.JPG", "a.png", "b.ppm.jpg", "old/a.png"]
    assert (np.asarray(Image.open("out/old/a.png")) != PICTURE).any()


def test_a_videos_frames_go_into_a_sub_folder(cli, model, video, photos):
    flags = "-m", model, "--headless", "--stride", 20, "--record", "out/"
    assert cli("run", video, video, *flags)[0] == 0
    names = [f"markers{n}.mp4-frames/0000{frame}.jpg" for n in (" (2)", "") for frame in ("00", 20)]
    assert files(photos / "out") == names
    assert "--overwrite" in cli("run", video, *flags)[2]
    assert cli("run", video, *flags, "--frames", 1, "--overwrite")[0] == 0
    assert files(photos / "out") == names[:3]


def test_nothing_is_replaced_unasked_and_an_input_never(cli, model, photos):
    run = "run", "in/old", "-m", model, "--headless", "--overlay", "none", "--record"
    assert "would overwrite an input" in cli(*run, "in/old/", "--overwrite")[2]
    assert "end its name in /" in cli(*run, "in")[2]
    assert "no folder" in cli(*run, "in/a.png/")[2]
    (photos / "out").mkdir()
    (photos / "out/a.png").write_text("mine")
    assert cli(*run, "out/")[0] == 2 and (photos / "out/a.png").read_text() == "mine"
    assert cli(*run, "out/", "--overwrite")[0] == 0
    assert np.array_equal(Image.open("out/a.png"), PICTURE) and files(photos / "out") == ["a.png"]


def test_the_flags_change_the_overlay(cli, model, photos):
    def changed(*flags):
        cli(
            "run",
            "in/a.png",
            "-m",
            model,
            "--headless",
            "--overwrite",
            "--screenshot=s.png",
            *flags,
        )
        return (np.asarray(Image.open("s.png")) != PICTURE).any(axis=2).sum()

    assert changed() > changed("--no-scores") > changed("--overlay", "BOXES") > 0


@pytest.mark.parametrize(
    ("command", "listed", "unlisted"),
    [
        ("fetch", "--plugin", "--precision"),
        ("inspect", "--labels", "--device"),
        ("build", "--set", "--score"),
    ],
)
def test_help_lists_only_the_flags_that_a_command_uses(cli, command, listed, unlisted):
    text = cli(command, "--help")[1]
    assert listed in text and unlisted not in text
