"""The commands that handle a model without running it."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from ..catalog.labels import read_labels
from ..catalog.model import Model
from ..catalog.resolve import Choice, catalogue, summary
from ..catalog.store import find
from ..errors import ViewfinderError
from ..files import printable, replacing
from ..importers import importer
from .console import progress_bar, say
from .options import backend_of, choice_of
from .outputs import Outputs

if TYPE_CHECKING:
    from ..importers.contract import Imported


def _is_present(model: Model) -> bool:
    return all(map(find, model.files.values()))


def models(options: Namespace) -> None:
    print(f"{'NAME':<14}{'FILES':<13}SUMMARY")
    for name, path in catalogue().items():
        state = "on disk" if all(map(_is_present, Choice((name,)).models())) else "to download"
        print(f"{name:<14}{state:<13}{summary(path)}")


def fetch(options: Namespace) -> None:
    with progress_bar() as progress:
        fetched = [model.fetch(progress) for model in choice_of(options).models()]
    for files in fetched:
        print("\n".join(printable(str(path)) for path in files.values()))


def build(options: Namespace) -> None:
    from ..pipeline.ensemble import Ensemble

    choice = choice_of(options)
    chosen, backend = choice.models(), backend_of(options)
    # Loading too proves that the build is usable, and replaces it if not.
    with progress_bar() as progress, Ensemble(backend, chosen, choice.precision, progress) as built:
        for stage, folder in zip(built.stages, built.folders, strict=True):
            say(f"{stage.name} is ready in {built.precision.upper()}.")
            print(printable(str(folder)))


def convert(options: Namespace) -> None:
    from ..graph.precision import to_half

    model, *others = choice_of(options).models()
    if others:
        raise ViewfinderError(f"{options.models[0]} has several models. Convert one at a time.")
    Outputs([model]).claim("--output", options.output, (".onnx",))
    with progress_bar() as progress:
        files = model.fetch(progress)
        progress(f"Converting {model.name}", None)
        imported = importer(model.importer).convert(files.__getitem__, model.settings.size)
        graph, labels = imported.model, read_labels(model.labels, imported.description.class_count)
        graph.metadata_props.add(key="labels", value="\n".join(labels))
        if options.precision == "fp16":
            to_half(graph)
        with replacing(options.output) as scratch:
            scratch.write_bytes(graph.SerializeToString())
    say(f"Wrote {options.output}")


def inspect(options: Namespace) -> None:
    for model in choice_of(options).models():
        # Weights that are at hand are checked, but none are downloaded just to be counted.
        reader, has_weights = importer(model.importer), _is_present(model)
        with progress_bar() as progress:
            read = reader.convert if has_weights else reader.outline
            imported = read(partial(model.file, progress=progress), model.settings.size)
        facts = _facts(model, imported, has_weights)
        print(f"{'LAYER':<22}{'OUTPUT':<20}{'WEIGHTS':>12}")
        for name, shape, parameters in imported.layers:
            count = f"{parameters:,}" if parameters else ""
            print(f"{name:<22}{' x '.join(map(str, shape)):<20}{count:>12}".rstrip())
        print("", *(f"{name:<9}{printable(text)}" for name, text in facts.items()), sep="\n")


def _facts(model: Model, imported: "Imported", has_weights: bool) -> dict[str, str]:
    description, graph = imported.description, imported.model.graph
    labels = read_labels(model.labels, description.class_count)
    letterbox = model.settings.letterbox
    letterbox = description.letterbox if letterbox is None else letterbox
    image, *outputs = (
        f"{value.name} {[side.dim_value for side in value.type.tensor_type.shape.dim]}"
        for value in (*graph.input, *graph.output)
    )
    total = sum(layer.parameters for layer in imported.layers)
    return {
        "Model": f"{model.name} ({model.importer})",
        "Input": f"{image}, RGB, {'letterboxed' if letterbox else 'stretched'}",
        "Outputs": ", ".join(outputs),
        "Classes": f"{len(labels)}: {', '.join(labels[:6])}{', ...' * (len(labels) > 6)}",
        "Weights": f"{total:,}, " + ("and the file fits" if has_weights else "not on disk"),
    }
