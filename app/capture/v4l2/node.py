"""An open device node, and its requests as linux/videodev2.h has them for 64-bit kernels."""

import errno
import fcntl
import os
import struct
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import ViewfinderError

CAPTURE = 1  # as a capability and as a type of buffer
_WRITES, _READS = 1 << 30, 2 << 30
_TOUCH = 0x10000000
_REMEDIES = {
    errno.ENOENT: "Plug it in, or choose one from `viewfinder cameras`.",
    errno.ENODEV: "Plug it in again.",
    errno.EACCES: "Join the video group (sudo usermod -aG video $USER) and log in again.",
    errno.EPERM: "If this is a container, start it with --device {path}.",
    errno.EBUSY: "Close the program that is using it: `fuser -v {path}` names it.",
    errno.ENOSPC: "Its USB bus is full: use another port, or --pixel-format mjpeg.",
}


class Request(NamedTuple):
    number: int
    fields: str  # for `struct`
    direction: int = _READS | _WRITES


_QUERYCAP = Request(0, "16x32s32s8xI12x", _READS)  # card, bus and device_caps


class Identity(NamedTuple):
    """What a camera is known by when it comes back under another number."""

    name: str
    bus: str


def text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace").strip()


class Node:
    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)

    def ask(self, request: Request, *first: int | bytes) -> tuple[Any, ...]:
        """The request's fields as the driver leaves them. Those that are not given start as 0."""
        layout = struct.Struct(f"={request.fields}")
        question = layout.pack(*first, *layout.unpack(bytes(layout.size))[len(first) :])
        code = request.direction | layout.size << 16 | ord("V") << 8 | request.number
        return layout.unpack(fcntl.ioctl(self.descriptor, code, question))

    def listed(self, request: Request, *fields: int | bytes) -> Iterator[tuple[Any, ...]]:
        """The answers to a request whose first field is an index."""
        for index in count():
            try:
                yield self.ask(request, index, *fields)
            except OSError as error:
                if error.errno in (errno.EINVAL, errno.ENOTTY):
                    return
                raise

    def identity(self) -> Identity | None:
        """None unless it gives pictures. Many nodes give only metadata, or are codecs."""
        name, bus, abilities = self.ask(_QUERYCAP)
        is_camera = abilities & CAPTURE and not abilities & _TOUCH
        return Identity(text(name), text(bus)) if is_camera else None

    def __enter__(self) -> "Node":
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self.descriptor)


def cameras() -> dict[Path, Identity | None]:
    """In order of number. Those that may not be opened, and so may be cameras, have no identity."""
    found: dict[Path, Identity | None] = {}
    for path in sorted(Path("/dev").glob("video[0-9]*"), key=lambda p: (len(p.name), p.name)):
        try:
            with Node(path) as node:
                if identity := node.identity():
                    found[path] = identity
        except PermissionError:
            found[path] = None
        except OSError:
            pass  # it has just been unplugged
    return found


def failure(path: Path, error: OSError) -> ViewfinderError:
    remedy = _REMEDIES.get(error.errno or 0, "Check that it is a V4L2 camera.").format(path=path)
    return ViewfinderError(f"Cannot read the camera {path}: {error.strerror}. {remedy}")
