"""Noticing that our headless OpenCV has replaced a build with windows, as pip lets it."""

import logging
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

_WITH_WINDOWS = "opencv-python", "opencv-contrib-python"


def lost_windows() -> str:
    """A message with the remedy, if `cv2.imshow` has been lost to us. Else empty."""
    if not any(distributions(name="opencv-python-headless")):
        return ""
    for name in _WITH_WINDOWS:
        for package in distributions(name=name):
            # All builds write the same library, so the size that it recorded tells whose is there.
            libraries = [file for file in package.files or () if file.match("cv2/cv2*.so")]
            paths = [Path(file.locate()) for file in libraries]
            if [p.stat().st_size for p in paths if p.exists()] == [file.size for file in libraries]:
                return ""
            return (
                f"opencv-python-headless has replaced your {name}, so cv2.imshow fails. Mend it "
                f"with: pip install --force-reinstall --no-deps {name}=={package.version}"
            )
    return ""


@cache
def warn_of_lost_windows() -> None:
    if message := lost_windows():
        logging.getLogger(__name__).warning("%s", message)
