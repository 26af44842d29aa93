"""Parsing the values of flags."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PRECISIONS = "fp32", "fp16", "int8"


class Folder(NamedTuple):
    """An output whose name ends in a slash."""

    path: Path


def at_least(least: int) -> Callable[[str], int]:
    def parse_count(text: str) -> int:
        if not (text.strip().isdecimal() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, {least} or more")
        return int(text)

    return parse_count


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be KEY=VALUE, such as size=416x416")
    return key.strip().lower(), value


def size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX]\s*([1-9]\d{0,4})\s*", text)):
        raise argparse.ArgumentTypeError(f"{text!r} must be width x height, such as 1280x720")
    return int(sides[1]), int(sides[2])


def rate(text: str) -> float:
    if not (re.fullmatch(r"\s*\d{1,4}(\.\d+)?\s*", text) and float(text) >= 0.1):
        raise argparse.ArgumentTypeError(f"{text!r} must be frames a second, such as 30 or 29.97")
    return float(text)


def seconds(text: str) -> float:
    if not (re.fullmatch(r"\s*\d{1,9}(\.\d+)?\s*", text) and float(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} must be seconds, such as 60")
    return float(text)


def place(text: str) -> tuple[str, list[str]]:
    name, equals, numbers = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} needs a name, as in door=0.1,0.6,0.9,0.6")
    return name, numbers.replace(",", " ").split()


def path(text: str) -> Path:
    # As `core.files.user_path`, whose imports would more than double those of `--help`.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def output(text: str) -> Path:
    if re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]*://", text):
        raise argparse.ArgumentTypeError(f"{text!r} is an address. Name a file on this machine")
    if not text or text.endswith("/"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in the name of a file")
    return Path("-") if text == "/dev/stdout" else path(text)


def folder(text: str) -> Path:
    if not text or "://" in text or text == "-":
        raise argparse.ArgumentTypeError(f"{text!r} must be a folder on this machine")
    return path(text)


def rtsp_address(text: str) -> str:
    if not re.fullmatch(r"(?i)rtsp://[^/\s]+/\S+", text := text.strip()):
        raise argparse.ArgumentTypeError("it must be an address such as rtsp://HOST:8554/door")
    return f"rtsp{text[4:]}"


def precisions(text: str) -> list[str]:
    named = [name.strip().lower() for name in text.split(",")]
    if not set(named) <= set(PRECISIONS):
        raise argparse.ArgumentTypeError(f"{text!r} must be among {', '.join(PRECISIONS)}")
    return list(dict.fromkeys(named))


def file_or_folder(text: str) -> Path | Folder:
    return Folder(path(text)) if text.endswith("/") and "://" not in text else output(text)


def names(text: str) -> list[str]:
    if not (named := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("it must name a class, as in face or person,car")
    return named
