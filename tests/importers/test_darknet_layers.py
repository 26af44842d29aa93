"""Single layers, on inputs whose right outputs can be worked out by hand."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support import darknet
from viewfinder import ViewfinderError
from viewfinder.importers import Request
from viewfinder.importers.darknet import convert

ONE_CLASS = "[yolo]\nmask=0\nanchors=10,20\nclasses=1\nnum=1\n"
HEAD = "[convolutional]\nfilters=6\nsize=1\nactivation=linear\n"


@pytest.fixture
def run(tmp_path):
    def run(layers, weights, size=(32, 32), image=None, tensor=None):
        (tmp_path / "cfg").write_text(f"[net]\nwidth={size[0]}\nheight={size[1]}\n{layers}")
        (tmp_path / "weights").write_bytes(darknet.HEADER + np.array(weights, "<f4").tobytes())
        model = convert(tmp_path.joinpath, Request()).model
        onnx.checker.check_model(model, full_check=True)
        names = [tensor] if tensor else ["boxes", "scores"]
        if tensor:
            model.graph.output.append(onnx.helper.make_empty_tensor_value_info(tensor))
        image = np.zeros((1, 3, size[1], size[0])) if image is None else image
        session = onnxruntime.InferenceSession(model.SerializeToString())
        return [output[0] for output in session.run(names, {"image": image.astype("f4")})]

    return run


def one_cell(activation):
    return f"[maxpool]\nsize=32\nstride=32\npadding=0\n{HEAD.replace('linear', activation)}"


def test_scale_x_y_reaches_past_the_cell(run):
    weights = [10, 0, 0, 0, 0, 0, *[0] * 18]
    [box], _ = run(one_cell("linear") + ONE_CLASS + "scale_x_y=1.2", weights)
    assert (box[:2] + box[2:]) / 2 / 32 == pytest.approx([1.1, 0.5], abs=1e-3)


def test_new_coords_is_not_squashed_twice(run):
    [box], [score] = run(one_cell("logistic") + ONE_CLASS + "new_coords=1", [0] * 24)
    assert box.tolist() == [11, 6, 21, 26]
    assert score == 0.5 * 0.5


def test_width_and_height_are_not_swapped(run):
    boxes, _ = run(one_cell("linear") + ONE_CLASS, [0] * 24, size=(96, 64))
    centres = [[x, y] for y in (16, 48) for x in (16, 48, 80)]
    assert ((boxes[:, :2] + boxes[:, 2:]) / 2).tolist() == centres
    assert (boxes[:, 2:] - boxes[:, :2] == [10, 20]).all()


@pytest.mark.parametrize(
    ("sources", "tensor", "channels"),
    [("1", "2_route/Slice", [12, 13]), ("0,1", "2_route/Concat", [2, 3, 12, 13])],
)
def test_route_groups_split_each_input(run, sources, tensor, channels):
    four = "[convolutional]\nfilters=4\nsize=1\nactivation=linear\n"
    layers = f"{four}{four}[route]\nlayers={sources}\ngroups=2\ngroup_id=1\n{HEAD}{ONE_CLASS}"
    weights = [0, 1, 2, 3, *[0] * 12, 10, 11, 12, 13, *[0] * 16, *[0] * (6 + 6 * len(channels))]
    [routed] = run(layers, weights, tensor=tensor)
    assert routed[:, 0, 0].tolist() == channels


@pytest.mark.parametrize(
    ("biases", "sources", "tensor", "channels"),
    [
        ([[1, 2, 3], [10, 20]], "0", "2_shortcut/Add", [11, 22]),
        ([[1, 2], [10, 20, 30]], "0", "2_shortcut/Concat", [11, 22, 30]),
        ([[1], [10, 20, 30], [100, 200]], "0,1", "3_shortcut/Add_2", [111, 220]),
    ],
)
def test_a_shortcut_adds_the_channels_that_both_have(run, biases, sources, tensor, channels):
    layers, weights, inputs = "", [], 3
    for bias in biases:
        layers += HEAD.replace("6", str(len(bias)))
        weights, inputs = [*weights, *bias, *[0] * (inputs * len(bias))], len(bias)
    layers += f"[shortcut]\nfrom={sources}\n{HEAD}{ONE_CLASS}"
    [total] = run(layers, weights + [0] * (6 + 6 * inputs), tensor=tensor)
    assert total[:, 0, 0].tolist() == channels


def test_a_shortcut_of_unequal_sides_is_refused(run):
    with pytest.raises(ViewfinderError, match="6 x 32 x 32 to 6 x 16 x 16: heights and widths"):
        run(f"{HEAD}[maxpool]\nstride=2\n[shortcut]\nfrom=0\n{HEAD}{ONE_CLASS}", [])


def test_a_pool_of_stride_1_keeps_its_size_and_pads_after(run):
    image = -np.arange(3 * 169).reshape(1, 3, 13, 13)  # so that padding with 0 would show
    layers = f"[maxpool]\nsize=2\nstride=1\n{HEAD}{ONE_CLASS}"
    [pooled] = run(layers, [0] * 24, (13, 13), image, "0_maxpool/MaxPool")
    assert np.array_equal(pooled, image[0])


def test_batch_normalisation_uses_darknets_epsilon(run):
    layers = HEAD + "batch_normalize=1\n" + ONE_CLASS
    weights = np.repeat([0, 1, -1, 0, 0, 0, 0], 6)  # bias, scale, mean, variance and kernel
    [output] = run(layers, weights, tensor="0_convolutional/Conv")
    assert output[0, 0, 0] == pytest.approx(1e-5**-0.5)
