"""A caller's picture, by its path or as an array, as a frame that the caller cannot change."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..capture.folders import is_picture
from ..capture.pictures import Pictures
from ..core.errors import ViewfinderError
from ..core.files import require_file, user_path
from ..core.frame import Frame, layout_of_image
from ..core.gpu_arrays import GpuArray, gpu_array
from ..core.passwords import redacted_mistake
from ..runtime.contract import Backend


def frame_of(image: Any, channels: str | None, backend: Backend) -> Frame:
    if isinstance(image, str | os.PathLike):
        return _read(user_path(image))
    if channels is None:
        raise ViewfinderError('An array needs its channels, as in pipeline(image, "bgr").')
    if isinstance(image, np.ndarray) or (array := gpu_array(image)) is None:
        frame = Frame.from_image(image, channels)
        return frame if backend.gpu else frame.packed()  # an upload makes its own copy
    if backend.gpu is None:
        raise ViewfinderError(
            "The image is on a GPU, and this pipeline runs on the CPU. Copy it to the host."
        )
    layout = layout_of_image(channels, array.dtype, array.shape)
    if not _has_packed_rows(array):
        raise ViewfinderError(
            f"The image has strides {array.strides}, so its rows are scattered. Make it contiguous."
        )
    with backend.push_context():
        return backend.gpu.copy_array(Frame((), layout, (array.shape[1], array.shape[0])), array)


def _read(path: Path) -> Frame:
    if not is_picture(path):
        raise ViewfinderError(
            f"{redacted_mistake(str(path))} does not end as a picture's name does. "
            "For a video, a camera, a stream or a folder, use pipeline.run."
        )
    with closing(Pictures(str(path), [require_file(path)])) as source:
        frame = source.read()
    assert frame
    return frame


def _has_packed_rows(array: GpuArray) -> bool:
    """Whether each row is one run of bytes. Rows may have gaps between them, as in a crop."""
    if array.strides is None:
        return True
    depth = array.shape[2] if len(array.shape) == 3 else 1
    pitch, *steps = array.strides
    return steps == [depth, 1][: len(steps)] and pitch >= array.shape[1] * depth
