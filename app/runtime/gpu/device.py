"""The CUDA driver: return codes, and the primary context that TensorRT shares."""

from functools import cache
from typing import Any

from cuda.bindings import driver as cu

from ...errors import ViewfinderError
from ..contract import Unavailable

_Attribute = cu.CUdevice_attribute


class CudaError(ViewfinderError):
    def __init__(self, code: Any) -> None:
        self.name = code.name
        remedy = (
            "Close other programs that use it, or choose a smaller model or size."
            if code == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY
            else "Check the driver with nvidia-smi, and start again."
        )
        super().__init__(f"The GPU reported {code.name}. {remedy}")


def check(returned: tuple[Any, ...]) -> Any:
    """The value that a driver call returned after its code, if any."""
    if returned[0]:
        raise CudaError(returned[0])
    return returned[-1]


class Device:
    """Lives as long as the process, since frames in its pinned memory may."""

    def __init__(self) -> None:
        check(cu.cuInit(0))
        handle = check(cu.cuDeviceGet(0))
        self._context = check(cu.cuDevicePrimaryCtxRetain(handle))
        self.name: str = check(cu.cuDeviceGetName(256, handle)).partition(b"\0")[0].decode()
        major, minor = (
            check(cu.cuDeviceGetAttribute(attribute, handle))
            for attribute in (
                _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                _Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.architecture = f"sm_{major}{minor}"

    def enter(self) -> None:
        """Every way into the back end calls this, because a context is current per thread."""
        check(cu.cuCtxSetCurrent(self._context))


@cache
def open_device() -> Device:
    try:
        return Device()
    except CudaError as error:
        raise Unavailable(f"CUDA did not start ({error.name}); check nvidia-smi") from None


def new_stream() -> Any:
    return check(cu.cuStreamCreate(cu.CUstream_flags.CU_STREAM_NON_BLOCKING))


def new_event() -> Any:
    return check(cu.cuEventCreate(cu.CUevent_flags.CU_EVENT_DEFAULT))


def seconds_between(start: Any, end: Any) -> float:
    return float(check(cu.cuEventElapsedTime(start, end))) / 1000
