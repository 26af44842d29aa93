"""What only TensorRT 8 needs, whose builder takes a graph's types as no more than hints."""

from typing import Any

from .library import IS_8_5, QUICK, trt

_ARITHMETIC = "CONVOLUTION", "ACTIVATION", "ELEMENTWISE", "POOLING", "PARAMETRIC_RELU"


def new_network(builder: Any) -> Any:
    return builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH))


def configure(config: Any) -> None:
    # As is the default from 10 on: cuBLAS and cuDNN cost a gigabyte of GPU memory.
    libraries = trt.TacticSource.CUBLAS, trt.TacticSource.CUBLAS_LT, trt.TacticSource.CUDNN
    unwanted = sum(1 << int(source) for source in libraries)
    config.set_tactic_sources(config.get_tactic_sources() & ~unwanted)
    if QUICK and IS_8_5:  # which has no optimisation levels
        config.set_flag(trt.BuilderFlag.ENABLE_TACTIC_HEURISTIC)
        config.set_tactic_sources(0)


def allow_half(network: Any, config: Any, full_precision: set[str], is_quantised: bool) -> None:
    """Let the builder use FP16, and hold it to FP32 in the named layers."""
    config.set_flag(trt.BuilderFlag.FP16)
    if is_quantised:
        config.set_flag(trt.BuilderFlag.INT8)
        # Told to obey, 8.5 finds no format for an INT8 convolution whose result is a float.
        config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    else:
        config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
    for index in range(network.num_layers):
        layer = network.get_layer(index)
        if layer.get_output(0).dtype not in (trt.float32, trt.float16):
            continue  # it is arithmetic on shapes, or the like
        if layer.name in full_precision:
            if not layer.num_inputs or layer.get_input(0).dtype == trt.float32:
                layer.precision = trt.float32
            layer.set_output_type(0, trt.float32)
        elif QUICK and not is_quantised and layer.type.name in _ARITHMETIC:
            layer.precision = trt.float16  # so that no FP32 kernel is timed against it
