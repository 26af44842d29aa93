"""ONNX files that are damaged or absurd, or whose weights are in other files."""

import os

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers
from tests.support.networks import damaged, imported, refusal
from tests.support.onnx_files import YOLO_NOTES, model, save
from tests.support.onnx_files import markers as detector
from viewfinder import Pipeline, ViewfinderError

RED = markers.picture(red=(0, 0, 40, 40))


def claiming(*sides):
    made = model("y = Add(x, w)", w=[1.0])
    made.graph.initializer[0].dims[:] = sides
    return made


def doubling_functions():
    made = model("y = own.f40(x)")
    for depth in range(41):
        inner = f"own.f{depth - 1}" if depth else "Relu"
        header = '<domain: "own", opset_import: ["": 17, "own": 1]>'
        body = f"f{depth} (a) => (c) {{ b = {inner}(a)  c = {inner}(b) }}"
        made.functions.append(onnx.parser.parse_function(f"{header} {body}"))
    return made


BAD = {
    "it is a zip archive or a PyTorch checkpoint": lambda: b"PK\x03\x04" + bytes(99),
    "damaged or cut short": lambda: detector().SerializeToString()[:999],
    "has opset 6, and 7 to": lambda: model("y = Relu(x)", opset=6),
    "takes x float32 [99, 3, 9, 8]. Export it for up to 64": lambda: model(
        "y = Relu(x)", "float[99,3,9,8]"
    ),
    "takes pictures of any size": lambda: model("y = Relu(x)", "float[n,3,h,w]"),
    "as in a cycle": lambda: model("a = Add(x, y)  y = Relu(a)"),
    "NonZero whose shape depends on the picture in 'y'": lambda: model("y = NonZero(x)"),
    "vendor.Magic in 'y'. To add one": lambda: model("y = vendor.Magic(x)"),
    "Export it without suppression": lambda: model(
        "a = NonMaxSuppression(x, x)  y = NonMaxSuppression(x, a)"
    ),
    "more than the limit of 200,000 nodes": doubling_functions,
    "Reshape with shape not a constant": lambda: model("s = ArgMax(x)  y = Reshape(x, s)"),
    "its strides is [0, 0]": lambda: model("y = MaxPool<kernel_shape=[1,1], strides=[0,0]>(x)"),
    "may hold 134,217,728 values": lambda: claiming(1 << 40, 1 << 20),
    "layer 'w' (Constant) is damaged": lambda: claiming(9999, 9999),
    "more than the limit of 512 MiB": lambda: model(
        "a = ConstantOfShape(s)  b = Add(a, a)  y = Add(a, b)", s=[1000, 1000, 100]
    ),
    "the names in its metadata cannot be read": lambda: detector(
        metadata={**YOLO_NOTES, "names": "__import__('os').abort()"}
    ),
    "over the limit of 262,144 characters": lambda: detector(
        metadata={**YOLO_NOTES, "names": "[" * 999_999}
    ),
    "is for the task 'depth'": lambda: detector(metadata={**YOLO_NOTES, "task": "depth"}),
    "a.onnx --card my.toml` drafts a card": detector,
}


@pytest.mark.parametrize("message", BAD)
@pytest.mark.slow
def test_a_bad_file_gets_one_message_under_a_memory_cap(tmp_path, message):
    path, made = tmp_path / "a.onnx", BAD[message]()
    path.write_bytes(made) if isinstance(made, bytes) else save(made, path)
    assert message in refusal(path)


@given(st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_a_message_or_a_network(tmp_path_factory, damage):
    content = detector("end2end", metadata=YOLO_NOTES).SerializeToString()
    (path := tmp_path_factory.getbasetemp() / "damaged.onnx").write_bytes(damaged(content, damage))
    try:
        assert imported("onnx", path).model.graph.output
    except ViewfinderError as error:
        assert str(path) in str(error)


def save_in_two(folder, **options):
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").unlink(missing_ok=True)
    made, path = detector(metadata=YOLO_NOTES, **options), folder / "model.onnx"
    onnx.save(made, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def save_in_one(folder, **options):
    folder.mkdir(exist_ok=True)
    return save(detector(metadata=YOLO_NOTES, **options), folder / "model.onnx")


@pytest.mark.parametrize("write", [save_in_one, save_in_two])
def test_two_files_named_alike_each_have_their_engine(tmp_path, empty_cache, write):
    def use(path):
        activities = []
        watch = {"progress": lambda activity, fraction: activities.append(activity)}
        with Pipeline(path, backend="onnxruntime", **watch) as pipeline:
            return "Reading model" in activities, len(pipeline(RED, "rgb"))

    seeing, other = write(tmp_path / "a"), write(tmp_path / "b", gain=-20)
    assert (use(seeing), use(other)) == ((True, 1), (True, 64))
    write(tmp_path / "b", gain=21)
    assert (use(seeing), use(other), use(other)) == ((False, 1), (True, 1), (False, 1))


def relocate(path, location):
    made = onnx.load(path, load_external_data=False)
    for tensor in made.graph.initializer:
        tensor.external_data[0].value = location
    save(made, path)


@pytest.mark.parametrize(
    "location", ["../b/weights.bin", "{}/b/weights.bin", "link", "way/weights.bin"]
)
def test_no_file_outside_the_folder_is_read(tmp_path, location):
    path, _ = save_in_two(tmp_path / "a"), save_in_two(tmp_path / "b")
    path.with_name("link").symlink_to(tmp_path / "b/weights.bin")
    path.with_name("way").symlink_to(tmp_path / "b")
    relocate(path, location.format(tmp_path))
    for read in lambda: imported("onnx", path), lambda: Pipeline(path, backend="onnxruntime"):
        with pytest.raises(ViewfinderError, match="leads out of its folder"):
            read()


def test_nor_by_way_of_an_attribute(tmp_path):
    made = model("z = ConstantOfShape<value=float[1] {0}>(s)  y = Add(x, z)", s=[1])
    tensor = made.graph.node[0].attribute[0].t
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="../outside.bin")
    with pytest.raises(ViewfinderError, match="leads out of its folder"):
        imported("onnx", save(made, tmp_path / "a.onnx"))


@pytest.mark.parametrize("location", ["lost.bin", "pipe", "loop", "short.bin"])
def test_weights_that_are_not_all_there_are_named(tmp_path, location):
    path = save_in_two(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "short.bin").write_bytes(bytes(99))
    relocate(path, location)
    with pytest.raises(ViewfinderError, match=f"{location}(', which is missing| is too short)"):
        imported("onnx", path)
