import json

import pytest

from viewfinder.catalog.resolve import Choice
from viewfinder.ui.remembered import Remembered


def test_it_comes_back_with_whole_paths_and_no_password(model, monkeypatch):
    monkeypatch.chdir(model.parent)
    remembered = Remembered.load()
    remembered.keep_choice(Choice(("pose", model.name), "fp32", settings={"count": 2}))
    for source in "/a.mp4", "rtsp://me:s3cret@host/a", "rtsp://host/b", "/a.mp4":
        remembered.keep_source(source)
    remembered.moved["score"], remembered.look.mirrored = 0.5, True
    remembered.save()
    assert (again := Remembered.load()) == remembered
    assert again.choice == Choice(("pose", str(model)), "fp32", settings={"count": "2"})
    assert again.sources == ["/a.mp4", "rtsp://host/b"]


def test_format_1_opens_whole(home):
    look = {"mirrored": True, "mask_opacity": 0.5, "mask_outline": False}
    stored = {"models": ["pose"], "precision": "fp32", "weights": "", "labels": "/a.txt"}
    stored |= {"settings": {"count": "2"}, "moved": {"score": 0.4}, "classes": {"ab": [1]}}
    stored |= {"sources": ["demo"]}
    (path := home / "viewfinder/window.json").parent.mkdir()
    path.write_text(json.dumps({"format": 1, **stored, "look": look}))
    Remembered.load().save()
    again = json.loads(path.read_text())
    assert again["format"] == 2 and again.items() >= stored.items()
    assert again["look"].items() >= {**look, "overlay": "full"}.items()


@pytest.mark.parametrize(
    "stored",
    [
        "{",
        "[]",
        "[" * 100_000,
        *map(json.dumps, ({"format": 3}, {"format": 1, "models": "pose"})),
        *map(json.dumps, ({"format": 1, "moved": {"score": 9}}, {"format": 1, "look": {"x": 1}})),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_is_left_alone(home, caplog, stored):
    (path := home / "viewfinder/window.json").parent.mkdir()
    path.write_text(stored)
    (remembered := Remembered.load()).save()
    assert remembered == Remembered() and path.read_text() == stored
    assert f"until {path} is mended" in caplog.text
