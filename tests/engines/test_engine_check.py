"""The check of a new engine, and its mending. With no GPU, ONNX Runtime rounds to FP16."""

import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
from onnx import numpy_helper

from tests.support import markers, onnx_files, planted
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.resolve import Choice
from viewfinder.core.frame import Frame
from viewfinder.engines.cache import check_records
from viewfinder.engines.comparison import relative_errors
from viewfinder.engines.engine_check import check_inputs
from viewfinder.engines.mending import WrongEngine, build_checked
from viewfinder.engines.self_test import small_network
from viewfinder.engines.worker import cpu_builder
from viewfinder.graph.spec import ModelSpec
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.runtime.cpu.backend import HalfSimulator

MARKERS = [("blue", [240, 240, 280, 280]), ("red", [0, 120, 40, 160])]  # of a clip's first frame
SMALL = ModelSpec("raw", (64, 64), 1 / 255, 0)


@pytest.fixture
def half(backend):
    return backend if "fp16" in backend.precisions else HalfSimulator()


def load(backend, path):
    """With no precision named, as a user would."""
    return ModelGroup(backend, Choice((str(path),)).models())


def found_by(group, picture=None):
    frame = Frame.from_image(markers.clip(1)[0] if picture is None else picture, "rgb")
    return sorted((o.label, [round(x) for x in o.box]) for o in group.process(frame, StreamState()))


def records_of(group):
    """Printed too, so that `pytest -s` shows the margins."""
    parts = [part for built in group.built_models for part in built.parts]
    records = {part.model.name: check_records(part.network)[""] for part in parts}
    for name, record in records.items():
        print(f"\nCHECK {name} in {record.precision}: {record.margins} {record.reason}")
    return list(records.values())


@pytest.mark.parametrize("name", ["tiny", "hands", "pose", "faces", "ssdlite", "openpose"])
@pytest.mark.slow
def test_real_models_pass_untouched(half, request, name, caplog):
    if name in ("hands", "pose", "faces"):
        request.getfixturevalue("real_models")
    else:
        name = request.getfixturevalue(name)
    with load(half, name) as group:
        records = records_of(group)
    for record in records:
        assert (record.precision, record.in_full, record.unchecked) == ("fp16", [], "")
        assert max(record.errors.values()) > 0
    assert not caplog.messages


def test_a_planted_overflow_gives_right_objects_with_no_flag(half, tmp_path):
    path = planted.write_model(tmp_path, "overflow")
    with load(half, path) as group:
        records = records_of(group)
        assert found_by(group) == MARKERS
    assert [(record.precision, record.in_full) for record in records] == [
        ("fp16", ["square", "root"])
    ]
    with load(half, path) as group:
        assert found_by(group) == MARKERS


def test_a_mend_is_told_by_the_build_and_not_by_later_loads(tmp_path, empty_cache, caplog):
    for _ in "new", "cached":
        load(HalfSimulator(), planted.write_model(tmp_path, "overflow")).close()
    [message] = caplog.messages
    assert message.startswith("overflow keeps square, root in FP32, because 'square' reaches 7")


def test_layers_that_lose_digits_are_found_and_kept_in_fp32(tmp_path):
    with load(HalfSimulator(), planted.write_model(tmp_path, "cancellation")) as group:
        [record] = records_of(group)
        assert found_by(group) == MARKERS
    assert (record.precision, record.in_full) == ("fp16", ["lift", "lower"])


def test_nan_at_run_time_is_an_error_and_the_next_load_is_right(half, tmp_path, empty_cache):
    path = planted.write_model(tmp_path, "hidden overflow")
    with load(half, path) as group:
        records_of(group)
        assert found_by(group, markers.picture(red=MARKERS[1][1])) == MARKERS[1:]
        with pytest.raises(ViewfinderError, match=r"not numbers on frame 0.*Start again"):
            found_by(group)
        assert found_by(group, markers.picture()) == []
    with load(half, path) as group:
        records_of(group)
        assert (group.precision, found_by(group)) == ("fp32", MARKERS)


def test_nan_in_fp32_ends_a_run_and_writes_no_empty_result(cli, video, tmp_path):
    flags = "-m", planted.write_model(tmp_path, "nan"), "--backend", "onnxruntime"
    status, results, messages = cli("run", video, *flags, "--headless", "--results", "-")
    assert (status, results) == (2, "")
    assert "not numbers on frame 0 of " in messages and ", even in FP32" in messages


@pytest.mark.parametrize("label", range(3))
def test_nan_in_one_class_is_not_lost_in_the_choice_of_the_best(tmp_path, label):
    made = onnx_files.markers(metadata=onnx_files.YOLO_NOTES)
    [reshape] = (node for node in made.graph.node if node.op_type == "Reshape")
    place = list(made.graph.node).index(reshape)
    spoiling = onnx_files.model("signed = Add(cells, shifts)  roots = Sqrt(signed)").graph.node
    for offset, node in enumerate(spoiling):
        made.graph.node.insert(place + offset, node)
    made.graph.node[place + 2].input[0] = "roots"
    shifts = np.float32(-2 * np.eye(3)[label]).reshape(1, 3, 1, 1)
    made.graph.initializer.append(numpy_helper.from_array(shifts, "shifts"))
    with (
        Pipeline(onnx_files.save(made, tmp_path / "a.onnx"), backend="onnxruntime") as pipeline,
        pytest.raises(ViewfinderError, match="not numbers"),
    ):
        pipeline(markers.picture(), "rgb")


