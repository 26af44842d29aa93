"""Hands, pose and faces on real video: against MediaPipe, and TensorRT against the CPU."""

import math
from functools import cache

import numpy as np
import pytest

from tests.support import data, media
from tests.support.landmarks import assert_agree, mediapipes, recorded, table
from viewfinder import Pipeline
from viewfinder.catalog.card import CARDS
from viewfinder.catalog.resolve import Choice

SIGNS = "sign-book", "sign-learn", "sign-please", "sign-want"
CASES = [("pose", ("demo",)), ("pose", SIGNS), ("hands", SIGNS), ("faces", SIGNS)]
CASES += [("faces-full-range", SIGNS), ("face-mesh", SIGNS)]

pytestmark = pytest.mark.usefixtures("real_models")


@cache
def results(backend, model, clip, **settings):
    path = data.demo_clip() if clip == "demo" else data.EXTRA / f"clips/{clip}.mkv"
    if not path.exists():
        pytest.skip("needs the optional test data: see docs/testing.md")
    with Pipeline(model, backend=backend.target.backend, **settings) as pipeline:
        return [result.objects[model] for result in pipeline.run(path)]


def tables(backend, model, clips, **settings):
    return [table(found) for clip in clips for found in results(backend, model, clip, **settings)]


@pytest.mark.parametrize(("model", "clips"), CASES)
@pytest.mark.slow
def test_landmarks_are_mediapipes(backend, model, clips):
    columns = 2 if "face" in model else 7
    theirs = [
        frame
        for clip in clips
        for frame in mediapipes(
            clip, model.replace("-", "_"), len(results(backend, model, clip)), columns
        )
    ]
    pairs = assert_agree(tables(backend, model, clips), theirs, at_least=100)
    if "face" not in model:
        errors = np.array([np.abs(pair.ours - pair.theirs) for pair in pairs])
        depth = np.median(errors[..., 2] / [[pair.diagonal] for pair in pairs])
        score, world = errors[..., 3].mean(), np.median(errors[..., 4:])
        print(f"depth {depth:.2%}, score {score:.3f}, world {world * 1000:.1f} mm")
        assert depth < 0.03 and score < 0.05
        assert world < (0.003 if model == "hands" else 0.02)


@pytest.mark.parametrize(("model", "clips"), CASES)
@pytest.mark.slow
def test_tensorrt_agrees_with_the_cpu(gpu, cpu, model, clips):
    assert_agree(tables(gpu, model, clips), tables(cpu, model, clips), at_least=100)


@pytest.mark.parametrize("clip", ["demo", "sign-book"])
@pytest.mark.slow
def test_the_mask_is_mediapipes(backend, clip):
    ours, theirs = results(backend, "pose", clip)[30].masks[0].pixels(), recorded(f"{clip}/mask")
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9


@pytest.mark.parametrize("clip", SIGNS[:2])
def test_the_selfie_is_mediapipes(backend, extra_data, clip):
    _, picture = media.read_video(extra_data / f"clips/{clip}.mkv")[30]
    with Pipeline("selfie", backend=backend.target.backend) as pipeline:
        [person] = pipeline(picture, "rgb")
    ours, theirs = person.mask.pixels(), recorded(f"{clip}/selfie")
    print(f"IoU {(share := (ours & theirs).sum() / (ours | theirs).sum()):.3f}")
    assert person.label == "person" and share > 0.97


@pytest.mark.slow
def test_the_older_palm_model_by_the_recipe_in_the_docs(extra_data, cpu, tmp_path):
    path = extra_data / "models/palm_detection_builtin_256_integer_quant.tflite"
    hands, _ = (CARDS / "hands.toml").read_text().split("[detector.files.weights]")
    recipe = (
        (data.ROOT / "docs/models.md").read_text().split("```toml\n[detector]")[1].split("```")[0]
    )
    (card := tmp_path / "hands.toml").write_text(
        f"{hands}[detector]{recipe}".replace(path.name, str(path))
    )
    with Pipeline(card, backend="onnxruntime") as pipeline:
        ours = sum(map(len, pipeline.run(extra_data / "clips/sign-want.mkv")))
    assert ours >= 0.9 * sum(map(len, results(cpu, "hands", "sign-want"))) > 30


@pytest.mark.slow
def test_a_hand_is_named_as_its_arm_is(backend):
    agreements = []
    for clip in SIGNS:
        for hands, [body] in zip(
            *(results(backend, m, clip) for m in ("hands", "pose")), strict=True
        ):
            for hand in hands:
                wrists = [body.keypoints[f"{side}_wrist"][:2] for side in ("left", "right")]
                to_left, to_right = (math.dist(w, hand.keypoints["wrist"][:2]) for w in wrists)
                agreements.append((hand.extras["handedness"] == "left") == (to_left < to_right))
    assert len(agreements) > 200 and np.mean(agreements) > 0.8


