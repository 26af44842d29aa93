import json
import os
import subprocess

import numpy as np
import pytest

from tests.support import markers, media, onnx_files
from tests.support.frozen import Frozen
from tests.support.tflite import Writer
from tests.support.waiting import VIEWFINDER
from viewfinder import Pipeline, Result, ViewfinderError, load_plugin
from viewfinder.core import registry
from viewfinder.core.frame import Frame
from viewfinder.importers import Request, importer
from viewfinder.pipeline.filters import filtered
from viewfinder.runtime.cpu.reference import run_graph

GAINS = np.float32([1, 2, 3])
TINT = """
    def tint(layer):
        picture, gains = layer.inputs
        assert layer.shape(picture)[{axis}] == 3
        return layer.node("Add", layer.node("Mul", picture, gains), layer.constant({lift}))
    app.add_layer("{importer}", "{kind}", tint)
"""


def tinted_file(kind, folder):
    if kind == "tensorflow":
        graph = Frozen((1, 9, 8, 3)).constant("gains", GAINS)
        return graph.add("y", "Tint", "image", "gains", lift="5").save(folder / "a.pb")
    if kind == "tflite":
        net = Writer()
        net.add("Tint", [net.last, net.constant(GAINS)], (1, 9, 8, 3), custom=b"5")
        return net.save(folder / "a.tflite")
    made = onnx_files.model("y = acme.Tint<lift=5>(x, gains)", gains=GAINS[:, None, None])
    return onnx_files.save(made, folder / "a.onnx")


@pytest.mark.parametrize(
    ("name", "kind", "axis", "key"),
    [
        ("onnx", "acme.Tint", 1, "lift"),
        ("tensorflow", "Tint", 3, "lift"),
        ("tflite", "Tint", 3, "options"),
    ],
)
def test_a_layer_sees_the_makers_layout_and_attributes(plugin, tmp_path, name, kind, axis, key):
    lift = f"float(layer.attribute({key!r}, 0))"
    load_plugin(plugin(TINT.format(importer=name, kind=kind, axis=axis, lift=lift)))
    path, image = tinted_file(name, tmp_path), np.random.default_rng(0).random((1, 3, 9, 8), "f4")
    [outputs] = run_graph(importer(name).convert(lambda role: path, Request()).model, [image])
    np.testing.assert_allclose(outputs["output_0"], image * GAINS[:, None, None] + 5, rtol=1e-6)


@pytest.mark.slow
def test_a_changed_layer_is_built_anew_and_a_broken_one_is_named(plugin, tmp_path):
    cfg = markers.write_model(tmp_path)
    cfg.write_text(cfg.read_text().replace("[yolo]", "[Gain]\nby=1.0\n[yolo]"))

    def found(result):
        registry.LOADED.clear()
        load_plugin(plugin(f"app.add_layer('darknet', 'GAIN', lambda l: {result})"))
        with Pipeline(cfg) as pipeline:
            return len(pipeline(markers.clip(1)[0], "rgb"))

    times = "l.node('Mul', *l.inputs, l.constant(l.attribute('by', 0.0) * {}))"
    assert (found(times.format(1)), found(times.format(0))) == (2, 0)
    with pytest.raises(ViewfinderError, match=r"mine.py failed in line 2 \(ZeroDivisionError"):
        found("1 / 0")
    with pytest.raises(ViewfinderError, match="must return a tensor"):
        found("None")
    with pytest.raises(ViewfinderError, match=r"by=1.0 is not supported in \[gain\]"):
        found("l.inputs[0]")


STAGE = """
    import numpy as np
    def decode(outputs):
        [[rows]] = outputs
        centres, halves, chances = rows[:2].T, rows[2:4].T / 2, rows[4:].T
        return {
            "boxes": np.hstack([centres - halves, centres + halves]),
            "scores": chances.max(1),
            "classes": chances.argmax(1) + %d,
            "keypoints": np.hstack([centres, chances.max(1, keepdims=True)])[:, None],
        }
    app.add_stage("dots", decode, keypoints=["middle"])
"""


@pytest.fixture
def card(tmp_path):
    onnx_files.save(onnx_files.markers(), tmp_path / "a.onnx")
    lines = "format = 1", 'importer = "onnx"', 'stage = "Dots"', 'files.weights = "a.onnx"'
    (tmp_path / "a.toml").write_text("\n".join([*lines, f"labels = {list(markers.LABELS)}"]))
    return tmp_path / "a.toml"


def test_a_stage_reads_raw_outputs_into_the_frame(plugin, card, backend):
    load_plugin(plugin(STAGE % 0))
    picture = markers.picture((640, 320), red=(80, 40, 160, 80), blue=(0, 0, 80, 40))
    with Pipeline(card, classes=["red"], backend=backend.target.backend) as pipeline:
        [found] = pipeline(picture, "rgb")
    assert (found.label, found.box) == ("red", (80, 40, 160, 80))
    assert found.keypoints["middle"][:2] == (120, 60)


