"""What can be proved of the GPU path with no GPU: kernels compile, and graphs become engines."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support import darknet, frozen, onnx_files
from tests.support.data import EXTRA, KEPT
from tests.support.exports import export
from viewfinder import bootstrap
from viewfinder.catalog.resolve import DEFAULT_MODEL
from viewfinder.importers import Request
from viewfinder.importers.darknet import outline

BUILD = """
import sys
from pathlib import Path
from viewfinder.catalog.resolve import Choice
from viewfinder.graph.batching import free_batch
from viewfinder.graph.probes import probe_layers
from viewfinder.graph.quantisation import quantise
from viewfinder.runtime.gpu import build
from viewfinder.tasks.convert import convert

name, precision, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
hardware = build.Hardware(divmod(int(sys.argv[4]), 10), free_bytes=4 << 30)
for part in (part for model in Choice((name,)).models() for part in model.parts):
    request = part.to_request(batch=2 if part.detector else 1)
    imported = convert(part.importer, part.file, request)
    for model in *imported.heads.values(), imported.model:
        if precision == "int8":
            quantise(model, {node.name: 8.0 for node in model.graph.node[9:]})
        if "probed" in sys.argv[5:]:
            probe_layers(model, peaks=False, samples=True)
        if (batch := 16 if "batched" in sys.argv[5:] else 1) > 1:
            free_batch(model)
        build.build(model, precision, hardware, folder, folder / "timings", lambda *_: None, batch)
