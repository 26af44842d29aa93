"""Getting a model's network from the cache, or from a build process that can be cancelled."""

import json
import logging
import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import filelock

from ..catalog.card import CARDS
from ..catalog.disk import writing_to_cache
from ..catalog.labels import class_ids
from ..catalog.model import Model
from ..core.child import Child, command_for_main
from ..core.errors import ViewfinderError
from ..core.files import cache_subfolder, some
from ..core.progress import Progress
from ..core.registry import plugin_layers
from ..graph.spec import ModelSpec
from ..runtime.contract import Backend, Target
from ..tasks import TASKS, task_of
from ..tasks.tiling import fits_one_batch
from .built import BuiltModel
from .cache import BuildConfig, Entry, Stale, check_records
from .tuning import fixed_layers, last_calibration


def build(
    model: Model, backend: Backend, precision: str, progress: Progress, refused: str = ""
) -> BuiltModel:
    """Get a model's networks from the cache, building any that are missing.

    `refused` is why the back end would not load a cached build, which forces new ones.
    """
    model.fetch(progress)
    detector = None
    if model.detector:
        detector = build(model.detector, backend, precision, progress, refused)
    batch = min(model.settings.count or 1, backend.max_crops) if detector else 1
    config = build_config_of(model, precision, batch)
    if model.settings.tiles and not TASKS[model.task or "detect"].tiles:
        raise _cannot_tile(model)
    if (model.settings.on or model.settings.tiles) and backend.max_batch > 1:
        # A frame's crops or tiles go as one batch. Few tiles share the engine of several sources.
        is_small = fits_one_batch(model.settings, backend.max_batch)
        batched = replace(config, max_batch=backend.max_batch * (1 if is_small else 2))
        try:
            return _built(model, *cached_build(model, batched, backend, progress, refused), batched)
        except ViewfinderError as error:
            what = f"{model.name}'s {'tiles' if model.settings.tiles else 'crops'}"
            logging.getLogger(__name__).info("%s go one by one. %s", what, error)
    built = _built(model, *cached_build(model, config, backend, progress, refused), config)
    if detector and detector.spec.points < built.task.detector_keypoints:
        raise ViewfinderError(f"The {detector.model.name} has too few keypoints. Check its file.")
    return replace(built, detector=detector)


def _built(model: Model, folder: Path, spec: ModelSpec, config: BuildConfig) -> BuiltModel:
    labels, classes = _checked_labels(model, spec)
    return BuiltModel(
        model=model,
        name=model.name,
        network=folder,
        spec=spec,
        settings=model.settings,
        labels=labels,
        classes=classes,
        plugin_stage=model.plugin_stage,
        max_batch=config.max_batch,
    )


def build_batched(
    single: BuiltModel, max_batch: int, backend: Backend, progress: Progress
) -> BuiltModel:
    """The same model, built for batches of up to `max_batch` frames."""
    folder, _ = cached_build(single.model, _batched_config(single, max_batch), backend, progress)
    batched = replace(single, network=folder, max_batch=max_batch)
    if batched.precisions != single.precisions:
        raise ViewfinderError("Its engine for batches is right only in FP32.")
    return batched


def has_batched(single: BuiltModel, max_batch: int, backend: Backend) -> bool:
    """Whether `build_batched` would find its engine in the cache."""
    return Entry(_batched_config(single, max_batch), backend.target).folder.exists()


def _batched_config(single: BuiltModel, max_batch: int) -> BuildConfig:
    [precision] = single.precisions
    return replace(build_config_of(single.model, precision), max_batch=max_batch)


def build_config_of(model: Model, precision: str, batch: int = 1) -> BuildConfig:
    plugins = {p.origin: p.digest for p in plugin_layers(model.importer).values()}
    config = BuildConfig(model.importer, model.fetch(), model.to_request(batch), precision)
    if precision != "fp32":
        in_full = fixed_layers(model) if model.in_full is None else model.in_full
        config = replace(config, in_full=in_full)
    if precision == "int8":
        if not (calibration := last_calibration(model)):
            raise ViewfinderError(
                f"{model.name} has not been calibrated for INT8. Pass --calibrate once, with a "
                "video or a folder like what it will see."
            )
        config = replace(config, int8_ranges=calibration.int8_ranges)
    return replace(config, plugins=plugins)


def cached_build(
    model: Model, config: BuildConfig, backend: Backend, progress: Progress, refused: str = ""
) -> tuple[Path, ModelSpec]:
    progress(f"Loading {model.name}", None)
    entry = Entry(config, backend.target)
    spec = None
    with suppress(Stale):
        spec = None if refused else entry.read()
    if spec is None:
        with writing_to_cache(), _locked(entry.lock, progress):
            try:
                if refused:
                    raise Stale(refused)
                spec = entry.read()  # another process may have built it meanwhile
            except Stale as reason:
                logging.getLogger(__name__).warning("Rebuilding %s: %s.", model.name, reason)
            spec = spec or _build_in_child(model, config, backend, entry, progress)
    return entry.folder, spec


