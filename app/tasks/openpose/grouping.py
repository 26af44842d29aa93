"""Grouping OpenPose's limbs into people."""

from dataclasses import dataclass, field

import numpy as np

from ...core.frame import Floats
from ...graph.spec import LIMBS, PARTS
from ...runtime.contract import MAX_PEAKS, Linked

# Shoulder to ear. All other limbs form a tree, and these only join a head to a body.
SPARE_LIMBS = (2, 16), (5, 17)
_ORDER = np.array(sorted(range(len(LIMBS)), key=lambda limb: LIMBS[limb] in SPARE_LIMBS))
_FIRST_PEAKS = np.array(LIMBS)[_ORDER] * MAX_PEAKS  # peaks are numbered through all parts
_LEAST_PARTS = 4


@dataclass(slots=True, eq=False)
class _Person:
    parts: int  # a bit for each
    peaks: list[int] = field(default_factory=list)
    strength: float = 0.0  # of all the limbs that joined them


def group(linked: Linked) -> tuple[Floats, Floats]:
    """Each person's peaks [n, parts, 3], with zeros for a missing part, and their scores [n]."""
    people = [person for person in _joined(linked) if len(person.peaks) >= _LEAST_PARTS]
    peaks = np.array([peak for person in people for peak in person.peaks], int)
    counts = np.array([len(person.peaks) for person in people], int)
    points = np.zeros((len(people), PARTS, 3), np.float32)
    owners = np.arange(len(people)).repeat(counts)
    points[owners, peaks // MAX_PEAKS] = linked.peaks.reshape(-1, 3)[peaks]
    totals = points[..., 2].sum(axis=1) + [person.strength for person in people]
    return points, np.minimum(totals / (2 * counts), 1, dtype=np.float32)


def _joined(linked: Linked) -> list[_Person]:
    """Merge peaks into people: a limb joins its two peaks' owners, unless they share a part."""
    partners = linked.partners[_ORDER]
    limbs, starts = np.nonzero(partners >= 0)
    firsts = _FIRST_PEAKS[limbs]
    pairs = (firsts[:, 0] + starts).tolist(), (firsts[:, 1] + partners[limbs, starts]).tolist()
    strengths = linked.strengths[_ORDER[limbs], starts].tolist()
    owners = dict[int, _Person]()
    for start, end, strength in zip(*pairs, strengths, strict=True):
        person = owners.get(start) or _Person(1 << start // MAX_PEAKS, [start])
        other = owners.get(end) or _Person(1 << end // MAX_PEAKS, [end])
        if not person.parts & other.parts:
            person.parts |= other.parts
            person.peaks += other.peaks
            person.strength += other.strength + strength
            owners[start] = person
            for peak in other.peaks:
                owners[peak] = person
    return list(dict.fromkeys(owners.values()))
