"""Trained models on the COCO sample, against their own runtimes with their makers' steps."""

import cv2
import numpy as np
import onnxruntime
import pytest

from tests.support.coco import box_precision
from tests.support.exports import export
from tests.support.matching import assert_agree, matched, rows
from viewfinder import Pipeline
from viewfinder.catalog.resolve import Choice
from viewfinder.core.frame import Frame
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.runtime.cpu.backend import HalfSimulator

FACE_SSD = """format = 1
importer = "onnx"
files.weights = "{}"
network = {{ layout = "boxes", range = [-1, 1], normalised = true }}
settings = {{ score = 0.7, overlap = 0.3 }}
"""


@pytest.fixture(scope="module")
def pictures(extra_data):
    return {path.stem: cv2.imread(str(path)) for path in sorted(extra_data.glob("coco/images/*"))}


def results(model, pictures, backend, **settings):
    with Pipeline(model, backend=backend.target.backend, **settings) as pipeline:
        return [pipeline(picture, "bgr") for picture in pictures.values()]


def suppressed(boxes, scores, picture, score, overlap):
    """Rows of the boxes that OpenCV keeps, whatever their class."""
    rectangles, best = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]), scores.max(axis=1)
    kept = list(cv2.dnn.NMSBoxes(rectangles.tolist(), best.tolist(), score, overlap))
    clipped = boxes.clip(0, picture.shape[1::-1] * 2)
    return np.c_[clipped, best, scores.argmax(axis=1)][kept].reshape(-1, 6)


def at_top_left(picture, side, padding):
    ratio, padded = side / max(picture.shape), np.full((side, side, 3), padding, np.uint8)
    height, width = (int(length * ratio) for length in picture.shape[:2])
    padded[:height, :width] = cv2.resize(picture, (width, height))
    return padded, ratio


def test_yolox_finds_the_dog(backend, extra_data):
    dog = {"dog": cv2.imread(str(extra_data / "pictures/dog.jpg"))}
    [result] = results(extra_data / "models/yolox_nano.onnx", dog, backend)
    np.testing.assert_allclose(
        rows(result)[0] / [2, 2, 2, 2, 0.01, 0.1], [66.5, 103.5, 163, 271.5, 85.5, 160], atol=0.5
    )


@pytest.mark.slow
def test_yolox(backend, extra_data, pictures):
    session = onnxruntime.InferenceSession(path := extra_data / "models/yolox_nano.onnx")
    cells = [(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)]
    (corners, strides), theirs = np.hsplit(np.array(cells), [2]), []
    for picture in pictures.values():
        padded, ratio = at_top_left(picture, 416, 114)
        [[raw]] = session.run(None, {"images": np.float32(padded.transpose(2, 0, 1)[None])})
        centres, halves = (raw[:, :2] + corners) * strides, np.exp(raw[:, 2:4]) * strides / 2
        boxes = np.hstack([centres - halves, centres + halves]) / ratio
        theirs.append(suppressed(boxes, raw[:, 4:5] * raw[:, 5:], picture, 0.25, 0.45))
    assert_agree([*map(rows, results(path, pictures, backend, score=0.25))], theirs, at_least=100)


@pytest.mark.slow
def test_yunet_against_opencvs_face_detector(backend, extra_data, pictures):
    path, theirs, distances = extra_data / "models/yunet_n_640_640.onnx", [], []
    detector = cv2.FaceDetectorYN.create(str(path), "", (640, 640), 0.6, 0.3)
    ours = results(path, pictures, backend)
    for picture, result in zip(pictures.values(), ours, strict=True):
        padded, ratio = at_top_left(picture, 640, 0)
        faces = np.reshape([] if (found := detector.detect(padded)[1]) is None else found, (-1, 15))
        boxes = (np.c_[faces[:, :2], faces[:, :2] + faces[:, 2:4]] / ratio).clip(0, result.size * 2)
        theirs.append(np.c_[boxes, faces[:, 14], np.zeros(len(faces))])
        if len(faces) and len(result):
            [objects] = result.objects.values()
            distances.append(np.abs(objects.keypoints[0, :, :2].ravel() - faces[0, 4:14] / ratio))
    assert_agree([*map(rows, ours)], theirs, at_least=20)
    assert np.median(distances) < 0.5


@pytest.mark.slow
def test_the_face_ssd(backend, extra_data, pictures, tmp_path):
    session, theirs = (
        onnxruntime.InferenceSession(path := extra_data / "models/version-RFB-320.onnx"),
        [],
    )
    for picture in pictures.values():
        image = (cv2.resize(picture[..., ::-1], (320, 240)) - np.float32(127)) / 128
        [scores], [boxes] = session.run(None, {"input": image.transpose(2, 0, 1)[None]})
        theirs.append(
            suppressed(boxes * (picture.shape[1::-1] * 2), scores[:, 1:], picture, 0.7, 0.3)
        )
    (card := tmp_path / "faces.toml").write_text(FACE_SSD.format(path))
    ours = [*map(rows, results(card, pictures, backend))]
    for share, count in matched(ours, theirs, 0.7), matched(theirs, ours, 0.7):
        print(f"{share:.2%} of {count} boxes have a twin")
        assert share >= 0.95 and count >= 10


