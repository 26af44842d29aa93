"""What a stage must know of a network besides its graph."""

import json
from dataclasses import asdict, dataclass

from ..core.geometry import Size
from .conventions import Conventions

CLASS_MAP = "classes"  # the name of a semantic segmenter's output
MAX_KEYPOINTS = 64  # of a detector
# The first is OpenCV's. Pillow's average all the pixels under a cell as they shrink a picture.
RESIZES = "bilinear", "pillow-bilinear", "pillow-bicubic"

# OpenPose's maps are one for each part and the background, and then x and y for each limb.
PARTS = 18
HEAT_MAPS = PARTS + 1
LIMBS = (
    *((1, 8), (8, 9), (9, 10), (1, 11), (11, 12), (12, 13), (1, 2), (2, 3), (3, 4), (2, 16)),
    *((1, 5), (5, 6), (6, 7), (5, 17), (1, 0), (0, 14), (0, 15), (14, 16), (15, 17)),
)
OPENPOSE_MAPS = HEAT_MAPS + 2 * len(LIMBS)


@dataclass(frozen=True)
class ModelSpec:
    """What a network takes and gives, and how its maker runs it.

    The input is `image` [batch, 3, height, width], and positions are in its pixels.

    The outputs of each kind:
    - boxes: `boxes` [1, n, 4] as left, top, right and bottom, and `scores` [1, n, classes].
    - segments: those two, with `extras` [1, n, k] that weigh `prototypes` [1, k, h, w] into a
      mask's logits.
    - keypoints: those two, with `extras` [1, n, 3 * points] as x, y and a score of each.
    - oriented: those two, with `extras` [1, n, 5] as centre, sides and angle. A box is its bounds.
    - classes: `scores` [1, classes].
    - semantic: each pixel's best class as `classes` [1, 1, h, w], and likewise the `margin` by
      which it beats the next, in logits.
    - blaze: `boxes` and `scores` for one class, with each box followed by its keypoints' x and y.
    - landmarks: `landmarks` [batch, points, 7] as x, y, depth, visibility and a world point,
      `presence` [batch, 1, 1], and perhaps `handedness` likewise and `mask` [batch, 1, h, w].
    - openpose: `maps` [1, 57, h, w].
    - mask-rcnn: `pyramid` [cells, channels], level by level, and for each anchor `scores` [n, 1]
      and `deltas` [n, 1, 4]. Its heads take `crops` [n, side, side, channels]. The `boxes` head
      gives `scores` [n, classes] and `deltas` [n, classes, 4], and the `masks` head `masks`
      [n, classes, 28, 28]. Deltas shift a centre by parts of its box's sides, and scale those sides
      by their exponentials.
    - raw: the file's own, which no stage can read.
    """

    kind: str
    size: Size
    scale: float  # the input is RGB in 0..255, times `scale`, plus `shift`
    shift: float
    batch: int = 1
    letterbox: bool = False
    centred: bool = True  # whether a letterbox has bars on both sides, or only right and below
    rounded: bool = False  # whether a letterbox's sides are rounded, rather than truncated
    alignment: str = "centres"  # of the maker's stretching: see `geometry.sampling`
    resize: str = RESIZES[0]
    padding: float = 0.0  # the grey of a letterbox's bars, in 0..255
    crop: float = 0.0  # if not 0, the input is the frame's middle: this much of its shorter side
    crops_stretched: bool = False  # whether it is that much of both sides instead
    class_count: int = 0
    has_catch_all: bool = False  # whether the last class stands for all that have no label
    labels: str = ""  # a label file's text, if the model's file holds one
    resembles: str = ""  # of a raw network: the task or the built-in card that its outputs suggest
    has_world: bool = True  # whether landmarks have world points
    points: int = 0
    point_names: tuple[str, ...] = ()
    # The maker's thresholds and NMS:
    score: float = 0.25
    overlap: float = 0.45
    diou_exponent: float | None = None  # None for plain IoU
    by_class: bool = True
    count: int | None = None  # the most objects that are kept
    conventions: Conventions | None = None  # of a Mask R-CNN

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "ModelSpec":
        fields = json.loads(text)
        if conventions := fields.get("conventions"):
            fields["conventions"] = Conventions.from_json(conventions)
        fields |= {key: tuple(fields.get(key, ())) for key in ("size", "point_names")}
        return cls(**fields)
