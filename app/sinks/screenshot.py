"""The last frame with its result, as a picture."""

from contextlib import closing
from pathlib import Path

from PIL import Image

from ..files import replacing
from ..pipeline.result import Result
from ..render.canvas import Canvas
from ..render.style import Look


class Screenshot:
    def __init__(self, path: Path, look: Look) -> None:
        self._path, self._canvas = path, Canvas(look)
        self._last: Result | None = None

    def __call__(self, result: Result) -> None:
        self._last = result

    def close(self) -> None:
        with closing(self._canvas):
            if self._last is not None:
                picture = Image.fromarray(self._canvas.paint(self._last)).convert("RGB")
                with replacing(self._path) as scratch:
                    picture.save(scratch, quality=92, compress_level=2)
