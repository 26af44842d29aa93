"""The fast back end: TensorRT, with operations in CUDA."""

import ctypes
from functools import cache

from ..contract import Backend, Unavailable


@cache
def open_gpu() -> Backend:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise Unavailable("no NVIDIA driver is installed") from None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < 12000:
        raise Unavailable("the NVIDIA driver predates CUDA 12; install 525 or later, or JetPack 6")
    try:
        from .backend import GpuBackend

        return GpuBackend()
    except (ImportError, OSError, RuntimeError) as error:  # each can mean a missing library
        extra = f"cu{min(version.value // 1000, 13)}"
        cause = str(error).partition("\n")[0].rstrip(".")
        raise Unavailable(
            f"GPU support did not load ({cause}); in the checkout, run pip install '.[{extra}]'"
        ) from None
