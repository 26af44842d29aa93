"""On a GPU these check real engines. On the CPU, every tensor is rounded to FP16."""

import json

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from tests.support import markers, onnx_files, planted
from tests.support.matching import relative_error
from viewfinder import ViewfinderError
from viewfinder.catalog.resolve import Choice
from viewfinder.core.frame import Frame
from viewfinder.engines.engine_check import made_up_picture
from viewfinder.graph.precision import as_if_half, to_half
from viewfinder.graph.spec import ModelSpec
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.runtime.cpu.backend import HalfSimulator
from viewfinder.runtime.cpu.reference import run_graph


@pytest.fixture
def verify(cli, backend):
    def run(model, *flags):
        options = "--backend", backend.target.backend, "--json", "-"
        status, output, text = cli("verify", model, *options, *flags)
        assert output, text
        return status, json.loads(output, parse_constant=pytest.fail)["models"][0], text

    return run


@pytest.mark.slow
def test_an_overflow_on_real_frames_is_named_and_stays_mended(
    verify, backend, video, tmp_path, cli
):
    path = planted.write_model(tmp_path, "hidden overflow")
    half = backend if "fp16" in backend.precisions else HalfSimulator()
    models, frame = Choice((str(path),)).models(), Frame.from_image(markers.clip(1)[0], "rgb")
    with ModelGroup(half, models, "fp16") as group, pytest.raises(ViewfinderError, match="--fix"):
        group.process(frame, StreamState())

    status, report, text = verify(path, "--source", video)
    assert (status, report["first_fault"], report["in_fp32"]) == (1, "lift", [])
    layers = {layer["name"]: layer for layer in report["networks"][0]["layers"]}
    assert layers["lift"]["peak"] == pytest.approx(35.3 * 10_000, rel=0.1)
    assert layers["first"]["error"] < 0.002 and "diverge is 'lift'" in text

    status, report, _ = verify(path, "--source", video, "--fix")
    assert (status, report["in_fp32"]) == (0, ["lift", "cancel"])
    assert (report["objects"]["objects"], report["objects"]["missed"]) == (32, 0)
    assert verify(path, "--source", video)[0] == 0
    with ModelGroup(half, models, "fp16") as group:
        assert (group.precision, len(group.process(frame, StreamState()))) == ("fp16", 2)
    cli("convert", path, "--precision", "fp16", "-o", tmp_path / "half.onnx")
    [lift] = (n for n in onnx.load(tmp_path / "half.onnx").graph.node if n.name == "lift/Conv")
    assert lift.input[0].endswith(":fp32")


def test_what_the_build_has_mended_passes(verify, video, tmp_path):
    path = planted.write_model(tmp_path, "overflow")
    status, report, _ = verify(path, "--source", video, "--layers")
    assert (status, report["precision"], report["objects"]["missed"]) == (0, "fp16", 0)
    layers = {layer["name"]: layer for layer in report["networks"][0]["layers"]}
    assert layers["square"]["peak"] > 65_504 and layers["square"]["error"] < 0.01


@pytest.mark.slow
def test_lost_digits_are_traced_back_from_where_they_show(cli, video, tmp_path):
    flags = planted.write_model(tmp_path, "hidden cancellation"), "--source", video
    status, text, _ = cli("verify", *flags, "--backend", "onnxruntime")  # TensorRT fuses the two
    assert status == 1 and "diverge is 'lower': its error is" in text
    status, text, _ = cli("verify", *flags, "--backend", "onnxruntime", "--fix")
    assert status == 0 and "Every build keeps lift, lower in FP32" in text


def test_a_model_that_is_broken_in_fp32_fails(verify, video, tmp_path):
    status, report, text = verify(planted.write_model(tmp_path, "nan"), "--source", video, "--fix")
    assert (status, report["first_fault"]) == (1, "lower") and "NaN even in FP32" in text


@pytest.mark.slow
def test_a_damaged_record_of_fixes_is_told_and_left_alone(cli, video, tmp_path, home):
    flags = planted.write_model(tmp_path, "hidden overflow"), "--source", video, "--fix"
    cli("verify", *flags)
    [record] = home.rglob("fixes/*.json")
    record.write_text('{"format": 2}')
    status, _, messages = cli("verify", *flags)
    assert status == 2 and "Delete it" in messages and record.read_text() == '{"format": 2}'


def test_ranges_are_those_of_the_makers_own_graph(verify, tmp_path, picture_file):
    path = onnx_files.save(onnx_files.markers(metadata=onnx_files.YOLO_NOTES), tmp_path / "a.onnx")
    status, report, _ = verify(path, "--source", picture_file, "--layers")
    peaks = {layer["name"]: layer["peak"] for layer in report["networks"][0]["layers"]}
    vivid = made_up_picture(ModelSpec("boxes", (64, 64), 1 / 255, 0))
    [logits] = ReferenceEvaluator(onnx.load(path)).run(["logits"], {"x": vivid})
    assert status == 0 and peaks["logits"] == pytest.approx(np.abs(logits).max(), rel=1e-4)


@pytest.fixture
def picture_file(tmp_path):
    Image.fromarray(markers.picture(red=(0, 0, 40, 40))).save(tmp_path / "a.png")
    return tmp_path / "a.png"


@pytest.mark.parametrize("name", ["tiny", "ssdlite", "openpose", "pose", "hands", "faces", "ssd"])
@pytest.mark.slow
def test_real_models_pass(verify, request, real_models, demo, name, caplog):
    model = request.getfixturevalue(name) if name in ("tiny", "ssdlite", "openpose") else name
    source = demo
    if name in ("hands", "faces", "ssd"):
        source = request.getfixturevalue("extra_data") / "clips/sign-book.mkv"
    status, report, text = verify(model, "--source", source, "--frames", 6)
    assert status == 0 and report["objects"]["objects"] >= 3, text
    assert all(0 < max(network["outputs"].values()) < 0.05 for network in report["networks"])


@pytest.mark.slow
def test_each_network_of_a_mask_rcnn_is_compared(verify, checkpoint, demo):
    small = "size=256x128", "proposals=30", "count=4", "score=0.05"
    flags = [word for setting in small for word in ("--set", setting)]
    _, report, _ = verify(checkpoint("torchvision.pth"), "--source", demo, "--frames", 2, *flags)
    outputs = {network["head"]: set(network["outputs"]) for network in report["networks"]}
    assert outputs == {
        "": {"pyramid", "scores", "deltas"},
        "boxes": {"scores", "deltas"},
        "masks": {"masks"},
    }


def test_the_simulation_rounds_as_onnxs_reference_does_in_fp16(tmp_path):
    body = '["a/Mul"] b = Mul(x, k)  ["b/Add"] c = Add(b, k)  ["c/Mul"] y = Mul(c, c)'
    ours, theirs = (onnx_files.model(body, k=1.001) for _ in range(2))
    image = np.random.default_rng(0).normal(0, 200, (1, 3, 9, 8)).astype(np.float32)
    [exact] = run_graph(ours, [image])
    as_if_half(ours)
    to_half(theirs)
    with np.errstate(over="ignore"):
        [expected] = ReferenceEvaluator(theirs).run(None, {"x": image})
    np.testing.assert_array_equal(next(run_graph(ours, [image]))["y"], expected)
    is_held = np.isfinite(expected)
    assert not is_held.all() and relative_error(expected[is_held], exact["y"][is_held]) > 1e-5
