"""Sources that yield frames."""

import re
from pathlib import Path

from ..errors import ViewfinderError
from .camera import Camera
from .pictures import PICTURE_SUFFIXES, Pictures
from .source import Source
from .video import Video

_KINDS = "a camera number, a video, a picture or a folder of pictures"
_MODEL_SUFFIXES = ".cfg", ".weights", ".toml", ".tflite", ".onnx", ".pb", ".pth", ".pt", ".h5"


def open_source(name: str) -> Source:
    if re.match(r"(?i)[a-z][a-z0-9+.-]*://|gst:|csi:", name):  # not echoed: it may hold a password
        raise ViewfinderError(f"Network and GStreamer sources are not supported. Use {_KINDS}.")
    if re.fullmatch(r"[0-9]+", name):
        return Camera(Path(f"/dev/video{int(name)}"))
    path = Path(name).expanduser()
    if name.startswith("/dev/v") or path.is_char_device():
        return Camera(path)
    if name and path.is_dir():
        return Pictures.in_folder(path)
    if not path.is_file():
        raise ViewfinderError(f"There is no file named {name!r}. Use {_KINDS}, or demo.")
    if path.suffix.lower() in _MODEL_SUFFIXES:
        raise ViewfinderError(f"{name} is a model, not a source. Put -m before it.")
    return Pictures(name, [path]) if path.suffix.lower() in PICTURE_SUFFIXES else Video(path)
