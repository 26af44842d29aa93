"""The command that shows what is in a model's file, and drafts its card."""

from argparse import Namespace
from contextlib import closing
from dataclasses import replace

from ..catalog.draft import OF_MASK_RCNN, TO_FILL_IN, Draft, card_text
from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.files import printable
from ..engines.building import advice_for
from ..importers.contract import Imported, LayerSummary, ModelSummary
from ..importers.faults import NeedsSize, Refused
from ..pipeline.calibration_inputs import spread_frames
from ..pipeline.sources import open_named
from ..sinks.output import Output
from ..tasks import task_of
from .console import progress_bar, say
from .options import networks_of
from .outputs import Outputs

_TRIAL_FRAMES = 8
_TRIAL_SIZE = 640, 640
_WIDEST_NAME = 72  # that the columns make room for


def inspect(options: Namespace) -> None:
    networks = networks_of(options)
    if options.card and networks[0].cards:
        raise ViewfinderError(
            f"--card writes a new card for a model's file, but {options.models[0]} has a card "
            "already."
        )
    with Outputs(options, networks) as outputs:
        card = outputs.claim("--card", options.card, (".toml",))
        for index, model in enumerate(networks):
            if index:
                print()
            _inspect(model, card, options.source)


def _inspect(model: Model, card: Output | None, source: str) -> None:
    def save(draft: Draft) -> None:
        if card:
            with card.whole() as scratch:
                scratch.write_text(card_text(model, draft, card.path.parent), "utf-8")

    is_mask_rcnn = model.task == "mask-rcnn"
    try:
        model, imported = _imported(model)
    except Refused as error:
        _show(error.summary, _of_file(model, error.summary))
        if model.importer != "tflite":  # whose tensors cannot be named
            save(TO_FILL_IN)
        raise
    except ViewfinderError:
        if is_mask_rcnn:  # whose anchors may be all that is wrong
            save(OF_MASK_RCNN)
        raise
    _show(imported.summary, _of_file(model, imported.summary) | _as_run(model, imported))
    if imported.spec.kind != "raw":
        save(OF_MASK_RCNN if is_mask_rcnn else Draft())
    elif card:
        save(_tested_draft(model, imported, source))
    elif not model.cards:
        print(f"\n{printable(advice_for(model, imported.spec))}")


def _tested_draft(model: Model, imported: Imported, source_name: str) -> Draft:
    from ..measure.drafting import draft_by_trial  # which loads ONNX Runtime

    if imported.spec.resembles:
        raise ViewfinderError(f"No card is drafted. {advice_for(model, imported.spec)}")
    with progress_bar() as progress:
        with closing(source := open_named(source_name, progress)):
            frames = spread_frames(source, _TRIAL_FRAMES, progress)
        if draft := draft_by_trial(model, frames, progress):
            return draft
    raise ViewfinderError(
        f"No card is written: no layout, range and order that is known gives sane objects from "
        f"{model.name} on {source.name}. Pass --source with pictures of what it is trained to "
        "find. Its outputs must be decoded boxes and scores, and not offsets from anchors."
    )


def _imported(model: Model) -> tuple[Model, Imported]:
    # Weights that are at hand are checked, but none are downloaded just to be counted.
    try:
        with progress_bar() as progress:
            return model, model.convert(progress, outline=not model.is_on_disk())
    except NeedsSize:
        say("It takes pictures of any size. This is 640x640, and --set size=WxH chooses another.")
        return _imported(replace(model, settings=replace(model.settings, size=_TRIAL_SIZE)))


def _show(summary: ModelSummary, facts: dict[str, str]) -> None:
    rows = [("LAYER", "OPERATOR", "OUTPUT", "WEIGHTS"), *map(_cells, summary.layers)]
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]
    for *texts, count in rows:
        print(*map(str.ljust, texts, widths), count.rjust(widths[-1]), sep="  ")
    print("", *(f"{name:<9}{printable(text)}" for name, text in facts.items() if text), sep="\n")


def _cells(layer: LayerSummary) -> tuple[str, str, str, str]:
    shape = "?" if layer.shape is None else " x ".join(map(str, layer.shape))
    return (
        printable(layer.name),
        printable(layer.operator),
        shape if layer.refusal is None else "UNSUPPORTED",
        f"{layer.parameters:,}" if layer.parameters else "",
    )


def _of_file(model: Model, summary: ModelSummary) -> dict[str, str]:
    return {
        "Model": f"{model.name} ({model.importer})",
        "Inputs": ", ".join(summary.inputs),
        "Outputs": ", ".join(summary.outputs),
        **summary.facts,
    }


def _as_run(model: Model, imported: Imported) -> dict[str, str]:
    spec, graph = imported.spec, imported.model.graph
    image, *outputs = (
        f"{value.name} {[side.dim_value for side in value.type.tensor_type.shape.dim]}"
        for value in (*graph.input, *graph.output)
    )
    total = sum(layer.parameters for layer in imported.summary.layers)
    weights = f"{total:,}, " + ("and the file fits" if model.is_on_disk() else "not on disk")
    if spec.kind == "raw":
        return {"Weights": weights, "Task": "not given"}
    labels = model.labels_for(spec)
    letterbox = model.settings.letterbox
    letterbox = spec.letterbox if letterbox is None else letterbox
    fitted = "a rotated crop" if model.detector else "letterboxed" if letterbox else "stretched"
    if spec.crop and model.settings.letterbox is None:
        fitted = f"the middle {spec.crop:.0%} of the shorter side"
    black, white = spec.shift, spec.shift + 255 * spec.scale
    engines_pixels = f"RGB from {black:.3g} to {white:.3g}"
    return {
        "Weights": weights,
        "Task": task_of(model.task, spec).name,
        "Pixels": f"{imported.summary.pixels or engines_pixels}, {fitted}",
        "Engine": f"takes {image} as {engines_pixels}; gives {', '.join(outputs)}",
        "Classes": f"{len(labels)}: {', '.join(labels[:6])}{', ...' if len(labels) > 6 else ''}",
    }
