"""Other makers' TFLite files against LiteRT: quantised, with dynamic shapes, and Ultralytics'."""

import ast

import cv2
import numpy as np
import pytest

from tests.support import media
from tests.support.data import KEPT
from tests.support.matching import relative_error
from tests.support.tflite import assert_valid_in_half, by_litert, converted, in_floats, run
from viewfinder.graph.batching import can_batch
from viewfinder.graph.precision import as_if_half
from viewfinder.importers import Request
from viewfinder.importers.tflite import convert
from viewfinder.importers.tflite.file import packed_metadata, read_subgraph

# Made by tests/references/record_ultralytics_tflite.py.
EXPORTS = sorted(KEPT.glob("exports/*-tflite/model.tflite"))


@pytest.fixture
def signer(extra_data):
    return media.read_video(extra_data / "clips/sign-book.mkv", step=30, count=2)[1][1]


@pytest.fixture
def both(extra_data, tmp_path):
    """Gives a file's outputs in pairs, ours and LiteRT's, once they agree with no rounding."""

    def both(name, picture):
        path = extra_data / "models" / f"{name}.tflite"
        imported = convert(lambda role: path, Request())
        assert_valid_in_half(imported.model)
        assert can_batch(imported.model)
        pixels = cv2.resize(picture, imported.spec.size)[None]
        image = np.float32(pixels * imported.spec.scale + imported.spec.shift)
        ours, twin = run(imported.model, image), in_floats(path)
        exact = by_litert(twin.save(tmp_path / "a.tflite", list(twin.graph.outputs)), image)
        for output, expected in zip(ours, exact, strict=True):
            if expected.dtype.kind == "i":
                assert (output != expected).mean() < 1e-4
            else:
                assert relative_error(output, expected) < 1e-4
        theirs = by_litert(path, pixels if read_subgraph(path).inputs[0].type == "UINT8" else image)
        return list(zip(ours, theirs, strict=True))

    return both


def test_dynamic_shapes(both, signer):
    boxes, scores = both("version-RFB-320_without_postprocessing", signer)
    assert boxes[0].shape == (1, 4420, 4) and scores[0][..., 1].max() > 0.9
    assert max(relative_error(*boxes), relative_error(*scores)) < 1e-4


# LiteRT rounds every layer of these four to 8 bits and we round none, hence the wide limits.


def test_the_older_hand_network(both, signer):
    points, presence = both("hand_landmark_3d_256_integer_quant", signer[140:290, 230:380])
    assert relative_error(*points) < 0.05
    assert presence[0] == pytest.approx(presence[1], abs=0.05)


def test_the_older_palm_network(both, signer):
    scores, boxes = both("palm_detection_builtin_256_integer_quant", signer[60:360, 150:450])
    assert max(relative_error(*scores), relative_error(*boxes)) < 0.1


def test_corals_segmenter(both, signer):
    [(ours, theirs)] = both("deeplabv3_mnv2_dm05_pascal_quant", signer)
    assert ours.shape == (1, 513, 513) and ours.dtype == np.float32
    assert (theirs == 15).mean() > 0.1  # a person
    assert (ours == theirs).mean() > 0.99


def test_corals_classifier(both, signer):
    [(ours, theirs)] = both("mobilenet_v2_1.0_224_quant", signer[60:, 150:450])
    assert ours.argmax() == theirs.argmax()
    np.testing.assert_allclose(ours, theirs / 256, atol=0.1)


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.parent.name)
def test_ultralytics_exports(path):
    picture = np.load(path.with_name("found.npz"))["picture"][None, ..., ::-1]
    image = np.pad(picture, [(0, 0), (19, 20), (0, 0), (0, 0)], constant_values=114) / np.float32(
        255
    )
    is_nchw = read_subgraph(path).inputs[0].shape[1] == 3
    [[theirs]] = by_litert(path, image.transpose(0, 3, 1, 2) if is_nchw else image)
    model, metadata = converted(path), packed_metadata(path)
    assert ast.literal_eval(metadata["names"]) == {0: "cat", 1: "dog", 2: "sea lion"}
    assert_valid_in_half(model)
    [[ours]] = run(model, image)
    assert relative_error(run(model, image[:, ::-1])[0][0], ours) > 0.01, "it ignores the picture"
    if metadata["end2end"] == "True":  # rows of nearly equal scores may swap places
        ours = ours[np.abs(theirs[:, None] - ours).sum(axis=2).argmin(axis=1)].T
        theirs = theirs.T
    assert relative_error(ours[:4], theirs[:4]) < 1e-4
    np.testing.assert_allclose(ours[4:], theirs[4:], atol=1e-4)

    as_if_half(model)
    [[rounded]] = run(model, image)
    boxes = rounded[:, :4] if metadata["end2end"] == "True" else rounded[:4]
    assert (boxes != boxes.astype("f2")).mean() > 0.2, "its box arithmetic is not in FP32"
