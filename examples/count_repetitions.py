"""Counts squats, curls or push-ups, from the angle of a joint.

python examples/count_repetitions.py 0 knee
"""

import argparse
import math
import sys

import viewfinder

LIMBS = {"knee": ("hip", "knee", "ankle"), "elbow": ("shoulder", "elbow", "wrist")}
BENT, STRAIGHT = 100, 150  # degrees. The gap keeps a trembling limb from counting


def angle_of(joint: str, person: viewfinder.Object) -> float | None:
    """The joint's angle on the side of the body that is seen best, or None if neither is."""
    sides = (
        [person.keypoints[f"{side}_{part}"] for part in LIMBS[joint]] for side in ("left", "right")
    )
    points = max(sides, key=lambda side: min(score for _, _, score in side))
    if min(score for _, _, score in points) < 0.5:
        return None
    (x0, y0, _), (x, y, _), (x1, y1, _) = points
    turn = math.degrees(math.atan2(y0 - y, x0 - x) - math.atan2(y1 - y, x1 - x)) % 360
    return min(turn, 360 - turn)


def main(source: str, joint: str = "knee") -> None:
    count, is_bent = 0, False
    with viewfinder.Pipeline("pose") as pipeline:
        for result in pipeline.run(source):
            if not len(result) or (angle := angle_of(joint, result[0])) is None:
                continue
            if angle < BENT:
                is_bent = True
            elif angle > STRAIGHT and is_bent:
                count, is_bent = count + 1, False
                print(f"{count} at {result.time:.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source")
    parser.add_argument("joint", nargs="?", default="knee", choices=LIMBS, type=str.lower)
    try:
        main(**vars(parser.parse_args()))
    except viewfinder.ViewfinderError as error:
        sys.exit(str(error))
