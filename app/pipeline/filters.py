"""Plugins' filters, overlays and sinks. Whatever fails, what a filter might hide stays unseen."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from ..core.errors import ViewfinderError
from ..core.frame import Bytes, Frame
from ..core.registry import LOADED, Function, has_filters, working
from ..core.shapes import Overlay, Shape
from ..runtime.contract import Unavailable
from ..runtime.gpu import driver_version
from .result import Result


def check_filters() -> None:
    """Refuse a filter that cannot run here, before a blank video is recorded."""
    for plugin in LOADED:
        if any(on_gpu for _, on_gpu in plugin.filters):
            try:
                driver_version()
            except Unavailable as error:
                raise ViewfinderError(
                    f"The filter of the plugin {plugin.name} needs a GPU, and {error}. "
                    "Use a filter for the CPU."
                ) from None


def filtered(result: Result) -> Result:
    """The result as it is to be shown and recorded. The models have seen the original."""
    if has_filters():
        result = _repainted(result)
    shapes = list[Shape]()
    for plugin in working():
        with plugin.guarded():
            for draw in plugin.overlays:
                draw(Overlay(shapes), result)
    return replace(result, shapes=tuple(shapes)) if shapes else result


def _repainted(result: Result) -> Result:
    if not _must_be_blank(result):
        picture = result.image("rgb")
        for plugin in working():
            with plugin.guarded():
                for paint, on_gpu in plugin.filters:
                    _apply(paint, on_gpu, picture, result)
    if _must_be_blank(result):
        picture = np.zeros((*result.size[::-1], 3), np.uint8)
    frame, plain = result.frame, Frame.from_image(picture, "rgb")
    pixels = {name: getattr(plain, name) for name in ("planes", "layout", "stored_size", "colour")}
    aspect = 1 / frame.pixel_aspect if frame.rotation % 180 else frame.pixel_aspect
    frame = replace(
        frame.without_pixels(), **pixels, rotation=0, flipped=False, pixel_aspect=aspect
    )
    return replace(result, frame=frame)


def _must_be_blank(result: Result) -> bool:
    """Unless a model runs, and runs properly, a filter cannot know what to hide."""
    has_failed = any(p.has_failed and (p.filters or p.stages) for p in LOADED)
    return has_failed or not result.objects


def _apply(paint: Function, on_gpu: bool, picture: Bytes, result: Result) -> None:
    if on_gpu:
        from ..runtime.gpu.lending import on_device
    with on_device(picture) if on_gpu else nullcontext(picture) as lent:
        returned = paint(lent, result)
        if returned is None or returned is lent:
            return
        if on_gpu or np.shape(returned) != picture.shape:  # as when it forgot to work in place
            raise ViewfinderError("its filter must change the picture in place")
        picture[...] = returned


class PluginSinks:
    def __call__(self, result: Result) -> None:
        for plugin in working():
            with plugin.guarded():
                for take in plugin.sinks:
                    take(result)

    def close(self) -> None:
        """Even a plugin that has failed gets to close its files."""
        for plugin in LOADED:
            for close in plugin.closers:
                with plugin.guarded():
                    close()