def test_a_failing_stage_is_named_once_and_the_run_goes_on(cli, plugin, card, video):
    flags = "--headless", "--results", "-", "--plugin", plugin(STAGE % 5)
    status, lines, messages = cli("run", video, "-m", card, *flags)
    assert (status, lines.count('"objects": []')) == (2, 30)
    assert messages.count("mine.py failed (ValueError: classes must be below 3") == 1


def test_a_failing_sink_is_switched_off_and_others_go_on(cli, plugin, model, video):
    broken = plugin("app.add_sink(lambda r: 1 / (r.number - 3), close=lambda: print('closed'))")
    sound = plugin("app.add_sink(lambda r: print(r.number, len(r)))", "other.py")
    flags = "--headless", "--plugin", broken, "--plugin", sound, "--plugin", sound
    status, output, messages = cli("run", video, "-m", model, *flags)
    assert status == 2 and output.splitlines() == [*(f"{n} 2" for n in range(30)), "closed"]
    assert messages.count("mine.py failed in line 2") == 1 and "blank" not in messages


def test_a_filter_changes_the_recording_but_not_the_results_until_it_fails(
    cli, plugin, model, video, tmp_path
):
    body = """
        def paint(picture, result):
            picture[:] = 200
            assert result.number != 10
        app.add_filter(paint)
    """
    flags = "--headless", "--results", "-", "--record", tmp_path / "a.mp4", "--plugin", plugin(body)
    status, lines, messages = cli("run", video, "-m", model, *flags)
    assert (status, lines.count('"red"')) == (2, 30) and "stays blank" in messages
    greys = [pixels[20, 20, 1] for _, pixels in media.read_video(tmp_path / "a.mp4")]
    np.testing.assert_allclose(greys, [200] * 10 + [0] * 20, atol=3)


@pytest.mark.parametrize(
    "body",
    [
        "import absent\napp.add_filter(absent.blur)",
        "app.add_filter(blur",
        "from absent import register",
        "import absent\napp.add_sink(print)",
        "app.add_sink(print)\nraise SystemExit",
    ],
)
def test_one_that_fails_to_load_stops_the_command(cli, plugin, model, video, tmp_path, body):
    flags = "--headless", "--results", "-", "--screenshot", tmp_path / "a.png"
    status, output, messages = cli("run", video, "-m", model, *flags, "--plugin", plugin(body))
    assert (status, output) == (2, "") and not (tmp_path / "a.png").exists()
    assert "The plugin mine.py failed" in messages and len(messages.splitlines()) == 1


def test_nothing_is_shown_while_no_model_says_what_to_hide(plugin):
    load_plugin(plugin("app.add_filter(lambda picture, result: None)"))
    frame = Frame.from_image(markers.picture(), "rgb")
    assert not filtered(Result(frame, {}, {}, 0)).image("rgb").any()


def test_a_picture_that_a_filter_returns_is_the_one_shown(plugin, model):
    load_plugin(plugin("app.add_filter(lambda picture, result: picture * 0 + 7)"))
    with Pipeline(model) as pipeline:
        result = pipeline(markers.picture(), "rgb")
    assert (filtered(result).image("rgb") == 7).all()


def test_nothing_is_measured_of_a_failing_stage(cli, plugin, card, video):
    for command in ("verify", card, "--source", video), ("bench", video, "-m", card):
        registry.LOADED.clear()
        status, output, messages = cli(*command, "--plugin", plugin(STAGE % 5))
        assert (status, output) == (2, "") and "Mend that plugin" in messages


def test_only_named_and_installed_plugins_are_loaded(plugin, model, video, tmp_path):
    layer = "app.add_layer('darknet', 'same', lambda layer: layer.inputs[0])"
    plugin(f"{layer}\napp.add_sink(lambda result: print(len(result)))", "installed.py")
    plugin("print('loaded')", "beside.py")
    (info := tmp_path / "installed-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: installed\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[viewfinder.plugins]\nmine = installed:register\n")
    cfg = markers.write_model(tmp_path)
    cfg.write_text(cfg.read_text().replace("[yolo]", "[same]\n[yolo]"))
    command = *VIEWFINDER, "run", video, "-m", cfg, "--headless", "--frames", "1"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert json.loads(subprocess.check_output(command, env=environment, cwd=tmp_path)) == 2


def test_what_is_no_plugin(cli, model, tmp_path):
    (tmp_path / "a.py").write_text("")
    assert "no function register" in cli("fetch", model, "--plugin", tmp_path / "a.py")[2]
    assert cli("fetch", model, "--plugin", tmp_path / "absent.py")[0] == 2
    assert "is no plugin" in cli("fetch", model, "--plugin", model)[2]
