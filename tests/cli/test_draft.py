"""`inspect --card`: a card is written only if it finds sane objects in real pictures."""

import numpy as np
import pytest
import tomli

from tests.support import data, markers, media, onnx_files
from viewfinder import Pipeline

DOG = "1", (22, 12, 42, 52)


@pytest.fixture
def draft(cli, tmp_path):
    """Gives the card's path, or else the message."""

    def run(model, source, *flags):
        if not isinstance(model, type(tmp_path)):
            model = onnx_files.save(model, tmp_path / 'my "best".onnx')
        card = tmp_path / "cards/a.toml"
        status, _, messages = cli("inspect", model, "--source", source, "--card", card, *flags)
        assert card.exists() == (status == 0)
        return card if status == 0 else messages

    return run


def finds(card, picture):
    with Pipeline(card, backend="onnxruntime") as pipeline:
        return [(one.label, tuple(map(round, one.box))) for one in pipeline(picture, "rgb")]


@pytest.mark.parametrize(
    ("made", "network"),
    [
        ({"layout": "yolov5", "image": "uint8[n,h,w,3]"}, {"layout": "yolov5"}),
        ({"unit": 64}, {"layout": "yolov8", "normalised": True}),
        ({"layout": "end2end"}, {"layout": "end2end", "classes": 3}),
    ],
)
def test_the_drafted_card_runs(draft, video, made, network):
    card = draft(onnx_files.markers(**made), video, "--set", "size=64", "--score", "0.6")
    written = tomli.loads(card.read_text())
    assert (
        written["network"] | network == written["network"] and written["settings"]["score"] == 0.6
    )
    assert finds(card, markers.picture(green=(40, 0, 80, 40))) == [("1", (40, 0, 80, 40))]


def planted():
    table, rows = np.zeros((1, 6, 84)), np.zeros((1, 84, 6))
    table[0, :, 7] = 32, 32, 20, 40, 0.1, 0.9
    rows[0, :3] = [22, 12, 42, 52, 0.9, 1], [23, 12, 43, 52, 0.8, 1], [2, 2, 12, 12, 0.7, 0]
    scores, boxes = (
        np.tile([0.99, 0.005, 0.005], (1, 30, 1)),
        np.tile([0.1, 0.1, 0.2, 0.2], (1, 30, 1)),
    )
    scores[0, 7], boxes[0, 7] = [0.05, 0.05, 0.9], np.divide(DOG[1], 64)
    return {
        "transposed": ({"y": table.transpose(0, 2, 1)}, [DOG]),
        "fractions": ({"y": table / np.c_[[64, 64, 64, 64, 1, 1]]}, [DOG]),
        "unsuppressed": ({"y": rows}, [DOG, ("0", (2, 2, 12, 12))]),
        "background first": ({"scores": scores, "boxes": boxes}, [DOG]),
        "background last": ({"scores": np.roll(scores, -1, axis=2), "boxes": boxes}, [DOG]),
    }


@pytest.mark.parametrize("name", planted())
def test_a_planted_answer_is_found(draft, video, name):
    outputs, expected = planted()[name]
    assert finds(draft(onnx_files.constant(outputs), video), markers.picture((64, 64))) == expected


def test_labels_that_name_a_background_are_enough(tmp_path):
    made = onnx_files.constant(planted()["background first"][0])
    network = 'layout = "boxes"\nrange = [0, 1]\nnormalised = true'
    card = onnx_files.card(
        tmp_path / "a.toml", made, 'labels = ["BACKGROUND", "cat", "dog"]', network
    )
    assert finds(card, markers.picture((64, 64))) == [("dog", DOG[1])]


def test_boxes_that_do_not_move_with_the_picture_get_no_card(draft, video):
    made = onnx_files.markers()
    [centres] = (tensor for tensor in made.graph.initializer if tensor.name == "centres")
    centres.raw_data = np.full(128, 20, np.float32).tobytes()
    assert "No card is written" in (message := draft(made, video)) and "--source" in message


def test_a_classifier_is_told_what_to_write(draft, video):
    assert 'task = "classify"' in draft(onnx_files.colours(), video)


def test_the_face_ssd_gets_its_range_and_its_background(draft, extra_data):
    clip = extra_data / "clips/sign-book.mkv"
    card = draft(extra_data / "models/version-RFB-320.onnx", clip)
    picture = next(picture for time, picture in media.read_video(clip) if time > 0.99)
    [(_, box)] = finds(card, picture)
    assert tomli.loads(card.read_text())["network"]["range"] == [-1, 1]
    np.testing.assert_allclose(box, (274, 97, 327, 173), atol=1)


def test_raw_offsets_are_refused_with_a_card_or_without(cli, draft, extra_data, tmp_path):
    path = extra_data / "models/version-RFB-320_without_postprocessing.tflite"
    assert "not offsets from anchors" in draft(path, extra_data / "clips/sign-book.mkv")
    network = 'network = { layout = "boxes", range = [-1, 1] }'
    (card := tmp_path / "a.toml").write_text(
        f'format = 1\nimporter = "tflite"\nfiles.weights = "{path}"\n{network}'
    )
    assert "offsets from anchors that the file does not hold" in cli("build", card)[2]


@pytest.mark.parametrize(
    ("name", "ends"), [("palm_detection_builtin_256_integer_quant", [-1, 1]), ("", [0, 1])]
)
@pytest.mark.slow
def test_a_palm_detector_gets_its_own_range(draft, extra_data, name, ends):
    path = (
        extra_data / f"models/{name}.tflite"
        if name
        else data.mediapipe_model("palm_detection/palm_detection_full")
    )
    written = tomli.loads(draft(path, extra_data / "clips/sign-want.mkv").read_text())
    assert (written["stage"], written["network"]["range"]) == ("blaze", ends)


def test_a_mediapipe_file_runs_by_its_path_or_gets_advice_that_works(cli, real_models, photos):
    with Pipeline(
        data.mediapipe_model("pose_landmark/pose_landmark_full"), backend="onnxruntime"
    ) as pipeline:
        assert [len(one.keypoints) for one in pipeline(photos[1], "bgr")] == [33]
    lite = data.mediapipe_model("hand_landmark/hand_landmark_lite")
    assert f"`-m hands --weights {lite}`" in cli("build", lite)[2]
    assert cli("build", "hands", "--weights", lite)[0] == 0
