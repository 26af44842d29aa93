"""The stage of hands, poses and face meshes: a detector finds crops, and landmarks follow them.

The next crop comes from the last landmarks, so the detector is idle while all objects are tracked.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Bytes, Floats, Frame
from ...core.geometry import Size
from ...core.mask import Mask
from ...core.objects import Objects
from ...runtime.contract import Criteria, Seconds, Slot, Steps, Stream, add_seconds
from ..contract import Memory, Output
from ..runnable import Runnable
from .blaze import Blaze, as_mediapipe_samples
from .crops import Crop, as_complex
from .smoothing import Smoother

# MediaPipe's threshold. A higher `score` hides an unsure object, which is still followed.
_FOLLOWED_ABOVE = 0.5
_SAME_OBJECT = 0.5  # of two crops' overlap
_SAME_PLACE = 0.1  # of a crop's side, between the landmarks of two sightings
_BOX_MARGIN = 0.08  # around the landmarks, of their longer side
_OUTPUTS = "landmarks", "presence", "handedness"


@dataclass
class Track:
    crop: Crop
    smoother: Smoother
    landmarks: Floats | None = None  # of the last frame


class Sighting(NamedTuple):
    score: float
    landmarks: Floats  # x, y, depth, visibility and a world point, in the frame
    handedness: float
    mask: Mask | None


class Landmarks:
    names: ClassVar[tuple[str, ...]]
    bones: ClassVar[tuple[tuple[int, int], ...]]
    cutoffs: ClassVar[Floats]  # for the smoother
    search_interval: ClassVar[int] = 1  # frames between the detector's runs, while any is tracked
    suppresses = remembers = True

    def __init__(self, stream: Stream, model: Runnable) -> None:
        assert model.detector
        self.name, self.labels = model.name, model.labels
        self.criteria = model.criteria
        self.settings, self.detections = model.settings, 0  # how often the detector ran
        self._count = model.most_objects or 1
        self._side, self._batch = model.spec.size[0], model.spec.batch
        self._has_world = model.spec.has_world
        self._detector = Blaze(stream, model.detector)

        network = stream.network(model.network)
        edges_repeated = model.normalisation._replace(padding=None)
        self._warp = stream.warp(network.tensors["image"], edges_repeated)
        outputs = {name: network.tensors[name] for name in _OUTPUTS if name in network.tensors}
        self._download = stream.download(outputs)
        self._gather_masks = None
        if "mask" in network.tensors:
            crops = stream.regions(np.zeros((self._batch, 4), np.float32))
            self._gather_masks = stream.gather_masks(network.tensors["mask"], crops)
        to_host = Steps(filter(None, (self._download, self._gather_masks)))
        self._graph = stream.capture(
            {"preprocess": self._warp, "inference": network, "postprocess": to_host}
        )

    def first_crop(self, points: Sequence[complex]) -> Crop:
        """The crop for a new detection, whose `points` are two corners and then its keypoints."""
        raise NotImplementedError

    def follow(self, track: Track, landmarks: Floats, seconds: float) -> Floats:
        """Move the track's crop on for the next frame, and give the landmarks to report."""
        raise NotImplementedError

    def is_part_of(self, detection: Sequence[complex], landmarks: Floats) -> bool:
        """Whether a detection is only a duplicate of the tracked object with these landmarks."""
        return False

    def extras(self, sightings: Sequence[Sighting], landmarks: Floats) -> dict[str, NDArray[Any]]:
        world = {"world": landmarks[..., 4:]} if self._has_world else {}
        return {"depth": landmarks[..., 2], **world}

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._seconds: Seconds = {}
        self._work = self._launches(slots[0], criteria, memory)
        next(self._work, None)

    def collect(self) -> Output:
        for _ in self._work:
            pass
        return Output([self._found], [self._invalid], self._seconds, unlisted=self._unlisted)

    def _launches(self, slot: Slot, criteria: Criteria, memory: Memory) -> Iterator[None]:
        """One frame's work, pausing after each launch."""
        self._invalid, frame = 0, slot.image.frame
        self._unlisted: Floats | None = None
        wanted = 0 if criteria.classes == frozenset() else self._count
        tracks = _distinct(memory.get("tracks", ()), wanted)
        threshold = min(criteria.score, _FOLLOWED_ABOVE)
        # The same frame again, as after a slider has moved, is searched again.
        is_resting = 0 < frame.number - memory.get("searched", 0) < self.search_interval
        is_searching = len(tracks) < wanted and not (tracks and is_resting)
        if is_searching or criteria.redacted:
            self._detector.submit([slot], criteria._replace(score=threshold, track=False), {})
            yield
            points, scores, self._invalid, seconds = self._detector.collect_points()
            add_seconds(self._seconds, seconds)
            self.detections += 1
            if criteria.redacted:  # all of them, though only `count` are followed
                bounds = [self.first_crop(as_complex(own)).bounds for own in points]
                self._unlisted = np.array(bounds, np.float32).reshape(-1, 4)
            if is_searching:
                memory["searched"] = frame.number
                new = self._new_tracks(points[scores > threshold], tracks)
                tracks = _distinct([*tracks, *new], wanted)
        memory["tracks"], sightings = [], list[Sighting]()
        for start in range(0, len(tracks), self._batch):
            batch = tracks[start : start + self._batch]
            maps = (track.crop.to_frame(self._side) for track in batch)
            self._warp.set_params([slot] * len(batch), [*map(as_mediapipe_samples, maps)])
            self._graph.launch()
            yield
            add_seconds(self._seconds, self._graph.wait())
            began = time.perf_counter()
            for track, sighting in self._sightings(batch, frame, threshold):
                if not any(_coincide(sighting, other, track.crop) for other in sightings):
                    memory["tracks"].append(track)
                    sightings.append(sighting)
            self._seconds["postprocess"] += time.perf_counter() - began
        least = criteria.with_the_weak.score
        self._found = self._objects([s for s in sightings if s.score > least], frame.size)

    def _new_tracks(self, points: Floats, tracks: Sequence[Track]) -> list[Track]:
        tracked = [track.landmarks for track in tracks if track.landmarks is not None]
        crops = [
            self.first_crop(detection)
            for detection in map(as_complex, points)
            if not any(self.is_part_of(detection, landmarks) for landmarks in tracked)
        ]
        return [Track(crop, Smoother(self.cutoffs)) for crop in crops[: self._count]]

    def _sightings(
        self, batch: Sequence[Track], frame: Frame, threshold: float
    ) -> Iterator[tuple[Track, Sighting]]:
        outputs, grids = self._download.arrays, self._grids(len(batch))
        for slot, track in enumerate(batch):
            score, raw = outputs["presence"].item(slot), outputs["landmarks"][slot]
            if not math.isfinite(score + raw.sum()):
                self._invalid += 1
            elif score > threshold:
                crop, mask = track.crop, None
                if grids is not None:
                    mask = Mask(grids[slot], crop.to_frame(grids.shape[1]), frame.size)
                landmarks = self.follow(track, crop.placed(raw, self._side), frame.time)
                track.landmarks = landmarks[: len(self.names)]
                side = outputs["handedness"].item(slot) if "handedness" in outputs else math.nan
                yield track, Sighting(score, track.landmarks, side, mask)

    def _grids(self, count: int) -> Bytes | None:
        if self._gather_masks is None:
            return None
        grids, invalid = self._gather_masks.read(count)
        self._invalid += invalid
        return grids

    def _objects(self, sightings: list[Sighting], frame: Size) -> Objects:
        sightings.sort(key=lambda sighting: -sighting.score)
        shape = len(sightings), len(self.names), 7
        rows = [sighting.landmarks for sighting in sightings]
        landmarks = np.array(rows, np.float32).reshape(shape)
        low, high = landmarks[..., :2].min(axis=1), landmarks[..., :2].max(axis=1)
        margin = (high - low).max(axis=1, keepdims=True) * _BOX_MARGIN
        boxes = np.concatenate([low - margin, high + margin], axis=1)
        masks = tuple(sighting.mask for sighting in sightings if sighting.mask)
        return Objects(
            model=self.name,
            labels=self.labels,
            keypoint_names=self.names,
            bones=self.bones,
            boxes=np.minimum(np.maximum(boxes, 0), np.array(frame * 2, np.float32)),
            scores=np.array([sighting.score for sighting in sightings], np.float32),
            classes=np.zeros(len(sightings), np.int32),
            keypoints=landmarks.take([0, 1, 3], axis=2),
            masks=masks if self._gather_masks else None,
            extras=self.extras(sightings, landmarks),
        )


def _coincide(one: Sighting, other: Sighting, crop: Crop) -> bool:
    """Whether two sets of landmarks are of the same object, as even different crops may give."""
    distances = np.abs(one.landmarks[:, :2] - other.landmarks[:, :2])
    return bool(distances.sum() < _SAME_PLACE * crop.side * len(distances))


def _distinct(tracks: Sequence[Track], count: int) -> list[Track]:
    """The first `count` usable tracks that follow different objects."""
    kept: list[Track] = []
    for track in tracks:
        crop = track.crop
        if crop.is_usable and all(crop.overlap(other.crop) <= _SAME_OBJECT for other in kept):
            kept.append(track)
    return kept[:count]