def drop_bias(weights, bias):
    bias[:] = 0


def skip_a_tile(weights, bias):
    weights[-len(weights) // 8 :] = 0


def swap_two_filters(weights, bias):
    weights[[0, -1]] = weights[[-1, 0]]


def scale_by_a_twentieth(weights, bias):
    weights *= 1.05


def check(graph, spec, folder, fault=None, spoilt=(), layer=0, precision="fp16"):
    """Check a compiler that gets one convolution wrong in the precisions that `spoilt` names."""
    build, run_built = cpu_builder(folder)

    def miscompile(graph, precision):
        if precision in spoilt:
            node = [node for node in graph.graph.node if node.op_type == "Conv"][layer]
            tensors = [
                next(t for t in graph.graph.initializer if t.name == name)
                for name in node.input[1:]
            ]
            arrays = [numpy_helper.to_array(tensor).copy() for tensor in tensors]
            fault(*arrays)
            for tensor, array in zip(tensors, arrays, strict=True):
                tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
        build(graph, precision)

    inputs = check_inputs(graph, spec)
    return build_checked(deepcopy(graph), precision, {}, inputs, miscompile, run_built)


@pytest.mark.parametrize(
    ("fault", "layer"),
    [(drop_bias, 3), (skip_a_tile, 9), (swap_two_filters, 1), (scale_by_a_twentieth, 14)],
)
@pytest.mark.slow
def test_a_miscompiled_yolo_is_built_again_in_fp32(tiny, tmp_path, fault, layer):
    [model] = Choice((str(tiny),), settings={"size": 160}).models()
    imported = model.convert()
    record = check(imported.model, imported.spec, tmp_path, fault, ["fp16"], layer)
    assert record.precision == "fp32" and record.reason.startswith("in FP16 its output ")
    assert max(record.errors.values()) < 1e-4


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_an_engine_that_is_wrong_in_fp32_too_is_refused(tmp_path, precision):
    spoilt = "fp16", "fp32"
    with pytest.raises(WrongEngine, match=r"its output 'maps' is \d\.\d% off"):
        check(small_network(), SMALL, tmp_path, scale_by_a_twentieth, spoilt, precision=precision)


def test_a_refused_engine_is_one_message_and_is_not_cached(
    tmp_path, empty_cache, monkeypatch, model
):
    # Every new Python runs this first. In the build process it makes ONNX Runtime's builds wrong.
    (tmp_path / "sitecustomize.py").write_text(
        "import onnx\n"
        "from viewfinder.runtime.cpu import network\n"
        "def miscompile(content, folder, build=network.build):\n"
        "    graph = onnx.load_from_string(content)\n"
        "    next(n for n in graph.graph.node if n.op_type == 'Sigmoid').op_type = 'Exp'\n"
        "    build(graph.SerializeToString(), folder)\n"
        "network.build = miscompile\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with pytest.raises(ViewfinderError, match=r"wrong results even in FP32.*'boxes'.*doctor"):
        load(HalfSimulator(), model)
    assert not list(empty_cache.glob("engines/*/*"))


def test_among_saturated_classes_any_may_win_but_not_among_others():
    def error(score, other_score):
        right, other = np.zeros((2, 1, 50, 80), np.float32)
        right[..., 3], other[..., 7] = score, other_score
        return relative_errors([({"scores": right}, {"scores": other})])["scores"]

    assert error(1, 1 - 1e-7) < 1e-6
    assert error(1, 0.5) == pytest.approx(0.5) and error(0.99, 0.99) > 1


def test_slots_of_a_batch_that_are_mixed_up_are_caught(tmp_path):
    graph = onnx_files.model("y = Relu(x)", "float[2,3,64,64]")
    graph.graph.input[0].name = graph.graph.node[0].input[0] = "image"
    graph.graph.output[0].type.CopyFrom(graph.graph.input[0].type)
    build, run_built = cpu_builder(tmp_path)
    inputs = check_inputs(graph, ModelSpec("raw", (64, 64), 1 / 255, 0, batch=2))
    with pytest.raises(WrongEngine):
        build_checked(graph, "fp32", {}, inputs, build, lambda xs: run_built(x[::-1] for x in xs))


def test_where_onnx_runtime_aborts_the_engine_is_still_checked(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)  # which only the reference's new process imports from
    record = check(small_network(), SMALL, tmp_path)
    assert (record.precision, record.unchecked) == ("fp16", "") and record.errors["maps"] > 0
    assert check(small_network(), SMALL, tmp_path, skip_a_tile, ["fp16"]).precision == "fp32"


def test_with_no_reference_at_all_the_engine_is_kept_and_marked(tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("import os; os.abort()")  # either reference imports it
    monkeypatch.syspath_prepend(tmp_path)
    record = check(small_network(), SMALL, tmp_path)
    assert record.precision == "fp16"
    assert record.unchecked == "ONNX Runtime: Aborted; NumPy: Aborted"


def test_neither_a_gpu_run_nor_its_build_process_loads_onnx_runtime():
    modules = "cli.run", "cli.doctor", "pipeline.pipeline", "engines.worker"
    imports = "; ".join(f"import viewfinder.{module}" for module in modules)
    program = f"import sys; {imports}; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
