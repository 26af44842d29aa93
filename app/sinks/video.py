"""Annotated video in a file, drawn and encoded beside the pipeline."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import av

from ..core.daemon_executor import DaemonExecutor
from ..core.geometry import Size
from ..core.scene import Scene
from ..render.canvas import Canvas
from ..render.style import Style
from .background import Background
from .encoder import Encoder, Picture, even
from .output import DeferredFile, Output

_BACKLOG = 8
# Each frame is a fragment or a cluster, so a crash loses only the last. Closing makes a plain MP4.
_FRAGMENTS = {"movflags": "hybrid_fragmented+frag_every_frame"}
_MUXERS = {
    ".mp4": ("mp4", _FRAGMENTS),
    ".mkv": ("matroska", {"cluster_size_limit": "0"}),
    ".mov": ("mov", _FRAGMENTS),
}
VIDEO_SUFFIXES = tuple(_MUXERS)


class VideoWriter(Background[Picture]):
    """A sink that records. It draws, reads back and encodes, each on a thread of its own."""

    def __init__(self, output: Output, rate: float, style: Style | None = None) -> None:
        self._output, self._rate, self._canvas = output, rate, Canvas(style)
        self._size: Size | None = None
        # The encoder's thread would wait for its picture behind the drawing of a later one.
        self._reader = DaemonExecutor("readback")
        super().__init__(output, self._record, _BACKLOG)

    def __call__(self, scene: Scene) -> None:
        self.put(lambda: self._begin(scene), scene.frame.is_live)

    def close(self) -> None:
        with closing(self._canvas), self._reader:
            super().close()
        self.raise_for_losses(
            "frame", "The rest is saved. Use a faster disk, or lower the camera's size or rate."
        )

    def _begin(self, scene: Scene) -> Picture:
        self._size = self._size or even(scene.frame.shown_size)
        picture = Picture.begin(scene, self._size, self._canvas)
        return picture._replace(nv12=self._reader.submit(picture.nv12).result)

    def _record(self, pictures: Iterator[Picture]) -> None:
        if not (first := next(pictures, None)):
            return
        muxer, layout = _MUXERS[self._output.path.suffix.lower()]
        options = {"flush_packets": "1", **layout}
        # Given a name, PyAV would hold the GIL while it waits for the disk to open or close it.
        with closing(DeferredFile(self._output)) as file:
            with av.open(file, "w", muxer, container_options=options) as container:
                encoder, count = Encoder(container, first, self._rate), 0
                for picture in chain([first], pictures):
                    container.mux(packets := encoder.encode(picture))
                    if (count := count + len(packets)) > 1:  # the muxer is a frame behind
                        file.commit()
                container.mux(encoder.flush())
            file.commit()
