"""What can be proved of the GPU path with no GPU: kernels compile, and graphs become engines."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support import darknet, frozen, onnx_files
from tests.support.data import EXTRA, KEPT
from viewfinder.importers import Request
from viewfinder.importers.darknet import outline

# NVIDIA's tensorrt_rtx package is a loader over these same libraries, which it fetches from a
# server of its own. The libraries, the bindings and the builds here are all real.
LOADER = """
import ctypes, importlib.util, pathlib
home = pathlib.Path(importlib.util.find_spec("onnxruntime_ep_nv_tensorrt_rtx").origin).parent
for library in "libtensorrt_rtx.so.*", "libtensorrt_onnxparser_rtx.so.*":
    ctypes.CDLL(str(max(home.glob(library))), ctypes.RTLD_GLOBAL)
from tensorrt_rtx_bindings import *
from tensorrt_rtx_bindings import __version__
"""
BUILD = """
import sys
from pathlib import Path
from viewfinder.catalog.resolve import Choice
from viewfinder.graph.probes import probe_layers
from viewfinder.graph.quantisation import quantise
from viewfinder.importers import importer
from viewfinder.runtime.gpu import build

name, precision, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
for part in Choice((name,)).models()[0].parts:
    request = part.to_request(batch=2 if part.detector else 1)
    imported = importer(part.importer).convert(part.file, request)
    for model in *imported.heads.values(), imported.model:
        if precision == "int8":
            quantise(model, {node.name: 8.0 for node in model.graph.node[9:]})
        if sys.argv[4:]:
            probe_layers(model, peaks=False, samples=True)
        build.build(model, precision, folder, folder / "timings", lambda *report: print(report))
"""


@pytest.mark.parametrize("architecture", ["sm_75", "sm_87", "sm_90", "sm_120"])
def test_kernels_compile(architecture):
    pytest.importorskip("cuda.bindings")
    from viewfinder.runtime.gpu.kernels import SOURCES, compile_kernels

    for source in SOURCES:
        assert compile_kernels(source, architecture).startswith(b"\x7fELF")


@pytest.fixture
def build_with_rtx(tmp_path):
    if not find_spec("tensorrt_rtx_bindings") or find_spec("tensorrt"):
        pytest.skip("needs TensorRT-RTX, which `make test` installs on x86-64 with no GPU")
    (tmp_path / "tensorrt_rtx.py").write_text(LOADER)

    def build(cfg, precision, *probed):
        command = [sys.executable, "-c", BUILD, cfg, precision, tmp_path, *probed]
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        size = (engine := tmp_path / "network.engine").stat().st_size
        engine.unlink()
        return size

    return build


def test_real_weights_build_in_each_precision(build_with_rtx, tiny, tmp_path):
    weights = tiny.with_suffix(".weights").stat().st_size
    assert build_with_rtx(tiny, "fp32") > 0.95 * weights
    (tmp_path / "timings").write_bytes(b"a damaged timing cache is ignored")
    assert 0.45 * weights < build_with_rtx(tiny, "fp16") < 0.7 * weights
    assert 0.2 * weights < build_with_rtx(tiny, "int8") < 0.45 * weights


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_probed_graphs_build(build_with_rtx, tiny, ssdlite, real_models, precision):
    assert all(build_with_rtx(name, precision, "probed") for name in (tiny, ssdlite, "pose"))


@pytest.mark.parametrize("name", ["hands", "pose", "faces", "ssd"])
def test_every_tflite_model_builds(build_with_rtx, real_models, request, name):
    if name == "ssd":
        request.getfixturevalue("extra_data")
    assert build_with_rtx(name, "fp16") > 200_000


@pytest.mark.parametrize("name", ["ssdlite", "openpose", *frozen.SSDS])
def test_every_frozen_graph_builds(build_with_rtx, request, tmp_path, name):
    is_seeded = name in frozen.SSDS
    path = frozen.seeded_ssd(name, tmp_path) if is_seeded else request.getfixturevalue(name)
    assert build_with_rtx(path, "fp16") > 50_000


@pytest.mark.parametrize(
    "source", ["yolov5", "yolov8", "end2end", *sorted(KEPT.glob("ultralytics/*.onnx"))]
)
def test_every_onnx_layout_builds(build_with_rtx, tmp_path, source):
    if not isinstance(source, Path):
        made = onnx_files.markers(source, "uint8[1,64,64,3]", onnx_files.YOLO_NOTES)
        source = onnx_files.save(made, tmp_path / "a.onnx")
    assert build_with_rtx(source, "fp16") > source.stat().st_size / 4


@pytest.mark.parametrize(
    "path", [*sorted(EXTRA.glob("*/*.cfg"))] or [None], ids=lambda p: p and p.stem
)
def test_every_cfg_builds(build_with_rtx, extra_data, path: Path, tmp_path):
    cfg = tmp_path / path.name
    cfg.write_text(path.read_text())
    count = sum(layer.parameters for layer in outline(lambda role: cfg, Request()).survey.layers)
    values = np.random.default_rng(0).random(count, np.float32) / 100
    cfg.with_suffix(".weights").write_bytes(darknet.HEADER + values.tobytes())
    assert build_with_rtx(cfg, "fp16") > count
    cfg.with_suffix(".weights").unlink()


@pytest.mark.parametrize("name", ["torchvision.pth", "matterport.h5"])
def test_mask_rcnn_builds(build_with_rtx, checkpoint, name):
    assert build_with_rtx(checkpoint(name), "fp16") > 50_000_000
