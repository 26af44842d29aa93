"""Holding an engine to the FP32 reference: its objects, its outputs, and then each layer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..catalog.model import Model
from ..core.frame import Floats, Frame
from ..core.progress import Progress
from ..engines.building import build_config_of, cached_build
from ..engines.built import BuiltModel
from ..engines.cache import check_records
from ..engines.comparison import Agreement, agreement, relative_errors
from ..engines.engine_check import made_up_picture
from ..graph.precision import LARGEST_HALF
from ..graph.probes import EXPOSED, PEAK, SAMPLE
from ..pipeline.calibration_inputs import find, record_inputs
from ..pipeline.model_group import ModelGroup
from ..runtime.contract import Backend, Outputs
from ..runtime.cpu.backend import CpuBackend
from ..runtime.cpu.reference import batched


class Tolerance(NamedTuple):
    error: float  # of a tensor, relative to the reference
    strays: float  # missed and extra objects, as a share of all


TOLERANCES = {
    "fp32": Tolerance(0.002, 0.02),
    "fp16": Tolerance(0.05, 0.05),
    "int8": Tolerance(0.25, 0.15),
}


@dataclass(frozen=True)
class Layer:
    name: str
    peak: float  # in FP32
    overflows: bool  # it holds, in FP16, a value that FP16 cannot
    error: float | None = None
    is_nan: bool = False  # even in FP32


@dataclass(frozen=True)
class Network:
    part: str  # the model's name, or its detector's
    head: str
    outputs: dict[str, float]  # the error of each; none if the frames gave it nothing to run on
    layers: list[Layer]

    @property
    def title(self) -> str:
        return f"{self.part} {self.head}".strip()


@dataclass(frozen=True)
class Verdict:
    precision: str
    objects: Agreement
    networks: list[Network]

    @property
    def tolerance(self) -> Tolerance:
        return TOLERANCES[self.precision]

    def is_at_fault(self, layer: Layer) -> bool:
        return layer.overflows or (layer.error or 0) > self.tolerance.error

    def is_unsound(self, network: Network) -> bool:
        strays = max(network.outputs.values(), default=0) > self.tolerance.error
        return strays or any(layer.overflows for layer in network.layers)

    @property
    def passed(self) -> bool:
        objects = self.objects  # one may always differ, as where two overlap by just the limit
        agree = objects.missed + objects.extra <= max(self.tolerance.strays * objects.objects, 1)
        return agree and not any(map(self.is_unsound, self.networks))

    def first_fault(self) -> tuple[Network, Layer] | None:
        suspects = [*filter(self.is_unsound, self.networks)] or self.networks
        faults = ((n, layer) for n in suspects for layer in n.layers if self.is_at_fault(layer))
        return None if self.passed else next(faults, None)


class Verifier:
    def __init__(
        self, model: Model, frames: Sequence[Frame], backend: Backend, progress: Progress
    ) -> None:
        self._frames, self._backend, self._progress = frames, backend, progress
        self._recorded = record_inputs(model, frames, progress)

    def check(self, model: Model, precision: str | None, every_layer: bool = False) -> Verdict:
        """`model` is the one that this was made for, perhaps with other layers kept in FP32."""
        backend, progress = self._backend, self._progress
        with ModelGroup(backend, [model], precision, progress, diagnostic=True) as group:
            found, precision = find(group, self._frames, progress), group.precision
        objects = agreement(self._recorded.found, found, group.built_models[0].criteria.score)
        parts = group.built_models[0].parts

        def verdict(by_layer: bool) -> Verdict:
            networks = [n for part in parts for n in self._networks(part, precision, by_layer)]
            return Verdict(precision, objects, networks)

        # Looking at layers takes another build, so it waits until there is something to find.
        first = verdict(every_layer)
        return first if first.passed or every_layer else verdict(by_layer=True)

    def _networks(self, part: BuiltModel, precision: str, by_layer: bool) -> Iterator[Network]:
        model, cpu, progress = part.model, CpuBackend(), self._progress
        # The probed builds must keep in FP32 whatever the engine's own check has kept so.
        records = check_records(part.network)
        if all(record.precision == "fp32" for record in records.values()):
            precision = "fp32"
        config = build_config_of(model, precision, part.spec.batch)
        mended = [layer for record in records.values() for layer in record.in_full]
        config = replace(config, in_full=[*config.in_full, *mended])
        exact = replace(config, precision="fp32", int8_ranges={}, probes="all")
        reference, probed = cached_build(model, exact, cpu, progress)[0], None
        if by_layer:
            probed = cached_build(
                model, replace(config, probes="samples"), self._backend, progress
            )[0]
        for (name, head), rows in self._recorded.inputs.items():
            if name != model.name:
                continue
            progress(f"Comparing {name} {head}".strip(), None)
            batches = list(batched(rows, _rows_of(part, head)))
            right = list(cpu.run_built(reference / head, batches))
            outputs = self._errors(part.network / head, batches, right)
            samples = self._errors(probed / head, batches, right) if probed else {}
            if not head:  # the frames may be duller than what is to come
                right += cpu.run_built(reference, [made_up_picture(part.spec)])
            is_half = records[head].precision != "fp32"
            yield Network(name, head, outputs, _layers(right, samples, is_half))

    def _errors(
        self, folder: Path, batches: list[Floats], right: list[Outputs]
    ) -> dict[str, float]:
        return relative_errors(zip(right, self._backend.run_built(folder, batches), strict=True))


def _rows_of(part: BuiltModel, head: str) -> int:
    if rules := head and part.spec.conventions:
        return (rules.proposals if head == "boxes" else rules.detections).most
    return part.spec.batch


def _layers(runs: Sequence[Outputs], errors: dict[str, float], is_half: bool) -> list[Layer]:
    def peak(name: str) -> float:
        return max(run[name].item() if name in run else -math.inf for run in runs)

    def layer(name: str) -> Layer:
        overflows, sample = is_half and peak(EXPOSED + name) > LARGEST_HALF, SAMPLE + name
        is_nan = any(np.isnan(run.get(sample, 0)).any() for run in runs)
        return Layer(name, peak(PEAK + name), overflows, errors.get(sample), is_nan)

    probes = (name for run in runs[:1] for name in run if name.startswith(PEAK))
    return [layer(name.removeprefix(PEAK)) for name in probes]
