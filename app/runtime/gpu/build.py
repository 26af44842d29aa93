"""From an ONNX graph to a TensorRT engine. This runs in the build process."""

from pathlib import Path
from typing import Any, NamedTuple

import onnx

from ...core.errors import ViewfinderError
from ...core.files import replacing
from ...core.progress import Progress
from ...graph.precision import full_precision_nodes, to_half
from ...graph.quantisation import allow_half_scales
from ..contract import Unavailable
from . import legacy, rtx, startup
from .library import ENGINE_FILE, IS_8_5, IS_RTX, LOGGER, QUICK, STRONGLY_TYPED, new_builder, trt


class Hardware(NamedTuple):
    """What a build must know of the GPU that it is for."""

    capability: tuple[int, int]
    free_bytes: int


def new_config(builder: Any, hardware: Hardware) -> Any:
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # FP32 is the reference, so it must be FP32
    # The default is all of the GPU's memory, part of which the desktop and other models hold.
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, hardware.free_bytes // 2)
    if not IS_8_5:
        # Streams of TensorRT's own would join a capture, where they can clash with the decoder.
        config.max_aux_streams = 0
        if QUICK:
            config.builder_optimization_level = 2
    if IS_RTX:
        rtx.configure(config, hardware.capability)
    elif not STRONGLY_TYPED:
        legacy.configure(config)
    return config


def _new_network(builder: Any) -> Any:
    if not STRONGLY_TYPED:
        return legacy.new_network(builder)
    return builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))


def parse(model: onnx.ModelProto, precision: str, hardware: Hardware) -> tuple[Any, Any, Any, Any]:
    """Parse a graph into a TensorRT network.

    Returns the builder, the network, the configuration, and the parser, which owns the weights.
    """
    try:
        builder = new_builder()
    except Unavailable as reason:
        startup.forget_builders()
        raise ViewfinderError(
            f"{reason}. Run `viewfinder doctor`, or use --backend onnxruntime."
        ) from None
    network, config = _new_network(builder), new_config(builder, hardware)
    if IS_RTX:
        rtx.adapt(model, precision, hardware.capability)
    if precision == "int8" and STRONGLY_TYPED:
        allow_half_scales(model)
    is_quantised = any(node.op_type == "QuantizeLinear" for node in model.graph.node)
    in_full = set() if STRONGLY_TYPED else full_precision_nodes(model)
    # TensorRT 8 takes only FP32 around Quantize and Dequantize nodes.
    if precision != "fp32" and (STRONGLY_TYPED or not is_quantised):
        to_half(model)
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model.SerializeToString()):
        problems = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise _failure("read the graph", problems)
    if precision != "fp32" and not STRONGLY_TYPED:
        legacy.allow_half(network, config, in_full, is_quantised)
    return builder, network, config, parser


def build(
    model: onnx.ModelProto,
    precision: str,
    hardware: Hardware,
    folder: Path,
    timings: Path,
    progress: Progress,
    max_batch: int = 1,
) -> None:
    """Build an engine, and write it to `folder`.

    `timings` is the cache of tactic timings that all builds share. With `max_batch`, the graph's
    batch axis is dynamic, and the engine takes up to that many frames.
    """
    builder, network, config, _parser = parse(model, precision, hardware)
    if max_batch > 1:
        _, *sides = network.get_input(0).shape
        profile, largest = builder.create_optimization_profile(), (max_batch, *sides)
        profile.set_shape("image", (1, *sides), largest, largest)
        config.add_optimization_profile(profile)
    known = timings.read_bytes() if timings.exists() else b""
    cache = config.create_timing_cache(known)
    if cache is None or not config.set_timing_cache(cache, False):  # damaged, or another GPU's
        cache = config.create_timing_cache(b"")
        config.set_timing_cache(cache, False)
    LOGGER.take_errors()
    if hasattr(trt, "IProgressMonitor"):
        config.progress_monitor = _monitor(progress)
    plan = builder.build_serialized_network(network, config)
    with replacing(timings) as scratch:  # after a failure too, so that the next try is quick
        cache = config.get_timing_cache()
        scratch.write_bytes(cache.serialize())
    if plan is None:
        raise _failure("build the engine", LOGGER.take_errors())
    (folder / ENGINE_FILE).write_bytes(plan)


def _failure(action: str, reason: str) -> ViewfinderError:
    return ViewfinderError(
        f"TensorRT could not {action}: {reason}. Free some GPU memory if it is short, "
        "try another --precision, or use --backend onnxruntime."
    )


def _monitor(progress: Progress) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        """Reports build progress. Phases nest, and the longest open one is the best measure."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self._steps: dict[str, int] = {}

        def phase_start(self, name: str, parent: str | None, steps: int) -> None:
            self._steps[name] = steps

        def phase_finish(self, name: str) -> None:
            self._steps.pop(name, None)

        def step_complete(self, name: str, step: int) -> bool:
            if 0 < self._steps.get(name, 0) == max(self._steps.values()):
                progress(name, (step + 1) / self._steps[name])
            return True

    return Monitor()
