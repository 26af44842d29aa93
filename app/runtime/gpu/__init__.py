"""The fast back end: TensorRT, with operations in CUDA."""

from ctypes import CDLL, byref, c_int
from functools import cache

from ..contract import Backend, Unavailable

_DRIVER = "libcuda.so.1"


def driver_version() -> int:
    """The newest CUDA version that the driver supports, as 12080 for 12.8."""
    try:
        driver = CDLL(_DRIVER)
    except OSError:
        raise Unavailable("no NVIDIA driver is installed") from None
    version = c_int()
    driver.cuDriverGetVersion(byref(version))
    if version.value < 12000:
        raise Unavailable(f"the NVIDIA driver predates CUDA 12; {install_advice()}")
    return version.value


def install_advice() -> str:
    """How this machine gets GPU support, or why it cannot, as a clause."""
    from ... import bootstrap

    return bootstrap.advice(bootstrap.this_machine())


@cache
def open_gpu(index: int) -> Backend:
    driver_version()
    try:
        from .backend import GpuBackend

        return GpuBackend(index)
    except (ImportError, OSError, RuntimeError) as error:  # each can mean a missing library
        cause = str(error).partition("\n")[0].rstrip(".")
        raise Unavailable(f"GPU support did not load ({cause}); {install_advice()}") from None
