"""The layouts of DETRs, and Hugging Face's JSON files, on made-up files with known answers."""

import json

import numpy as np
import onnx
import pytest

from tests.support import onnx_files
from tests.support.networks import imported, outputs_of
from viewfinder import Pipeline, ViewfinderError

PICTURE = np.zeros((100, 200, 3), np.uint8)
BOXES = [[[0.5, 0.5, 0.2, 0.4], [0.5, 0.5, 0.2, 0.4], [0.2, 0.2, 0.1, 0.1]]]
CONFIG = {"architectures": ["DetrForObjectDetection"], "id2label": {"0": "cat", "1": "dog"}}
PROCESSOR = {"size": {"height": 32, "width": 64}, "image_mean": [0.4, 0.5, 0.6], "image_std": 0.2}


def finds(path, backend="onnxruntime"):
    with Pipeline(path, backend=backend) as pipeline:
        return [(o.label, round(o.score, 2), *map(round, o.box)) for o in pipeline(PICTURE, "rgb")]


def hugging_face(folder, made, config=CONFIG, processor=PROCESSOR, within="."):
    for node in made.graph.node:
        node.input[:] = ["pixel_values" if name == "x" else name for name in node.input]
    made.graph.input[0].name = "pixel_values"
    # As an editor on Windows may leave them.
    for name, content in ("config", config), ("preprocessor_config", processor):
        (folder / f"{name}.json").write_text(
            json.dumps(content, indent=1), "utf-8-sig", newline="\r\n"
        )
    (folder / within).mkdir(exist_ok=True)
    return onnx_files.save(made, folder / within / "model.onnx")


def detr(logits):
    mask = "pixel_mask", onnx.TensorProto.INT64, ["n", "h", "w"]
    outputs = {"logits": logits, "pred_boxes": BOXES}
    return onnx_files.constant(outputs, "float[n,c,h,w]", more_inputs=[mask])


@pytest.mark.parametrize("within", [".", "onnx"])
def test_detr_takes_a_softmax_with_a_last_class_of_none(backend, tmp_path, within):
    logits = np.log([[[0.1, 0.7, 0.2], [0.3, 0.6, 0.1], [0.05, 0.05, 0.9]]])
    found = finds(hugging_face(tmp_path, detr(logits), within=within), backend.target.backend)
    assert found == [("dog", 0.7, 80, 30, 120, 70), ("dog", 0.6, 80, 30, 120, 70)]


def test_the_others_take_a_sigmoid_and_a_query_may_give_two_objects(tmp_path):
    found = finds(hugging_face(tmp_path, detr([[[1, 2], [-3, -3], [-1, -1]]])))
    assert found == [("dog", 0.88, 80, 30, 120, 70), ("cat", 0.73, 80, 30, 120, 70)]


def test_a_change_to_the_json_is_noticed(tmp_path):
    made = detr([[[1, 2], [-3, -3], [-1, -1]]])
    assert finds(hugging_face(tmp_path, made))[0][0] == "dog"
    assert (
        finds(hugging_face(tmp_path, made, CONFIG | {"id2label": {"0": "a", "1": "b"}}))[0][0]
        == "b"
    )


def test_rf_detr_is_known_by_its_names_and_takes_imagenets_pixels(tmp_path):
    made = onnx_files.constant({"dets": BOXES, "labels": [[[-9, 2, -9, -9]] + [[-9] * 4] * 2]})
    assert finds(path := onnx_files.save(made, tmp_path / "a.onnx")) == [
        ("1", 0.88, 80, 30, 120, 70)
    ]
    assert "less [0.485, 0.456, 0.406]" in imported("onnx", path).summary.pixels


def test_rt_detr_is_told_its_own_width_and_height(tmp_path):
    body = """mean = ReduceMean<keepdims=0>(x)  nothing = Sub(mean, mean)
        moved = Add(logits, nothing)
        chances = Sigmoid(moved)  flat = Flatten(chances)  scores, places = TopK(flat, one)
        query = Div(places, three)  start = Mul(query, three)  labels = Sub(places, start)
        sizes = Tile(orig_target_sizes, twice)  real = Cast<to=1>(sizes)  boxes = Mul(unit, real)"""
    weights = {"logits": [[[-9.0, -9, -9], [-9, -9, 2]]], "unit": [[[0.4, 0.3, 0.6, 0.7]]]}
    made = onnx_files.model(body, "float[n,3,32,64]", one=[1], three=3, twice=[1, 2], **weights)
    made.graph.input.append(onnx.helper.make_tensor_value_info("orig_target_sizes", 7, ["n", 2]))
    del made.graph.output[:]
    made.graph.output.extend(onnx.ValueInfoProto(name=n) for n in ("labels", "boxes", "scores"))
    assert finds(onnx_files.save(made, tmp_path / "a.onnx")) == [("2", 0.88, 80, 30, 120, 70)]


@pytest.mark.parametrize(
    ("processor", "size", "crop", "white"),
    [
        (PROCESSOR, (64, 32), 0, [3, 2.5, 2]),
        (PROCESSOR | {"do_normalize": False}, (64, 32), 0, [1, 1, 1]),
        ({"size": 32, "do_rescale": False}, (32, 32), 0, [255] * 3),
        ({"size": {"shortest_edge": 800, "longest_edge": 1333}}, (1333, 750), 0, [1] * 3),
        ({"size": 224, "crop_pct": 0.875}, (224, 224), 0.875, [1] * 3),
        (
            {"size": {"shortest_edge": 64}, "do_center_crop": True, "crop_size": 48},
            (48, 48),
            0.75,
            [1] * 3,
        ),
    ],
)
def test_a_processors_steps_are_followed(tmp_path, processor, size, crop, white):
    made = onnx_files.model("y = GlobalAveragePool(x)", "float[n,3,h,w]")
    network = imported("onnx", hugging_face(tmp_path, made, {}, processor))
    [levels] = outputs_of(network, np.full((1, 3, *size[::-1]), 255))
    assert (network.spec.size, network.notes.crop) == (size, crop)
    np.testing.assert_allclose(levels.ravel(), white, rtol=1e-3)


@pytest.mark.parametrize("processor", [[], {"size": {"height": "x"}}, {"image_mean": [1, 2]}])
def test_a_damaged_json_is_named(tmp_path, processor):
    with pytest.raises(ViewfinderError, match=r"preprocessor_config\.json is not as Hugging Face"):
        finds(hugging_face(tmp_path, detr([[[0, 0]] * 3]), processor=processor))


def test_another_programs_config_is_left_alone(tmp_path):
    (tmp_path / "config.json").write_bytes(b"\xff not JSON")
    card = onnx_files.card(tmp_path / "a.toml", onnx_files.colours(), 'task = "classify"')
    assert finds(card) == []


@pytest.mark.parametrize(("size", "is_stretched"), [({"height": 8, "width": 8}, True), (8, False)])
def test_a_crop_follows_the_kind_of_resize_before_it(tmp_path, size, is_stretched):
    config = {"architectures": ["DeiTForImageClassification"]}
    processor = {"size": size, "do_center_crop": True, "crop_size": 6}
    made = onnx_files.model("y = GlobalAveragePool(x)", "float[n,3,h,w]")
    spec = imported("onnx", hugging_face(tmp_path, made, config, processor)).spec
    assert (spec.crop, spec.crops_stretched) == (0.75, is_stretched)


def test_a_missing_processor_is_named(tmp_path):
    path = hugging_face(tmp_path, detr([[[0, 0]] * 3]))
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.raises(ViewfinderError, match=r"preprocessor_config\.json is missing"):
        finds(path)
