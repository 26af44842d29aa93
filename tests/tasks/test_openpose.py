from pathlib import Path

import numpy as np
import pytest

from tests.support.coco import average_precision
from viewfinder import Pipeline, ViewfinderError

_PAIRED = "eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"
COCO_ORDER = "nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right"))


@pytest.mark.parametrize("size", ["432x368", "425x361"])
@pytest.mark.slow
def test_it_is_as_accurate_as_its_makers_decoder(backend, openpose, extra_data, size):
    with Pipeline(openpose, backend=backend.target.backend, size=size) as pipeline:
        finds = [
            {
                "image_id": int(Path(result.source).stem),
                "category_id": 1,
                "score": person.score,
                "keypoints": [value for name in COCO_ORDER for value in person.keypoints[name]],
            }
            for result in pipeline.run(extra_data / "coco/images")
            for person in result
        ]
    print("AP", score := average_precision(extra_data / "coco/keypoints.json", finds, "keypoints"))
    assert score >= 0.27


def people_in(picture, model, backend="onnxruntime", **settings):
    with Pipeline(model, backend=backend, **settings) as pipeline:
        return list(pipeline(picture, "bgr"))


def apart(person, other):
    """The median distance of the joints that both have, in pixels."""
    ours, theirs = (np.array([*one.keypoints.values()]) for one in (person, other))
    return np.median(np.hypot(*(ours - theirs)[:, :2].T)[ours[:, 2] * theirs[:, 2] > 0])


@pytest.mark.parametrize("settings", [{"size": "650x370"}, {"size": 640, "letterbox": True}])
def test_joints_stay_in_place_at_any_size(openpose, photos, settings):
    [best] = people_in(photos[0], openpose, count=1)
    assert min(apart(best, other) for other in people_in(photos[0], openpose, **settings)) < 12
    seen = np.array([point for point in best.keypoints.values() if point != (0, 0, 0)])
    assert best.box == (*seen[:, :2].min(axis=0), *seen[:, :2].max(axis=0))
    assert best.label == "person" and 0.25 < best.score <= 1 and len(seen) > 10


def test_a_detectors_label_map_beside_it_is_left_alone(openpose, photos, tmp_path):
    (tmp_path / "label_map.pbtxt").write_text("item { id: 90 name: 'toothbrush' }")
    (tmp_path / "a.pb").symlink_to(openpose)
    assert people_in(photos[0], tmp_path / "a.pb")[0].label == "person"


def test_tracking_carries_a_person_through_a_weak_frame(openpose, photos):
    faint = photos[0] // 2 + 64
    [[weak], [strong]] = (people_in(photo, openpose, count=1) for photo in (faint, photos[0]))
    settings = {"count": 1, "score": (weak.score + strong.score) / 2, "track": True}
    with Pipeline(openpose, backend="onnxruntime", **settings) as pipeline:
        [[first], [second]] = (pipeline(photo, "bgr") for photo in (photos[0], faint))
    assert first.track == second.track == 1 and second.score < settings["score"]


def test_an_empty_picture_has_nobody(openpose):
    assert not people_in(np.zeros((90, 160, 3), np.uint8), openpose)


def test_the_card_says_which_file_to_bring(openpose, photos, empty_cache, monkeypatch):
    with pytest.raises(ViewfinderError, match=r"tf-pose-estimation project and save it as .*\.pb"):
        Pipeline("openpose", backend="onnxruntime")
    monkeypatch.setenv("VIEWFINDER_MODELS", str(openpose.parent))
    assert people_in(photos[0], "openpose")


def test_tensorrt_agrees_with_the_cpu(gpu, openpose, photos):
    for photo in photos:
        ours, theirs = (people_in(photo, openpose, name) for name in ("tensorrt", "onnxruntime"))
        for one, others in (ours, theirs), (theirs, ours):
            sure = [person for person in one if person.score > 0.35]
            assert sure and all(min(apart(person, o) for o in others) < 2 for person in sure)
