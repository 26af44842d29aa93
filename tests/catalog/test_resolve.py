import hashlib

import pytest

from tests.support import markers
from viewfinder import ViewfinderError
from viewfinder.catalog.resolve import Choice, catalogue, summary

CARD = """\
format = 1
importer = "darknet"
labels = "markers.names"

[files]
cfg = "markers.cfg"
weights = "markers.weights"

[settings]
score = 0.5
overlap = 0.6
"""


def resolve(*names, **overrides):
    return Choice(tuple(map(str, names)), **overrides).models()


@pytest.fixture
def card(tmp_path):
    markers.write_model(tmp_path)
    (tmp_path / "mine.toml").write_text(CARD)
    return tmp_path / "mine.toml"


@pytest.mark.parametrize("name", catalogue())
def test_built_in_cards_and_presets_are_whole(name):
    assert summary(catalogue()[name])
    assert all(model.all_files for model in resolve(name.upper()))


@pytest.mark.parametrize("name", ["yolov4", "yolov4-tiny"])
def test_cards_pin_the_makers_cfg(name, extra_data):
    content = (extra_data / "darknet" / f"{name}.cfg").read_bytes()
    assert resolve(name)[0].files["cfg"].sha256 == hashlib.sha256(content).hexdigest()


def test_a_makers_file_finds_the_others_in_any_case(tmp_path):
    cfg = markers.write_model(tmp_path)
    weights = cfg.with_suffix(".weights").rename(tmp_path / "Markers.WEIGHTS")
    for [model] in resolve(cfg), resolve(weights):
        assert model.fetch() == {"cfg": cfg, "weights": weights}
        assert model.labels == cfg.with_suffix(".names")


@pytest.mark.parametrize(
    ("file", "name"), [("a.pt", "mask-rcnn"), ("a.h5", "mask-rcnn-matterport")]
)
def test_a_mask_rcnn_is_left_its_makers_score_however_it_is_named(tmp_path, file, name):
    (tmp_path / file).touch()
    by_path, by_name = resolve(tmp_path / file, name)
    text = f'format = 1\nimporter = "{by_path.importer}"\nfiles.weights = "{file}"'
    (tmp_path / "a.toml").write_text(text)
    models = by_path, by_name, *resolve(tmp_path / "a.toml")
    assert [(model.task, model.settings.score) for model in models] == [("mask-rcnn", None)] * 3


def test_a_card_that_names_another_formats_file_is_explained(card):
    card.write_text(CARD.replace("markers.weights", "best.onnx"))
    with pytest.raises(ViewfinderError, match=r"importer is darknet, but best\.onnx is for onnx"):
        resolve(card)


def test_flags_beat_presets_and_presets_beat_cards(card):
    preset = card.with_name("both.toml")
    preset.write_text(
        'format=1\n[[models]]\nname="mine.toml"\n[[models]]\nname="mine.toml"\nsettings.score=1'
    )
    models = resolve(preset, settings={"overlap": "0.1"})
    chosen = [(model.name, model.settings.score, model.settings.overlap) for model in models]
    assert chosen == [("mine", 0.5, 0.1), ("mine#2", 1, 0.1)]


def test_a_setting_may_name_its_model_and_outlasts_a_tick():
    first = Choice(("people",), settings={"pose.count": "3", "count": "1", "smooth": "false"})
    assert [model.settings.count for model in first.models()] == [3, 1]
    pose, faces = Choice(("pose", "faces"), origin=first).models()
    assert (pose, faces.settings.smooth) == (first.models()[0], True)
    with pytest.raises(ViewfinderError, match=r"names no model that runs\. Use pose, hands"):
        resolve("people", settings={"ssd.score": 1})
    with pytest.raises(ViewfinderError, match=r"as in pose\.classes"):
        resolve("people", settings={"classes": "hand"})


def test_a_card_saved_on_windows(card):
    expected = resolve(card)
    card.write_text(CARD.replace("importer", "Importer"), "utf-8-sig", newline="\r\n")
    assert resolve(card) == expected


def published(name="a", url="https://example.org/a", sha256="0" * 64):
    return f'{{name = "{name}", url = "{url}", sha256 = "{sha256}"}}'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format is 2.* Upgrade"),
        ("format = 1", "", "start with format = 1"),
        ("format = 1", "format = ", "not valid TOML.*line 1"),
        ("format = 1", "format = 1\nx = " + "[" * 5000, "not valid TOML"),
        ("labels", "lables", "lables is not a known key"),
        ('"darknet"', '"caffe"', "importer is 'caffe'. Use one of: darknet"),
        ('cfg = "markers.cfg"', "", "files.cfg is missing"),
        ("0.5", '"high"', "score is 'high'"),
        ('"markers.cfg"', published(name="../a"), "files.cfg.name must be a plain file name"),
        ('"markers.cfg"', published(sha256="abc"), "64 hexadecimal"),
        ('"markers.cfg"', published(url="file:///a"), "must be an http or https"),
        ('"markers.cfg"', published(url="https://me:secret@example.org/a"), "no user name"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_card_is_explained(card, old, new, message):
    card.write_text(CARD.replace(old, new))
    with pytest.raises(ViewfinderError, match=f"mine.toml.*{message}") as raised:
        resolve(card)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("range = [0, 1]", "range = [1]", "network.range must be what black and white become"),
        ("range = [0, 1]", 'range = ["0", 1]', "network.range must be what black and white"),
        ("[8, 16, 16, 16]", "[8, 0]", "detector.network.strides must list numbers from 1"),
        ("range = [0, 1]", "", "network.range is missing"),
        ('size = "192x192"', "score = 0.9", "detector.settings.score is the whole model's"),
        ("strides =", "stride =", "detector.network.strides is missing"),
        (', "presence"', "", "network.outputs must name points and presence"),
        ("[detector.", "[palm.", "palm is not a known key"),
    ],
)
def test_a_bad_landmark_card_is_explained(tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(catalogue()["hands"].read_text().replace(old, new))
    with pytest.raises(ViewfinderError, match=message):
        resolve(tmp_path / "a.toml")


def test_a_preset_cannot_hold_itself(tmp_path):
    (tmp_path / "loop.toml").write_text('format = 1\n[[models]]\nname = "loop.toml"')
    with pytest.raises(ViewfinderError, match="List its models instead"):
        resolve(tmp_path / "loop.toml")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.uff", "no longer reads. Bring the model"),
        ("a.caffemodel", "no longer reads. Bring"),
        ("a.engine", "fits one GPU.* Bring the files that it was built from"),
        ("yolov4tiny", r"Did you mean yolov4-tiny\?"),
    ],
)
def test_what_cannot_be_opened_says_what_to_bring(name, message):
    with pytest.raises(ViewfinderError, match=message):
        resolve(name)
