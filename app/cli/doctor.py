"""`viewfinder doctor`. A check gives what it found, or raises a cause with its remedy."""

import os
import shutil
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from typing import NamedTuple

from ..errors import ViewfinderError, explain, naming
from ..files import cache_folder, cache_subfolder, printable
from ..runtime.gpu import checks

_LEAST_FREE_GB = 1


class Check(NamedTuple):
    run: Callable[[], str]
    is_needed: bool = True  # or else it serves only some sources, or the window


def doctor(options: Namespace) -> bool:
    """Whether a needed one failed."""
    has_failed = False
    for name, (run, is_needed) in _CHECKS.items():
        try:
            verdict, text = "ok", run()
        except Exception as error:  # whatever a broken driver raises is what this is for
            verdict, text = "FAIL" if is_needed else "lacks", explain(error)
            has_failed |= is_needed
        print(f"{verdict:<6}{name:<11}{printable(text)}", flush=True)
    return has_failed


def _drawing() -> str:
    from ..render.triangle import draw_triangle

    return draw_triangle()


def _window() -> str:
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ViewfinderError(
            "There is no display. Use a desktop or ssh -X, or run with --headless."
        )
    from ..ui.window import Window

    Window().close()
    return f"One opens on {os.environ.get('DISPLAY') or os.environ['WAYLAND_DISPLAY']}"


def _cameras() -> str:
    from ..capture import open_source
    from ..capture.v4l2.node import cameras

    if not (found := cameras()):
        raise ViewfinderError(
            "There is none. Plug one in, or in a container pass --device /dev/video0."
        )
    source = open_source(str(next(iter(found))))
    source.close()
    mode = source.mode and f" as {source.mode}"
    return f"{len(found)} found; {source.name} gave a frame{mode}"


def _gstreamer() -> str:
    from ..capture.gstreamer import LAUNCHER, GStreamer

    GStreamer("videotestsrc num-buffers=1", "gst:").close()
    said = subprocess.run([LAUNCHER, "--version"], capture_output=True, text=True).stdout
    return f"{said.partition(' version ')[2].split()[0]} gave a test picture"


def _cache() -> str:
    folder = cache_subfolder(cache_folder())
    with naming(folder), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(bytes(4096))
    if (free := shutil.disk_usage(folder).free / 1e9) < _LEAST_FREE_GB:
        raise ViewfinderError(
            f"{folder} has {free:.1f} GB free. Make room, or set VIEWFINDER_CACHE."
        )
    return f"{folder}, with {free:,.0f} GB free"


_CHECKS = {
    "Driver": Check(checks.driver),
    "TensorRT": Check(checks.tensorrt),
    "NVRTC": Check(checks.nvrtc),
    "EGL, GLES": Check(_drawing),
    "Window": Check(_window, is_needed=False),
    "Cameras": Check(_cameras, is_needed=False),
    "GStreamer": Check(_gstreamer, is_needed=False),
    "Cache": Check(_cache),
}
