"""A TensorRT engine, bound to tensors that never move."""

from pathlib import Path

from ...errors import ViewfinderError
from ..contract import Unloadable
from .library import ENGINE_FILE, LOGGER, trt
from .memory import DeviceTensor, Workspace


class GpuNetwork:
    def __init__(self, space: Workspace, folder: Path) -> None:
        self._stream = int(space.stream)
        self._runtime = trt.Runtime(LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine((folder / ENGINE_FILE).read_bytes())
        if self._engine is None:
            raise Unloadable(f"TensorRT could not load it ({LOGGER.take_errors()})")
        self._context = self._engine.create_execution_context()
        space.cleanup.callback(self._close)
        if self._context is None:
            raise self._failure()
        self.tensors: dict[str, DeviceTensor] = {}
        for index in range(self._engine.num_io_tensors):
            name = self._engine.get_tensor_name(index)
            self.tensors[name] = space.tensor(tuple(self._engine.get_tensor_shape(name)))
            self._context.set_tensor_address(name, self.tensors[name].address)
        self.run()  # TensorRT finishes setting up on its first run, which cannot be captured

    def run(self) -> None:
        if not self._context.execute_async_v3(self._stream):
            raise self._failure()

    def _failure(self) -> ViewfinderError:
        return ViewfinderError(
            f"TensorRT could not run the engine: {LOGGER.take_errors()}. "
            "If GPU memory is short, close other programs or choose a smaller size."
        )

    def _close(self) -> None:
        del self._context, self._engine, self._runtime  # in this order
