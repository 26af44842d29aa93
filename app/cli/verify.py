"""`viewfinder verify`."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.files import some
from ..core.frame import Frame
from ..engines.tuning import fixed_layers, fixes_path
from ..measure.fix import fix
from ..measure.verify import Layer, Network, Verdict, Verifier
from ..pipeline.calibration_inputs import spread_frames
from ..pipeline.sources import open_named
from ..runtime.cpu.backend import HalfSimulator
from ..sinks.output import Output
from .console import progress_bar, say
from .options import choice_of, open_pipeline
from .outputs import Outputs
from .reports import publish, table

FORMAT = 1
MOST_FRAMES = 200  # which are all held in memory, with each network's input
_AROUND_A_FAULT = 6  # layers
_BETTER_SOURCE = "Pass a --source in which the model finds something."


class Outcome(NamedTuple):
    model: Model
    first: Verdict
    last: Verdict
    added: list[str]  # the layers moved to FP32 between those two verdicts


def verify(options: Namespace) -> bool:
    """Verify each model, and return whether any failed."""
    if options.frames > MOST_FRAMES:
        raise ViewfinderError(f"--frames is over the limit of {MOST_FRAMES}. Take fewer.")
    models = choice_of(options).models()
    with ExitStack() as stack:
        with progress_bar() as progress, closing(open_named(options.source, progress)) as source:
            outputs = stack.enter_context(Outputs(options, models, source.files))
            output = outputs.claim_json("--json", options.json)
            frames = spread_frames(source, options.frames, progress)
        return _verify(options, models, frames, output)


def _verify(
    options: Namespace, models: Sequence[Model], frames: list[Frame], output: Output | None
) -> bool:
    outcomes = list[Outcome]()
    with open_pipeline(options) as pipeline, progress_bar() as progress:
        pipeline.calibrate(models, progress)
    backend = pipeline.group.backend
    if is_simulated := backend.target.backend != "tensorrt":
        backend = HalfSimulator()
        say("With no engine to check, each tensor is rounded as the precision would round it.")
    for model in models:
        model = replace(model, settings=replace(model.settings, tiles=None))  # the same network
        with progress_bar() as progress:
            verifier = Verifier(model, frames, backend, progress)
            first = verifier.check(model, options.precision, options.layers)
            can_fix = options.fix and first.precision != "fp32"
            last, added = fix(model, verifier, first) if can_fix else (first, [])
        outcomes.append(Outcome(model, first, last, added))
    passed = all(outcome.last.passed for outcome in outcomes)
    report = {"format": FORMAT, "passed": passed, "backend": backend.target.backend}
    report |= {"simulated": is_simulated, "models": list(map(_as_json, outcomes))}
    blocks = [[*_lines(outcome, options), ""] for outcome in outcomes]
    publish([line for block in blocks for line in block][:-1], report, output)
    return not passed


def _in_full(model: Model) -> list[str]:
    return [layer for part in model.parts for layer in fixed_layers(part)]


def _as_json(outcome: Outcome) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        """Replace non-finite floats with "inf", since JSON has no infinity."""
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return "inf" if isinstance(value, float) and not math.isfinite(value) else value

    fault = outcome.first.first_fault()
    facts = {"model": outcome.model.name, "passed": outcome.last.passed}
    facts |= {"first_fault": fault and fault[1].name, "in_fp32": _in_full(outcome.model)}
    return {**facts, **plain(asdict(outcome.last))}


def _error(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2%}" if value < 10 else "over 1000%" if value < math.inf else "inf or NaN"


def _lines(outcome: Outcome, options: Namespace) -> Iterator[str]:
    model, first, last, added = outcome
    yield f"{model.name} in {first.precision.upper()} against the FP32 reference"
    yield from _summary(first)
    fault = first.first_fault()
    for network in first.networks:
        if network.layers and (options.layers or (fault and fault[0] is network)):
            yield from ("", *_layer_table(first, network, options.layers), "")
    if fault:
        yield f"The first layer to diverge is {fault[1].name!r}: {_cause(fault[1], first)}."
    if added:
        yield from (f"With {some(added)} in FP32:", *_summary(last))
    if not last.passed:
        yield f"FAILED. {_remedy(last, options.fix)}"
        return
    if unchecked := [network.title for network in last.networks if not network.outputs]:
        yield f"Passed in part: {some(unchecked)} got only its range checked. {_BETTER_SOURCE}"
    else:
        yield "Passed." if last.objects.objects else f"Passed. {_BETTER_SOURCE}"
    if in_full := _in_full(model):
        files = " and ".join(str(fixes_path(part)) for part in model.parts if fixed_layers(part))
        yield f"Every build keeps {some(in_full)} in FP32, until you delete {files}"


def _summary(verdict: Verdict) -> Iterator[str]:
    rows = [["Objects", str(verdict.objects)]]
    for network in verdict.networks:
        errors = ", ".join(f"{name} {_error(error)}" for name, error in network.outputs.items())
        said = "not run, since nothing was found for it"
        said = f"error of {errors}" if errors else said
        if network.layers:
            said += f"; largest value {max(layer.peak for layer in network.layers):,.0f}"
        rows.append([network.title if len(verdict.networks) > 1 else "Outputs", said])
    return (f"  {line}" for line in table(rows, "<<"))


def _layer_table(verdict: Verdict, network: Network, is_whole: bool) -> Iterator[str]:
    faults = list(map(verdict.is_at_fault, network.layers))
    start, stop = 0, len(faults)
    if not is_whole:
        place = faults.index(True)
        start, stop = max(place - _AROUND_A_FAULT, 0), place + _AROUND_A_FAULT + 1
    rows = [[f"Layer of {network.title}", "Largest value", "Error", ""]]
    for layer, is_at_fault in zip(network.layers[start:stop], faults[start:stop], strict=True):
        remark = "beyond FP16" if layer.overflows else "diverges" if is_at_fault else ""
        rows.append([layer.name, f"{layer.peak:,.2f}", _error(layer.error), remark])
    yield from (f"  {line}" for line in table(rows, "<>><"))
    if len(rows) <= len(faults):
        yield f"  --layers shows all {len(faults)}."


def _cause(layer: Layer, verdict: Verdict) -> str:
    if layer.is_nan:
        return "it gives NaN even in FP32"
    if layer.overflows:
        return "its values go beyond 65,504, the largest that FP16 holds"
    return f"its error is {_error(layer.error)}, and the limit {_error(verdict.tolerance.error)}"


def _remedy(verdict: Verdict, has_tried: bool) -> str:
    if (fault := verdict.first_fault()) and fault[1].is_nan:
        return "The model itself is at fault, or the range of pixels in its card."
    if verdict.precision == "fp32":
        return "FP32 should agree, so this is a fault of ours or of TensorRT. Please report it."
    if has_tried or not verdict.first_fault():
        better = "fp16" if verdict.precision == "int8" else "fp32"
        return f"No few layers are to blame, and nothing was changed. Use --precision {better}."
    return "Pass --fix to keep the layers at fault in FP32."