def _checked_labels(model: Model, spec: ModelSpec) -> tuple[tuple[str, ...], frozenset[int] | None]:
    """The model's labels, and the ids of the setting `classes`."""
    if not model.plugin_stage:  # a plugin's may read anything
        _check_fit(model, spec)
    labels, wanted = model.labels_for(spec), model.settings.classes
    return labels, None if wanted is None else class_ids(wanted, labels, model.name)


def _check_fit(model: Model, spec: ModelSpec) -> None:
    if spec.kind == "raw":
        remedy = advice_for(model, spec)
        raise ViewfinderError(f"{model.name} does not say what its outputs mean. {remedy}")
    if model.task and TASKS[model.task].kind != spec.kind:
        raise ViewfinderError(
            f"{model.name} says itself what it is. Leave task, stage and [network] out of its card."
        )
    if model.settings.on and spec.kind != TASKS["classify"].kind:
        raise ViewfinderError(
            f"{model.name} is no classifier, so it cannot run on another's objects."
        )
    if model.settings.tiles and not task_of(model.task, spec).tiles:
        raise _cannot_tile(model)


def _cannot_tile(model: Model) -> ViewfinderError:
    return ViewfinderError(
        f"{model.name} cannot run on tiles, which are for detectors such as YOLO, SSD and DETR. "
        "Of several models, set it for one alone, as MODEL.tiles."
    )


def advice_for(model: Model, spec: ModelSpec) -> str:
    """How to make a raw network run."""
    if model.cards:
        return "Give its card a task, or its [network] a layout."
    if spec.resembles in ("classify", "semantic", "openpose"):
        key = "network.layout" if spec.resembles == "openpose" else "task"
        return (
            f'Its outputs suit a card with {key} = "{spec.resembles}". Write one, with the range '
            "of pixels that it was trained on: see docs/bring-your-own-model.md."
        )
    if spec.resembles:
        flags = shlex.join(["-m", spec.resembles, "--weights", model.reference])
        return (
            f"It is like the landmark network of {spec.resembles}: pass `{flags}`. If it has "
            f"other outputs, name them in a copy of {CARDS / spec.resembles}.toml."
        )
    command = shlex.join(["viewfinder", "inspect", model.reference, "--card", "my.toml"])
    return f"If it is a detector, `{command}` drafts a card to run in its place."


@contextmanager
def _locked(path: Path, progress: Progress) -> Iterator[None]:
    cache_subfolder(path.parent)
    lock = filelock.FileLock(path, timeout=0.1)
    while not lock.is_locked:
        try:
            lock.acquire()
        except filelock.Timeout:
            progress("Waiting for another build to finish", None)
    try:
        yield
    finally:
        lock.release()


def _build_in_child(
    model: Model, config: BuildConfig, backend: Backend, entry: Entry, progress: Progress
) -> ModelSpec:
    activity, fraction, spec = f"Reading {model.name}", None, None
    title = model.name if config.max_batch == 1 else f"{model.name} for batches"
    with entry.scratch() as scratch:
        gpu = backend.gpu and backend.gpu.index
        places = {"folder": scratch, "timings": entry.timings}
        job = json.dumps({"config": vars(config), **places, "gpu": gpu}, default=str)
        (job_file := scratch / "job.json").write_text(job)  # it may be too long for an argument
        with Child(command_for_main(f"{__package__}.worker", str(job_file))) as child:
            for line in child.lines():
                message = json.loads(line) if line else {}
                if "error" in message:
                    raise ViewfinderError(message["error"])
                if "wrong" in message:
                    raise ViewfinderError(
                        f"The engine of {model.name} gives wrong results even in FP32, so it is "
                        f"not used: {message['wrong']}. Use --backend onnxruntime, and please "
                        "report this with the output of `viewfinder doctor --report`."
                    )
                if "precision" in message:
                    activity = _building(title, message["precision"], backend.target, entry)
                if "spec" in message:
                    spec = ModelSpec.from_text(message["spec"])
                    _checked_labels(model, spec)  # a wrong label file should not cost a whole build
                    activity = _building(title, config.precision, backend.target, entry)
                fraction = message.get("fraction", fraction)
                progress(activity, fraction)
            if (status := child.wait()) or spec is None:
                cause = signal.strsignal(-status) if status < 0 else child.last_error_line()
                raise ViewfinderError(
                    f"The build of {model.name} stopped ({cause}). If memory is short, "
                    "close other programs or choose a smaller size."
                )
        job_file.unlink()
        entry.commit(scratch, spec)
    if config.max_batch == 1:
        _warn_of_fp32_fallbacks(model.name, entry.folder)
    return spec


def _warn_of_fp32_fallbacks(name: str, folder: Path) -> None:
    """Warn of the layers or networks that a new build's check had to keep in FP32."""
    for head, record in check_records(folder).items():
        if record.reason:
            what = f"keeps {some(record.in_full)} in FP32" if record.in_full else "runs in FP32"
            title = f"{name} {head}".strip()
            logging.getLogger(__name__).warning("%s %s, because %s.", title, what, record.reason)


def _building(name: str, precision: str, target: Target, entry: Entry) -> str:
    if target.backend != "tensorrt":
        return f"Optimising {name} for this CPU"
    wait = "" if entry.timings.exists() else " (the first takes minutes)"
    return f"Building the {precision.upper()} engine of {name}{wait}"