@pytest.mark.slow
def test_mirrored_swaps_the_hands(cpu):
    plain = results(cpu, "hands", "sign-want")
    mirrored = results(cpu, "hands", "sign-want", mirrored=True)
    sides = [
        np.concatenate([found.extras["handedness"] for found in run]) for run in (plain, mirrored)
    ]
    assert len(sides[0]) > 30 and (sides[0] != sides[1]).all()


def test_smoothing_steadies_and_can_be_turned_off(cpu):
    def shake(**settings):
        run = results(cpu, "pose", "sign-want", **settings)
        return np.abs(np.diff([found.keypoints[0, 23:25, :2] for found in run], 2, axis=0)).mean()

    assert shake() < 0.7 * shake(smooth=False)


@pytest.mark.slow
def test_the_default_shows_both_people_of_the_demo_and_no_false_pose(backend):
    settings = Choice().models()[0].settings
    run = results(backend, "pose", "demo", count=settings.count, score=settings.score)
    # A man is on a roof until frame 170. A woman walks below from frame 40, and is seen from 60.
    on_roof = np.array([(found.keypoints[:, 23, 1] < 450).sum() for found in run[:170]])
    below = np.array([len(found) for found in run[:170]]) - on_roof
    assert on_roof.max() == below.max() == 1 and not below[:40].any()
    assert (on_roof & below).sum() >= 100
    # With their arms out they are 400 pixels wide. False poses reach for the sun, and are wider.
    assert max(box[2] - box[0] for found in run for box in found.boxes) < 440


def test_a_spare_place_holds_no_second_pose_of_the_same_person(cpu, demo, monkeypatch):
    monkeypatch.setattr("viewfinder.tasks.mediapipe.pose.Pose.search_interval", 1)
    with Pipeline("pose", backend="onnxruntime", count=2) as pipeline:
        counts = [len(pipeline(photo, "rgb")) for _, photo in media.read_video(demo, count=20)]
    assert counts[8:] == [1] * 12


def test_a_spare_place_is_searched_for_in_every_fifth_frame(cpu, photos):
    with Pipeline("pose", backend="onnxruntime", count=2) as pipeline:
        counts = [len(pipeline(photos[0][:560, 350:950], "bgr")) for _ in range(11)]
        assert (counts, pipeline.group.stages[0].detections) == ([1] * 11, 3)


def test_tracking_carries_a_face_through_its_weak_frames(backend):
    plain = results(backend, "faces", "sign-book")
    tracked = results(backend, "faces", "sign-book", track=True)
    assert sum(not len(found) for found in plain) >= 10
    assert [list(found.tracks) for found in tracked] == [[1]] * len(plain)


@pytest.mark.parametrize("model", ["hands", "pose"])
@pytest.mark.slow
def test_tracking_carries_landmarks_through_their_weak_frames(cpu, model):
    scores = [found.scores.max() for found in results(cpu, model, "sign-want") if len(found)]
    threshold = float(np.median(scores))
    plain, tracked = (
        sum(len(found) > 0 for found in results(cpu, model, "sign-want", score=threshold, track=on))
        for on in (False, True)
    )
    assert plain == len(scores) // 2 < tracked


def test_an_unrelated_picture_of_the_same_size_needs_no_reset(demo):
    [(_, picture)] = media.read_video(demo, count=1)
    photos = picture[:560, 450:1350], picture[:560, :900]
    with Pipeline("pose", backend="onnxruntime") as pipeline:
        in_a_row = [pipeline(photo, "rgb").to_json()["objects"] for photo in photos]
        pipeline.reset()
        assert in_a_row[0] and in_a_row[1] == pipeline(photos[1], "rgb").to_json()["objects"] != []


def test_the_detector_rests_while_a_person_is_held(backend, demo):
    photos = [picture[:560, 350:950] for _, picture in media.read_video(demo, count=8)]
    with Pipeline("pose", backend=backend.target.backend) as pipeline:
        [stage] = pipeline.group.stages
        first = [pipeline(photo, "rgb") for photo in photos]
        assert ([len(result) for result in first], stage.detections) == ([1] * 8, 1)
        pipeline.reset()
        assert pipeline(photos[0], "rgb").to_json()["objects"] == first[0].to_json()["objects"]
        assert stage.detections == 2
        for _ in range(2):
            empty = pipeline(np.zeros_like(photos[0]), "rgb").objects["pose"]
            assert empty.keypoints.shape == (0, 33, 3) and empty.masks == ()
        assert stage.detections == 4


@pytest.mark.slow
def test_models_together_give_what_they_give_alone(backend, extra_data):
    with Pipeline("people", "faces", backend=backend.target.backend) as pipeline:
        together = list(pipeline.run(extra_data / "clips/sign-want.mkv"))
    for model in "pose", "hands", "faces":
        for result, alone in zip(together, results(backend, model, "sign-want"), strict=True):
            np.testing.assert_allclose(result.objects[model].keypoints, alone.keypoints, atol=1e-3)