@pytest.mark.slow
def test_detr_against_transformers(backend, pictures):
    path, recorded = export("detr-resnet-50")
    found = results(path, pictures, backend, size=(640, 480))
    ours, theirs = [*map(rows, found)], [recorded[name].copy() for name in pictures]
    for own, result in zip(theirs, found, strict=True):
        own[:, :4] = own[:, :4].clip(0, result.size * 2)
    for share, count in matched(ours, theirs, 0.5), matched(theirs, ours, 0.5):
        print(f"{share:.2%} of {count} boxes have a twin")
        assert share >= 0.95 and count >= 200


@pytest.mark.slow
def test_detr_is_as_accurate_in_fp16(backend, extra_data, pictures):
    """With no GPU, the CPU rounds to FP16."""
    half, precisions = backend if backend.gpu else HalfSimulator(), []
    settings = {"size": (640, 480), "score": 0.005}
    models = Choice((str(export("detr-resnet-50")[0]),), settings=settings).models()
    for precision in "fp32", "fp16":
        with ModelGroup(half, models, precision) as group:
            assert [(c.precision, c.in_full) for c in group.built_models[0].checks] == [
                (precision, [])
            ]
            frames = (Frame.from_image(picture, "bgr") for picture in pictures.values())
            found = [rows(group.process(one, StreamState())) - [0, 0, 0, 0, 0, 1] for one in frames]
        precisions.append(box_precision(extra_data / "coco/instances.json", pictures, found))
    print("AP in FP32 and FP16:", precisions)
    assert precisions[0] > 0.35 and abs(precisions[0] - precisions[1]) < 0.01


def assert_same_best_class(ours, theirs):
    """Where the maker's best leads by 0.1, since a resize's rounding moves a score by that much."""
    leads = [np.diff(np.sort(chances)[-2:]).item() for chances in theirs]
    same = np.array([one.classifications[0].class_id for one in ours]) == np.argmax(theirs, axis=1)
    print(f"the same best class in {same.sum()} of {len(same)}", np.round(leads, 2)[~same])
    assert same[np.greater(leads, 0.1)].all() and same.mean() >= 0.9


@pytest.mark.parametrize("name", ["resnet18", "resnet-50"])
@pytest.mark.slow
def test_resnets_against_pytorch(backend, pictures, name):
    path, recorded = export(name)
    assert_same_best_class(results(path, pictures, backend), [recorded[key] for key in pictures])


def corals(extra_data, folder, task, pattern, labels):
    [path], [names] = extra_data.glob(f"models/{pattern}"), extra_data.glob(f"labels/{labels}")
    head = f'format = 1\nimporter = "tflite"\ntask = "{task}"\n'
    (card := folder / "a.toml").write_text(f'{head}labels = "{names}"\nfiles.weights = "{path}"')
    return path, card


@pytest.mark.slow
def test_mobilenet_against_litert(backend, extra_data, pictures, tmp_path):
    path, card = corals(extra_data, tmp_path, "classify", "mobilenet_v2*", "imagenet*")
    images = (cv2.resize(picture[..., ::-1], (224, 224))[None] for picture in pictures.values())
    theirs = [raw_litert(path, image).ravel() / 256 for image in images]
    assert_same_best_class(results(card, pictures, backend), theirs)


@pytest.mark.slow
def test_deeplab_against_litert(backend, extra_data, pictures, tmp_path):
    path, card = corals(extra_data, tmp_path, "semantic", "deeplabv3*", "pascal*")
    shares, classes = [], set()
    for picture, result in zip(pictures.values(), results(card, pictures, backend), strict=True):
        [theirs] = raw_litert(path, cv2.resize(picture[..., ::-1], (513, 513))[None])
        theirs = cv2.resize(np.uint8(theirs), result.size, interpolation=cv2.INTER_NEAREST_EXACT)
        ours = sum(one.class_id * one.mask.pixels() for one in result)
        shares.append(np.mean(ours == theirs))
        classes |= {one.label for one in result}
    print(f"{np.mean(shares):.2%} of the pixels are the same")
    assert np.mean(shares) >= 0.98 and {"person", "cat"} <= classes and "background" not in classes


def raw_litert(path, image):
    from ai_edge_litert.interpreter import Interpreter

    (interpreter := Interpreter(str(path))).allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
