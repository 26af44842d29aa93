"""One-shot detectors such as YOLO: warp, network and selection, as a single segment."""

import logging

from ..catalog.labels import class_ids
from ..geometry import tensor_to_frame
from ..objects import Objects
from ..runtime.contract import Criteria, Image, Normalisation, Seconds
from .contract import Blueprint, Memory

_DARKNET_DIOU_EXPONENT = 0.6


class Detector:
    def __init__(self, blueprint: Blueprint) -> None:
        self.name, lane, folder, description, self.labels, settings = blueprint
        exponents = {
            None: description.diou_exponent,
            "iou": None,
            "diou": description.diou_exponent or _DARKNET_DIOU_EXPONENT,
        }
        classes = class_ids(settings.classes, self.labels) if settings.classes is not None else None
        self.criteria = Criteria(settings.score, settings.overlap, exponents[settings.nms], classes)
        self.candidates = 0  # of the last frame, before suppression
        self._size = description.size
        self._letterbox = (
            description.letterbox if settings.letterbox is None else settings.letterbox
        )
        self._warned = False

        network = lane.network(folder)
        normalisation = Normalisation(description.scale, description.shift, description.padding)
        self._warp = lane.warp(network.tensors["image"], normalisation)
        self._select = lane.select(network.tensors["boxes"], network.tensors["scores"])
        self._segment = lane.segment(
            {"preprocess": self._warp, "inference": network, "postprocess": self._select}
        )

    def submit(self, image: Image, memory: Memory) -> None:
        to_frame = tensor_to_frame(self._size, image.frame.size, self._letterbox)
        self._warp.aim(image, to_frame)
        self._select.aim(self.criteria, to_frame, image.frame.size)
        self._segment.launch()

    def collect(self) -> tuple[Objects, Seconds]:
        seconds = self._segment.wait()
        boxes, scores, classes, self.candidates, invalid = self._select.read()
        if invalid and not self._warned:
            self._warned = True
            logging.getLogger(__name__).warning(
                "%s gave values that are not numbers, so objects may be missed. "
                "In FP16 that means an overflow: use --precision fp32.",
                self.name,
            )
        found = Objects(
            model=self.name, labels=self.labels, boxes=boxes, scores=scores, classes=classes
        )
        return found, seconds
