"""The two back ends, each with its operations, and the choice between them."""

from functools import cache

from ..errors import ViewfinderError
from .contract import BACKENDS, Backend, Unavailable


@cache
def open_backend(name: str = "auto") -> Backend:
    """The process's one back end of that name. Only `auto` falls back, and it keeps the reason."""
    if name not in BACKENDS:
        raise ViewfinderError(f"There is no back end {name!r}. Use {', '.join(BACKENDS)}.")
    reason = ""
    if name != "onnxruntime":
        from .gpu import open_gpu

        try:
            return open_gpu()
        except Unavailable as error:
            if name == "tensorrt":
                raise ViewfinderError(
                    f"TensorRT cannot run: {error}. To use the CPU, pass --backend onnxruntime."
                ) from None
            reason = str(error)
    from .cpu.backend import CpuBackend

    return CpuBackend(reason)
