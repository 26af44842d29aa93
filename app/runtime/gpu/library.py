"""Whichever TensorRT is installed, and all that differs from 8.5 to 11 and TensorRT-RTX."""

import logging
import os
from collections import deque
from importlib import import_module
from importlib.util import find_spec
from typing import Any

IS_RTX = find_spec("tensorrt") is None and find_spec("tensorrt_rtx") is not None
trt: Any = import_module("tensorrt_rtx" if IS_RTX else "tensorrt")

ENGINE_FILE = "network.engine"
QUICK = os.environ.get("VIEWFINDER_QUICK_BUILD") == "1"  # time fewer kernels
VERSION = f"{'RTX ' * IS_RTX}{trt.__version__}{' (quick build)' * QUICK}"
_RELEASE = tuple(int(part) for part in trt.__version__.split(".")[:2])
# From 10 on, the graph's own types decide precision. Before, the builder is told layer by layer.
STRONGLY_TYPED = IS_RTX or _RELEASE >= (10, 0)
OLDEST_GPU = (7, 5) if IS_RTX or _RELEASE >= (10, 5) else (7, 0) if STRONGLY_TYPED else (5, 0)
# Errors that 8.5 logs of any timing cache from disk, though it uses it. They would hide real ones.
_HARMLESS = "myelinCache", "timing cache will not be used"
_ARITHMETIC = "CONVOLUTION", "ACTIVATION", "ELEMENTWISE", "POOLING", "PARAMETRIC_RELU"

if not IS_RTX and _RELEASE < (8, 5):
    raise ImportError(f"TensorRT {VERSION} is older than 8.5")


class Logger(trt.ILogger):  # type: ignore[misc]
    """TensorRT tells of failure by a None and a log line, so the last errors are kept."""

    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self._errors: deque[str] = deque(maxlen=5)

    def log(self, severity: Any, message: str) -> None:
        is_harmless = any(words in message for words in _HARMLESS)
        if int(severity) <= int(trt.ILogger.ERROR) and not is_harmless:
            self._errors.append(message.strip())
        elif int(severity) <= int(trt.ILogger.WARNING):
            logging.getLogger(__name__).debug(message)

    def take_errors(self) -> str:
        errors = "; ".join(self._errors)
        self._errors.clear()
        return errors or "it gave no reason"


LOGGER = Logger()  # TensorRT keeps the first logger that it is given, for the whole process


def new_network(builder: Any) -> Any:
    flags = trt.NetworkDefinitionCreationFlag
    return builder.create_network(
        1 << int(flags.STRONGLY_TYPED if STRONGLY_TYPED else flags.EXPLICIT_BATCH)
    )


def new_config(builder: Any) -> Any:
    config = builder.create_builder_config()
    if not IS_RTX:
        config.clear_flag(trt.BuilderFlag.TF32)  # FP32 is the reference, so it must be FP32
    if not STRONGLY_TYPED:
        # As is the default from 10 on: cuBLAS and cuDNN cost a gigabyte of GPU memory.
        libraries = trt.TacticSource.CUBLAS, trt.TacticSource.CUBLAS_LT, trt.TacticSource.CUDNN
        unwanted = sum(1 << int(source) for source in libraries)
        config.set_tactic_sources(config.get_tactic_sources() & ~unwanted)
    if QUICK and hasattr(config, "builder_optimization_level"):
        config.builder_optimization_level = 2
    elif QUICK:
        config.set_flag(trt.BuilderFlag.ENABLE_TACTIC_HEURISTIC)  # what that level replaced in 8.6
        config.set_tactic_sources(0)
    return config


def allow_half(network: Any, config: Any, full_precision: set[str], is_quantised: bool) -> None:
    """FP16 for a network that is not strongly typed, except in the named layers."""
    config.set_flag(trt.BuilderFlag.FP16)
    if is_quantised:
        config.set_flag(trt.BuilderFlag.INT8)
        # Told to obey, 8.5 finds no format for an INT8 convolution whose result is a float.
        config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    else:
        config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
    for index in range(network.num_layers):
        layer = network.get_layer(index)
        if layer.name in full_precision and layer.get_output(0).dtype == trt.float32:
            if not layer.num_inputs or layer.get_input(0).dtype == trt.float32:
                layer.precision = trt.float32
            layer.set_output_type(0, trt.float32)
        elif QUICK and not is_quantised and layer.type.name in _ARITHMETIC:
            layer.precision = trt.float16  # so that no FP32 kernel is timed against it
