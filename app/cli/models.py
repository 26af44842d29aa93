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
from ..progress import Progress
from .console import progress_bar, say
from .options import backend_of, choice_of
from .outputs import Outputs

if TYPE_CHECKING:
    from ..importers.contract import Imported


def _is_present(model: Model) -> bool:
    return all(map(find, model.all_files))


def _networks(options: Namespace) -> list[Model]:
    return [part for model in choice_of(options).models() for part in model.parts]


def models(options: Namespace) -> None:
    print(f"{'NAME':<14}{'FILES':<13}SUMMARY")
    for name, path in catalogue().items():
        state = "on disk" if all(map(_is_present, Choice((name,)).models())) else "to download"
        print(f"{name:<14}{state:<13}{summary(path)}")


def fetch(options: Namespace) -> None:
    with progress_bar() as progress:
        fetched = [part.fetch(progress) for part in _networks(options)]
    for files in fetched:
        print("\n".join(printable(str(path)) for path in files.values()))


def build(options: Namespace) -> None:
    from ..pipeline.ensemble import Ensemble

    choice = choice_of(options)
    chosen, backend = choice.models(), backend_of(options)
    # Loading too proves that the build is usable, and replaces it if not.
    with progress_bar() as progress, Ensemble(backend, chosen, choice.precision, progress) as built:
        for blueprint in built.blueprints:
            say(f"{blueprint.model.name} is ready in {built.precision.upper()}.")
            for part in filter(None, (blueprint.detector, blueprint)):
                print(printable(str(part.network)))


def convert(options: Namespace) -> None:
    model, *others = choice_of(options).models()
    if others:
        raise ViewfinderError(f"{options.models[0]} has several models. Convert one at a time.")
    outputs, path = Outputs([model]), options.output
    outputs.claim("--output", path, (".onnx",))
    jobs = [(model, path)]
    if model.detector:
        jobs.append((model.detector, path.with_stem(f"{path.stem}-detector")))
        outputs.claim("--output", jobs[-1][1])
    with progress_bar() as progress:
        contents = [_as_onnx(part, options.precision, progress) for part, _ in jobs]
    for (_, path), content in zip(jobs, contents, strict=True):
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    outputs.say_which_were_written()


def _as_onnx(model: Model, precision: str | None, progress: Progress) -> bytes:
    from ..graph.precision import to_half

    files = model.fetch(progress)
    progress(f"Converting {model.name}", None)
    imported = importer(model.importer).convert(files.__getitem__, model.to_request())
    graph, description = imported.model, imported.description
    labels = read_labels(model.labels, description.class_count, description.labels)
    graph.metadata_props.add(key="labels", value="\n".join(labels))
    if precision == "fp16":
        to_half(graph)
    return bytes(graph.SerializeToString())


def inspect(options: Namespace) -> None:
    for index, model in enumerate(_networks(options)):
        # Weights that are at hand are checked, but none are downloaded just to be counted.
        reader, has_weights = importer(model.importer), _is_present(model)
        with progress_bar() as progress:
            read = reader.convert if has_weights else reader.outline
            imported = read(partial(model.file, progress=progress), model.to_request())
        facts = _facts(model, imported, _is_present(model))
        print("\n" * bool(index) + f"{'LAYER':<30}{'OUTPUT':<20}{'WEIGHTS':>12}")
        for name, _, shape, parameters, _ in imported.survey.layers:
            count = f"{parameters:,}" if parameters else ""
            print(f"{name:<30}{' x '.join(map(str, shape)):<20}{count:>12}".rstrip())
        print("", *(f"{name:<9}{printable(text)}" for name, text in facts.items()), sep="\n")


def _facts(model: Model, imported: "Imported", has_weights: bool) -> dict[str, str]:
    description, graph = imported.description, imported.model.graph
    labels = read_labels(model.labels, description.class_count, description.labels)
    letterbox = model.settings.letterbox
    letterbox = description.letterbox if letterbox is None else letterbox
    image, *outputs = (
        f"{value.name} {[side.dim_value for side in value.type.tensor_type.shape.dim]}"
        for value in (*graph.input, *graph.output)
    )
    fitted = "a rotated crop" if model.detector else "letterboxed" if letterbox else "stretched"
    black, white = description.shift, description.shift + 255 * description.scale
    classes = f"{len(labels)}: {', '.join(labels[:6])}{', ...' * (len(labels) > 6)}"
    total = sum(layer.parameters for layer in imported.survey.layers)
    return {
        "Model": f"{model.name} ({model.importer})",
        "Input": f"{image}, RGB from {black:.3g} to {white:.3g}, {fitted}",
        "Outputs": ", ".join(outputs),
        "Classes": classes if labels else "unknown: it takes a card to say what the outputs mean",
        "Weights": f"{total:,}, " + ("and the file fits" if has_weights else "not on disk"),
    }
