"""Semantic segmenters whose class for a pixel is its colour."""

import numpy as np
import pytest

from tests.support import markers, onnx_files
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.resolve import Choice
from viewfinder.engines.comparison import relative_errors
from viewfinder.graph.probes import mark_unordered

TOP = 'task = "semantic"\nlabels = ["background", "red", "green", "blue"]'
BOXES = {"red": (0, 0, 80, 40), "blue": (200, 80, 320, 160)}
PICTURE = markers.picture((320, 160), **BOXES)
KERNEL = 10 * np.vstack([np.zeros(3), 2 * np.eye(3) - 1])[..., None, None]
ENDINGS = {
    "logits": "y = Identity(logits)",
    "probabilities": "y = Softmax<axis=1>(logits)",
    "channels last": "y = Transpose<perm=[0,2,3,1]>(logits)",
    "classes": "y = ArgMax<axis=1, keepdims=0>(logits)",
    "coarse": "y = AveragePool<kernel_shape=[2,2], strides=[2,2]>(logits)",
}


def segmenter(folder, ending, top=TOP):
    weights = {"kernel": KERNEL, "bias": [5.0, 0, 0, 0], "one": [1], "two": [2]}
    made = onnx_files.model(
        f"logits = Conv(x, kernel, bias)  {ending}", "float[1,3,32,32]", **weights
    )
    return onnx_files.card(folder / "a.toml", made, top)


def assert_fills(found, box):
    expected = markers.picture((320, 160), red=box)[..., 0] == 255
    assert (found.mask.pixels() & expected).sum() / (found.mask.pixels() | expected).sum() > 0.85
    np.testing.assert_allclose(found.box, box, atol=0.01)


@pytest.mark.parametrize("letterbox", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_each_class_that_is_present_is_an_object(backend, tmp_path, ending, letterbox):
    card = segmenter(tmp_path, ENDINGS[ending])
    with Pipeline(card, backend=backend.target.backend, letterbox=letterbox) as pipeline:
        found = {one.label: one for one in pipeline(PICTURE, "rgb")}
    assert found.keys() == BOXES.keys()
    for label, box in BOXES.items():
        assert_fills(found[label], box)
        assert found[label].score > 0.9


@pytest.mark.parametrize("activation", ["Identity", "Sigmoid"])
def test_one_channel_is_the_foreground(tmp_path, activation):
    ending = f"red = Slice(logits, one, two, one)  less = Sub(red, half)  y = {activation}(less)"
    ending = f"half = Constant<value_float=5.0>()  {ending}"
    with Pipeline(
        segmenter(tmp_path, ending, 'task = "semantic"'), backend="onnxruntime"
    ) as pipeline:
        [found] = pipeline(PICTURE, "rgb")
    assert found.label == "foreground"
    assert_fills(found, BOXES["red"])


def test_the_background_is_an_object_only_if_it_is_asked_for(tmp_path):
    card = segmenter(tmp_path, ENDINGS["logits"])
    with Pipeline(card, backend="onnxruntime", classes="background,red") as pipeline:
        assert {one.label for one in pipeline(PICTURE, "rgb")} == {"background", "red"}


def test_outputs_of_another_shape_are_named(tmp_path):
    with pytest.raises(ViewfinderError, match=r"gives \[1, 4096\], and a semantic segmenter"):
        Pipeline(segmenter(tmp_path, "y = Flatten(logits)"), backend="onnxruntime")


def test_the_check_counts_pixels_that_differ_in_their_places(tmp_path):
    model = Choice((str(segmenter(tmp_path, ENDINGS["logits"])),)).models()[0].convert().model
    mark_unordered(model)
    assert [output.name for output in model.graph.output] == ["classes", "margin"]
    right, other = np.float32([0, 0, 0, 1]), np.float32([0, 0, 20, 1])
    assert relative_errors([({"classes": right}, {"classes": other})]) == {"classes": 0.25}
