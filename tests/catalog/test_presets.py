from dataclasses import replace

import pytest

from viewfinder import ViewfinderError
from viewfinder.catalog.presets import save_preset
from viewfinder.catalog.resolve import Choice


def test_a_saved_preset_gives_the_same_models_from_any_folder(cli, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'a "b".txt').write_text("x\ny\nz\n")
    settings = {"score": 0.4, "size": "96x64", "classes": "x,z", "track": True}
    own = Choice((str(model),), labels=tmp_path / 'a "b".txt', settings=settings).models()
    other = Choice(("traffic",), weights=model.with_suffix(".weights"), settings={"classes": ""})
    path = save_preset(" Porch ", models := own + other.models())
    monkeypatch.chdir("/")
    loaded = Choice(("porch",)).models()
    assert [replace(m, cards=()) for m in loaded] == [replace(m, cards=()) for m in models]
    assert str(path) in cli("models")[1]


@pytest.mark.parametrize("name", ["", "../a", "yolov4", "Mine"])
def test_a_bad_or_taken_name_spoils_nothing(name, home):
    content = save_preset("mine", Choice(("pose",)).models()).read_text()
    with pytest.raises(ViewfinderError, match=r"Name the preset|already"):
        save_preset(name, Choice(("hands",)).models())
    assert [path.read_text() for path in home.rglob("*.toml")] == [content]
