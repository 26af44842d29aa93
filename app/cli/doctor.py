"""`viewfinder doctor`. A check gives what it found, or raises a cause with its remedy."""

import os
import shutil
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ..core.errors import ViewfinderError, explain, naming
from ..core.files import cache_folder, cache_subfolder, printable
from ..core.passwords import scrubbed
from ..runtime.gpu import checks, open_gpu
from .console import say
from .doctor_report import report

_LEAST_FREE_GB = 1


class Check(NamedTuple):
    run: Callable[[], str]
    is_needed: bool = True  # or else only some sources, the window or the CPU back end need it


def doctor(options: Namespace) -> bool:
    """Run every check, and give whether a needed one failed."""
    has_failed, rows = False, []
    for name, (run, is_needed) in _CHECKS.items():
        try:
            verdict, text = "ok", run()
        except Exception as error:  # a broken driver may raise anything
            verdict, text = "FAIL" if is_needed else "lacks", explain(error)
            has_failed |= is_needed
        rows.append(f"{verdict:<6}{name:<11}{printable(scrubbed(text))}")
        if not options.report:
            print(rows[-1], flush=True)
    if options.report:
        print(report(rows))
    else:
        say("For a report to paste into a bug, run `viewfinder doctor --report`.")
    return has_failed


def _engine() -> str:
    from ..engines.self_test import self_test

    try:
        open_gpu(0)
    except ViewfinderError:
        raise ViewfinderError("None can be built until the rows above pass.") from None
    return self_test(gpu=0)


def _cpu() -> str:
    from ..engines.self_test import self_test

    return self_test(gpu=None)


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


def _opencv() -> str:
    from ..core.opencv import lost_windows

    if message := lost_windows():
        raise ViewfinderError(message)
    return f"{import_module('cv2').__version__}, which has replaced no build with windows"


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
    "Engine": Check(_engine),
    "CPU": Check(_cpu, is_needed=False),
    "EGL, GLES": Check(_drawing),
    "Window": Check(_window, is_needed=False),
    "Cameras": Check(_cameras, is_needed=False),
    "GStreamer": Check(_gstreamer, is_needed=False),
    "OpenCV": Check(_opencv, is_needed=False),
    "Cache": Check(_cache),
}
