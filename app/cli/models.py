"""The commands that handle a model without running it."""

from argparse import Namespace

from ..catalog.model import Model
from ..catalog.resolve import Choice, catalogue, saved_presets, summary
from ..catalog.store import availability
from ..core.files import printable
from ..core.progress import Progress
from ..sinks.output import Output
from .console import progress_bar, say
from .options import choice_of, networks_of, only_model, open_pipeline
from .outputs import Outputs


def models(options: Namespace) -> None:
    width = max(map(len, catalogue() | saved_presets())) + 2
    print(f"{'NAME':<{width}}{'FILES':<13}SUMMARY")
    for name, path in catalogue().items():
        print(f"{name:<{width}}{_state(name):<13}{summary(path)}")
    for name, path in saved_presets().items():
        print(printable(f"{name:<{width}}{'saved':<13}{path}"))


def _state(name: str) -> str:
    state = availability(file for model in Choice((name,)).models() for file in model.all_files)
    return f"get {state}" if state.endswith("MB") else state


def fetch(options: Namespace) -> None:
    with progress_bar() as progress:
        fetched = [part.fetch(progress) for part in networks_of(options)]
    for files in fetched:
        print("\n".join(printable(str(path)) for path in files.values()))


def build(options: Namespace) -> None:
    chosen = choice_of(options).models()
    # Loading too proves that the build is usable, and replaces it if not.
    with open_pipeline(options) as pipeline, progress_bar() as progress:
        pipeline.load(chosen, progress)
        group = pipeline.group
        if options.batch:
            group.load_batched(progress)
            if group.max_batch == 1:
                say("Only one-stage detectors on a GPU take batches, so --batch adds nothing.")
        batches = f", also for batches of {group.max_batch}" if group.max_batch > 1 else ""
        for built in group.built_models:
            say(f"{built.model.name} is ready in {group.precision.upper()}{batches}.")
            for part in built.parts:
                print(printable(str(part.network)))


def convert(options: Namespace) -> None:
    model = only_model(options)
    with Outputs(options, [model]) as outputs:

        def claim(part: str) -> Output:
            path = options.output
            path = path.with_stem(f"{path.stem}-{part}") if part else path
            output = outputs.claim("--output", path, (".onnx",))
            assert output
            return output

        files = {"": claim("")}
        with progress_bar() as progress:
            if options.calibrate is not None:
                with open_pipeline(options) as pipeline:
                    pipeline.calibrate([model], progress)
            graphs = _as_onnx(model, options.precision, progress)
            if model.detector:
                graphs["detector"] = _as_onnx(model.detector, options.precision, progress)[""]
        files |= {part: claim(part) for part in graphs if part}
        for part, content in graphs.items():
            with files[part].whole() as scratch:
                scratch.write_bytes(content)


def _as_onnx(model: Model, precision: str | None, progress: Progress) -> dict[str, bytes]:
    """The model's serialised ONNX graphs: its heads by name, and its main graph under ""."""
    from ..engines.building import build_config_of
    from ..graph.precision import to_half
    from ..graph.quantisation import tune

    model.fetch(progress)
    progress(f"Converting {model.name}", None)
    imported = model.convert()
    labels = model.labels_for(imported.spec)
    imported.model.metadata_props.add(key="labels", value="\n".join(labels))
    graphs = {"": imported.model, **imported.heads}
    config = build_config_of(model, precision or "fp32")
    for graph in graphs.values():
        tune(graph, config.in_full, config.int8_ranges)
        if precision == "fp16":
            to_half(graph)
    return {name: bytes(graph.SerializeToString()) for name, graph in graphs.items()}
