"""Compiling the .cu files of this folder with NVRTC, and launching their kernels."""

import ctypes
import hashlib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

from ...core.files import cache_folder, replacing
from ...core.settings import MAX_PROPOSALS
from ...graph.spec import LIMBS, PARTS
from ..contract import (
    LEVELS_PER_LOGIT,
    MAX_BLENDED,
    MAX_CANDIDATES,
    MAX_DETECTIONS,
    MAX_PEAKS,
    Unavailable,
)
from . import driver_version
from .device import Device, check, current_device

SOURCES = tuple(sorted(f.name for f in files(__package__).iterdir() if f.name.endswith(".cu")))
_HEADERS = "suppress.cuh", "nms.cuh", "regions.cuh"
_CONSTANTS = {
    "LEVELS_PER_LOGIT": LEVELS_PER_LOGIT,
    "MAX_BLENDED": MAX_BLENDED,
    "MAX_CANDIDATES": MAX_CANDIDATES,
    "MAX_DETECTIONS": MAX_DETECTIONS,
    "MAX_PEAKS": MAX_PEAKS,
    "MAX_PROPOSALS": MAX_PROPOSALS,
    "PARTS": PARTS,
    "LIMBS": len(LIMBS),
}


def _texts(source: str) -> list[bytes]:
    return [files(__package__).joinpath(name).read_bytes() for name in (source, *_HEADERS)]


def compile_kernels(source: str, architecture: str) -> bytes:
    """Compile a .cu file to a cubin. A driver older than NVRTC would refuse PTX."""
    options = [f"-D{name}={value}".encode() for name, value in _CONSTANTS.items()]
    options.append(f"--gpu-architecture={architecture}".encode())
    text, *headers = _texts(source)
    names = [name.encode() for name in _HEADERS]
    _, program = nvrtc.nvrtcCreateProgram(text, source.encode(), len(names), headers, names)
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            problem = log.decode().strip("\0\n")
            raise Unavailable(f"NVRTC could not compile {source} for {architecture} ({problem})")
        cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def kept_kernels(source: str, architecture: str) -> bytes:
    """The cubin of a .cu file, cached on disk because compiling takes seconds.

    The cache file starts with a digest of the code and its source.
    """
    recipe = ascii((_texts(source), _CONSTANTS, driver_version())).encode()
    path = cache_folder() / "kernels" / f"{source}.{architecture}"
    with suppress(OSError):
        kept = path.read_bytes()
        if kept[:32] == hashlib.sha256(recipe + kept[32:]).digest():
            return kept[32:]
    code = compile_kernels(source, architecture)
    with suppress(OSError), replacing(path) as scratch:
        scratch.write_bytes(hashlib.sha256(recipe + code).digest() + code)
    return code


@cache
def load_module(source: str, device: Device) -> Any:
    return check(cu.cuModuleLoadData(kept_kernels(source, device.architecture)))


def launch(source: str, name: str, stream: Any, blocks: int, threads: int, *arguments: int) -> None:
    """Launch a kernel. Each is one-dimensional, and takes only addresses and 64-bit integers."""
    function = check(cu.cuModuleGetFunction(load_module(source, current_device()), name.encode()))
    packed = arguments, (ctypes.c_uint64,) * len(arguments)
    check(cu.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, packed, 0))
