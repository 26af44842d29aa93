import json
import runpy
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from tests.support import darknet, markers, opencv
from tests.support.data import ROOT
from tests.support.matching import relative_error
from viewfinder import load_plugin
from viewfinder.catalog.resolve import Choice
from viewfinder.pipeline.model_group import ModelGroup

SAM, BLUR, HEAT = (
    ROOT / "plugins" / f"{name}.py" for name in ("sam_layer", "privacy_blur", "heat_map")
)
ATTENTION = """
[convolutional]
filters=8
size=1
activation=logistic

[sam]
from=-2

[yolo]"""


def test_the_sam_layer_gives_opencvs_results(cli, backend, tmp_path):
    cfg = tmp_path / "attention.cfg"
    text = markers.CFG.format(width=64, height=64, letterbox=False)
    cfg.write_text(text.replace("\n[yolo]", ATTENTION))
    random = np.random.default_rng(0)
    weights = darknet.HEADER + random.normal(0, 0.1, 8 * 193 + 8 * 9).astype("<f4").tobytes()
    cfg.with_suffix(".weights").write_bytes(weights)
    assert "[sam] (line 18)" in (messages := cli("build", cfg)[2]) and "--plugin" in messages

    load_plugin(SAM)
    image = random.random((1, 3, 64, 64), np.float32)
    with ModelGroup(backend, Choice((str(cfg),)).models(), "fp32") as loaded:
        [ours] = backend.run_built(loaded.built_models[0].network, [image])
    boxes, scores = opencv.forward(opencv.read_network(cfg.read_text(), weights), image)
    assert max(relative_error(ours["boxes"], boxes), relative_error(ours["scores"], scores)) < 1e-4


def test_the_heat_map_is_hottest_where_an_object_stays(cli, model, video, tmp_path):
    flags = "--headless", "--plugin", HEAT, "--screenshot", tmp_path / "a.png"
    assert "at 0.83, 0.86, with 1.0 s" in cli("run", video, "-m", model, *flags)[2]
    red, green, blue = Image.open(tmp_path / "a.png").getpixel((265, 272))[:3]
    assert red > 150 > blue > green  # over the blue marker


def test_the_blur_tiles_what_is_found_and_nothing_else(gpu, cli, model, tmp_path):
    pytest.importorskip("pycuda", reason="needs the pycuda extra")
    picture = markers.picture(red=(120, 120, 160, 160))
    Image.fromarray(picture).save(tmp_path / "a.png")
    outputs = "--screenshot", tmp_path / "b.png", "--results", "-"
    _, line, _ = cli(
        "run", tmp_path / "a.png", "-m", model, "--headless", "--plugin", BLUR, *outputs
    )
    assert json.loads(line)["objects"][0]["box"] == [120, 120, 160, 160]
    shown = np.asarray(Image.open(tmp_path / "b.png"))[..., :3]
    corner = picture[158:167, 158:167].mean(axis=(0, 1))  # the last of six tiles from 114 to 167
    np.testing.assert_allclose(shown[163:167, 163:167], np.broadcast_to(corner, (4, 4, 3)), atol=1)
    assert (shown[167:] == 90).all()


def test_where_the_blur_cannot_run_nothing_starts(cli, model, video, tmp_path):
    if find_spec("pycuda"):
        pytest.skip("needs a machine without PyCUDA")
    flags = "--headless", "--plugin", BLUR, "--record", tmp_path / "a.mp4"
    status, _, messages = cli("run", video, "-m", model, *flags)
    assert status == 2 and "privacy_blur.py" in messages and not list(tmp_path.iterdir())


def test_the_blurs_kernel_compiles():
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(runpy.run_path(BLUR)["KERNEL"].encode(), b"a", 0, [], [])
    assert nvrtc.nvrtcCompileProgram(program, 0, []) == (nvrtc.nvrtcResult.NVRTC_SUCCESS,)
