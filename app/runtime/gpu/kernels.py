"""Compiling the .cu files of this folder with NVRTC, and launching their kernels."""

import ctypes
from functools import cache
from importlib.resources import files
from typing import Any

from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

from ...graph.description import LIMBS, PARTS
from ...settings import MAX_PROPOSALS
from ..contract import MAX_BLENDED, MAX_CANDIDATES, MAX_DETECTIONS, MAX_PEAKS, Unavailable
from .device import check, open_device

SOURCES = ("warp.cu", "select.cu", "blend.cu", "link.cu", "sift.cu", "align.cu", "pick.cu")
_HEADERS = "suppress.cuh", "regions.cuh"


def compile_kernels(source: str, architecture: str) -> bytes:
    """Machine code rather than PTX, which a driver older than NVRTC would refuse."""
    options = [
        f"--gpu-architecture={architecture}".encode(),
        f"-DMAX_BLENDED={MAX_BLENDED}".encode(),
        f"-DMAX_CANDIDATES={MAX_CANDIDATES}".encode(),
        f"-DMAX_DETECTIONS={MAX_DETECTIONS}".encode(),
        f"-DMAX_PEAKS={MAX_PEAKS}".encode(),
        f"-DMAX_PROPOSALS={MAX_PROPOSALS}".encode(),
        f"-DPARTS={PARTS}".encode(),
        f"-DLIMBS={len(LIMBS)}".encode(),
    ]
    text, *headers = (files(__package__).joinpath(f).read_bytes() for f in (source, *_HEADERS))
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


@cache
def load_module(source: str) -> Any:
    return check(cu.cuModuleLoadData(compile_kernels(source, open_device().architecture)))


def launch(source: str, name: str, stream: Any, blocks: int, threads: int, *arguments: int) -> None:
    """Every kernel is one-dimensional, and its arguments are addresses or 64-bit integers."""
    function = check(cu.cuModuleGetFunction(load_module(source), name.encode()))
    packed = arguments, (ctypes.c_uint64,) * len(arguments)
    check(cu.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, packed, 0))
