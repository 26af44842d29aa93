"""Networks on ONNX Runtime: optimised once in the build process, then loaded as they are."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ...errors import Cancelled, ViewfinderError
from ..contract import Unloadable

_GRAPH, _WEIGHTS = "network.onnx", "network.data"
_PROVIDERS = ["CPUExecutionProvider"]


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors come as exceptions
    return options


def build(model: bytes, folder: Path) -> None:
    """Optimising holds the GIL for seconds, so it must not happen in the window's process."""
    options = _options()
    options.optimized_model_filepath = str(folder / _GRAPH)
    key = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(key, _WEIGHTS)
    try:
        session = onnxruntime.InferenceSession(model, options, _PROVIDERS)
        # Some misfits between layers show only when they run.
        session.run(None, {v.name: np.zeros(v.shape, np.float32) for v in session.get_inputs()})
    except Exception as error:
        cause = str(error).partition("\n")[0][-300:]
        raise ViewfinderError(
            f"ONNX Runtime refused the model ({cause}). Export it again."
        ) from None


class CpuNetwork:
    def __init__(self, folder: Path, run_options: Any) -> None:
        options = _options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Between frames the cores belong to decoding and drawing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            session = onnxruntime.InferenceSession(str(folder / _GRAPH), options, _PROVIDERS)
        except Exception as error:  # its exceptions share no narrower base
            raise Unloadable(f"ONNX Runtime could not load it ({error})") from None
        self._session, self._run_options = session, run_options
        self._binding = binding = session.io_binding()
        self.tensors: dict[str, Any] = {}
        ends = (
            (session.get_inputs(), binding.bind_input),
            (session.get_outputs(), binding.bind_output),
        )
        for values, bind in ends:
            for value in values:
                self.tensors[value.name] = array = np.zeros(value.shape, np.float32)
                bind(value.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)

    def run(self) -> None:
        try:
            self._session.run_with_iobinding(self._binding, self._run_options)
        except RuntimeError:
            if self._run_options.terminate:
                raise Cancelled from None
            raise

    def close(self) -> None:
        del self._binding, self._session
