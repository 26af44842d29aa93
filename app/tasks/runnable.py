"""What a stage is made from: a network on disk, and how its maker and its user want it run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.geometry import Affine, Rect, Size, middle_of, sampling, tensor_to_frame
from ..core.settings import Settings
from ..graph.spec import ModelSpec
from ..runtime.contract import Criteria, Normalisation
from .placing import in_frame

_DARKNET_DIOU_EXPONENT = 0.6


@dataclass(frozen=True, kw_only=True)
class Runnable:
    name: str
    network: Path  # the folder of the build
    spec: ModelSpec
    settings: Settings
    labels: tuple[str, ...]
    classes: frozenset[int] | None  # the ids of the setting of that name
    plugin_stage: str = ""
    detector: "Runnable | None" = None  # the model that finds this one's crops
    max_batch: int = 1  # how many slots its engine takes

    def maps(self, frame: Size) -> tuple[Affine, Affine]:
        """Two maps from the network's input to a whole frame: for results, and for sampling."""
        own, letterbox = self.spec, self.letterbox
        if self._takes_the_middle:
            middle = middle_of(own.size, frame, own.crop, own.crops_stretched)
            return middle, middle
        to_frame = tensor_to_frame(own.size, frame, letterbox, own.rounded, own.centred)
        return to_frame, to_frame if letterbox else sampling(own.size, frame, own.alignment)

    def samplings(self, regions: Sequence[Rect]) -> list[Affine]:
        """For each region, the map from the network's input to where it samples the frame."""
        if self.letterbox or self._takes_the_middle or self.spec.alignment != "centres":
            return [in_frame(self.maps(region.size)[1], region) for region in regions]
        # The same, but quickly: a cascade's crops are many, and of sizes that no cache has seen.
        columns, rows = self.spec.size
        return [Affine(w / columns, 0, left, 0, h / rows, top) for left, top, w, h in regions]

    @property
    def _takes_the_middle(self) -> bool:
        return bool(self.spec.crop) and self.settings.letterbox is None and not self.settings.on

    @property
    def normalisation(self) -> Normalisation:
        own = self.spec
        overshoots = own.alignment != "centres" and not self.letterbox  # when it enlarges
        levels = Normalisation(own.scale, own.shift, None if overshoots else own.padding)
        return levels if self.letterbox else levels._replace(resize=own.resize)

    @property
    def letterbox(self) -> bool:
        chosen = self.settings.letterbox
        return self.spec.letterbox if chosen is None else chosen

    @property
    def most_objects(self) -> int | None:
        return self.settings.count or self.spec.count

    @property
    def criteria(self) -> Criteria:
        """The detection criteria: the model's settings, with the maker's file as the default."""
        settings, own = self.settings, self.spec
        exponents = {
            None: own.diou_exponent,
            "iou": None,
            "diou": own.diou_exponent or _DARKNET_DIOU_EXPONENT,
        }
        return Criteria(
            own.score if settings.score is None else settings.score,
            own.overlap if settings.overlap is None else settings.overlap,
            exponents[settings.nms],
            self.classes,
            by_class=own.by_class or settings.nms is not None,
            track=settings.track,
        )