"""


_TABLE = "y = Reshape(z, flat)"
_GRIDS = """b = MaxPool<kernel_shape=[2,2], strides=[2,2]>(z)
    c = MaxPool<kernel_shape=[4,4], strides=[4,4]>(z)
    p = Reshape(z, flat)  q = Reshape(b, flat)  r = Reshape(c, flat)
    all = Concat<axis=2>(p, q, r)  y = Transpose<perm=[0,2,1]>(all)"""
_TRANSFORMER = """t = Reshape(z, flat)  n = LayerNormalization(t, ones)  q = MatMul(n, square)
    k = MatMul(q, t)  a = Softmax(k)  m = MatMul(a, t)  o = MatMul(m, two)  g = Reshape(o, plane)
    s = GridSample(z, g)  u = Reshape(s, flat)  rows = MatMul(u, square)  c = MatMul(rows, four)
    quads = Sigmoid(c)  y = Identity(quads)"""


@pytest.mark.parametrize("architecture", ["sm_75", "sm_87", "sm_90", "sm_120"])
@pytest.mark.slow
def test_kernels_compile(architecture):
    pytest.importorskip("cuda.bindings")
    from viewfinder.runtime.gpu.kernels import SOURCES, compile_kernels

    for source in SOURCES:
        assert compile_kernels(source, architecture).startswith(b"\x7fELF")


@pytest.fixture
def rtx():
    if not find_spec("tensorrt_rtx") or find_spec("tensorrt"):
        pytest.skip("needs TensorRT-RTX, which `make test` installs on x86-64 with no GPU")


@pytest.fixture
def build_with_rtx(rtx, tmp_path):
    def build(cfg, precision, *forms, capability=86):
        command = [sys.executable, "-c", BUILD, cfg, precision, tmp_path, str(capability), *forms]
        done = subprocess.run(command, capture_output=True, text=True)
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


@pytest.mark.parametrize(("name", "capability"), [("tiny", 86), ("ssdlite", 75)])
@pytest.mark.slow
def test_detectors_build_for_batches(build_with_rtx, request, name, capability):
    model = request.getfixturevalue(name)
    assert build_with_rtx(model, "fp16", "batched", capability=capability) > 1_000_000


@pytest.mark.parametrize("capability", [75, 86, 89, 120])
@pytest.mark.slow
def test_the_default_models_build_for_each_geforce(build_with_rtx, real_models, capability):
    assert build_with_rtx(DEFAULT_MODEL, "fp16", capability=capability) > 200_000


@pytest.mark.slow
def test_turing_builds_what_a_failed_check_falls_back_to(build_with_rtx, real_models):
    assert build_with_rtx(DEFAULT_MODEL, "fp32", capability=75) > 400_000


def task_files(folder):
    """A small file of each task, and of each layout that has arithmetic of its own."""
    top = {name: f'task = "{name}"' for name in ("segment", "pose", "obb", "classify", "semantic")}
    yolo, points = 'layout = "yolov8"', 'keypoints = ["a", "b"]\nvisibility = false'
    detr = 'range = [0, 1]\ntensors = ["quads", "rows"]\nlayout = "detr"'
    cards = {
        "segment": (f"{_TABLE}  maps = Conv(x, few)", 9, yolo),
        "pose": (_TABLE, 9, f"{yolo}\n{points}"),
        "obb": (_TABLE, 7, yolo),
        "classify": ("a = GlobalAveragePool(z)  y = Flatten(a)", 9, ""),
        "semantic": ("y = Relu(z)", 9, ""),
        "yolox": (_GRIDS, 7, 'layout = "yolox"'),
        "detr": (_TRANSFORMER, 64, detr),
    }
    for name, (body, depth, network) in cards.items():
        weights = {"kernel": (depth, 3, 8, 8), "square": (64, 64), "four": (64, 4), "two": (64, 2)}
        weights = {
            key: np.random.default_rng(0).normal(size=shape) for key, shape in weights.items()
        }
        shapes = {"flat": [1, depth, -1], "plane": [1, 8, 8, 2], "ones": np.ones(64)}
        body = f"z = Conv<strides=[8,8]>(x, kernel)  {body}"
        made = onnx_files.model(
            body, "float[1,3,64,64]", few=np.ones((4, 3, 1, 1)), **weights, **shapes
        )
        if name == "segment":
            made.graph.output.add(name="maps")
        yield onnx_files.card(folder / f"{name}.toml", made, top.get(name, ""), network)


@pytest.mark.parametrize("capability", [75, 89])
@pytest.mark.slow
def test_a_graph_of_every_task_builds(build_with_rtx, tmp_path, capability):
    for card in task_files(tmp_path):
        assert build_with_rtx(card, "fp16", capability=capability), card.stem
        if card.stem not in ("semantic", "detr"):
            assert build_with_rtx(card, "fp16", "batched", capability=capability), card.stem


@pytest.mark.parametrize(
    "name",
    [
        "yolo11-segment",
        "yolo11-pose",
        "yolo11-obb",
        "yolo26-detect",
        "resnet18",
        "segformer-hf",
        "detr-resnet-50",
        "rt-detr-v2",
        "d-fine",
        "rf-detr",
    ],
)
@pytest.mark.slow
def test_the_makers_exports_build(build_with_rtx, name):
    assert build_with_rtx(export(name)[0], "fp16") > 100_000


def test_the_builder_takes_our_settings(rtx):
    from viewfinder.runtime.gpu.build import Hardware, new_config
    from viewfinder.runtime.gpu.library import new_builder, trt

    config = new_config(builder := new_builder(), Hardware((7, 5), free_bytes=3_000_000_001))
    assert config.max_aux_streams == 0
    assert config.get_memory_pool_limit(trt.MemoryPoolType.WORKSPACE) == 1_500_000_000
    assert config.get_compute_capability(0) == trt.ComputeCapability.SM75
    assert config.get_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    assert not config.get_flag(trt.BuilderFlag.TF32)
    del config, builder  # in this order


def test_the_set_up_offers_rtx_for_just_the_gpus_that_it_knows(rtx):
    from viewfinder.runtime.gpu.rtx import supports

    assert tuple(n for n in range(200) if supports(divmod(n, 10))) == bootstrap.RTX_GPUS


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.slow
def test_probed_graphs_build(build_with_rtx, tiny, ssdlite, real_models, precision):
    assert all(build_with_rtx(name, precision, "probed") for name in (tiny, ssdlite, "pose"))


@pytest.mark.parametrize("name", ["faces", "ssd", "face-mesh", "selfie", "faces-full-range"])
@pytest.mark.slow
def test_every_other_tflite_model_builds(build_with_rtx, real_models, request, name):
    if name == "ssd":
        request.getfixturevalue("extra_data")
    assert build_with_rtx(name, "fp16") > 200_000


@pytest.mark.parametrize("name", ["ssdlite", "openpose", *frozen.SSDS])
@pytest.mark.slow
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
    "path", [*sorted(EXTRA.glob("darknet/*.cfg"))] or [None], ids=lambda p: p and p.stem
)
@pytest.mark.slow
def test_every_cfg_builds(build_with_rtx, extra_data, path: Path, tmp_path):
    cfg = tmp_path / path.name
    cfg.write_text(path.read_text())
    count = sum(layer.parameters for layer in outline(lambda role: cfg, Request()).summary.layers)
    values = np.random.default_rng(0).random(count, np.float32) / 100
    cfg.with_suffix(".weights").write_bytes(darknet.HEADER + values.tobytes())
    assert build_with_rtx(cfg, "fp16") > count
    cfg.with_suffix(".weights").unlink()


@pytest.mark.parametrize("name", ["torchvision.pth", "matterport.h5"])
@pytest.mark.slow
def test_mask_rcnn_builds(build_with_rtx, checkpoint, name):
    assert build_with_rtx(checkpoint(name), "fp16") > 50_000_000
