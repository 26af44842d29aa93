"""Hands, pose and faces on real video: against MediaPipe, and TensorRT against the CPU."""

import math
from functools import cache

import numpy as np
import pytest

from tests.support import data, media
from tests.support.landmarks import assert_agree, mediapipes, recorded, table
from viewfinder import Pipeline

SIGNS = "sign-book", "sign-learn", "sign-please", "sign-want"
CASES = [("pose", ("demo",)), ("pose", SIGNS), ("hands", SIGNS), ("faces", SIGNS)]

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
def test_landmarks_are_mediapipes(backend, model, clips):
    columns = 2 if model == "faces" else 7
    theirs = [
        frame
        for clip in clips
        for frame in mediapipes(clip, model, len(results(backend, model, clip)), columns)
    ]
    pairs = assert_agree(tables(backend, model, clips), theirs, at_least=100)
    if model != "faces":
        errors = np.array([np.abs(pair.ours - pair.theirs) for pair in pairs])
        depth = np.median(errors[..., 2] / [[pair.diagonal] for pair in pairs])
        score, world = errors[..., 3].mean(), np.median(errors[..., 4:])
        print(f"depth {depth:.2%}, score {score:.3f}, world {world * 1000:.1f} mm")
        assert depth < 0.03 and score < 0.05
        assert world < (0.003 if model == "hands" else 0.02)


@pytest.mark.parametrize(("model", "clips"), CASES)
def test_tensorrt_agrees_with_the_cpu(gpu, cpu, model, clips):
    assert_agree(tables(gpu, model, clips), tables(cpu, model, clips), at_least=100)


@pytest.mark.parametrize("clip", ["demo", "sign-book"])
def test_the_mask_is_mediapipes(backend, clip):
    ours, theirs = results(backend, "pose", clip)[30].masks[0].pixels(), recorded(f"{clip}/mask")
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9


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


def test_more_people_by_a_setting(backend):
    run = results(backend, "pose", "demo", count=2)
    # One stands on a roof, and the other walks below.
    hips = [sorted(found.keypoints[:, 23, 1]) for found in run if len(found.masks) == 2]
    assert sum(upper < 400 and lower > 600 for upper, lower in hips) > 60


def test_the_detector_rests_while_a_person_is_held(backend, demo):
    photos = [picture[:560, 350:950] for _, picture in media.read_video(demo, count=8)]
    with Pipeline("pose", backend=backend.target.backend) as pipeline:
        [stage] = pipeline._ensemble.stages
        first = [pipeline(photo, "rgb") for photo in photos]
        assert ([len(result) for result in first], stage.detections) == ([1] * 8, 1)
        pipeline.reset()
        assert pipeline(photos[0], "rgb").to_json()["objects"] == first[0].to_json()["objects"]
        assert stage.detections == 2
        for _ in range(2):
            empty = pipeline(np.zeros_like(photos[0]), "rgb").objects["pose"]
            assert empty.keypoints.shape == (0, 33, 3) and empty.masks == ()
        assert stage.detections == 3


def test_models_together_give_what_they_give_alone(backend, extra_data):
    with Pipeline("people", "faces", backend=backend.target.backend) as pipeline:
        together = list(pipeline.run(extra_data / "clips/sign-want.mkv"))
    for model in "pose", "hands", "faces":
        for result, alone in zip(together, results(backend, model, "sign-want"), strict=True):
            np.testing.assert_allclose(result.objects[model].keypoints, alone.keypoints, atol=1e-3)
