"""`viewfinder eval`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.files import counted, some
from ..measure.annotations import Row, picture_paths, read_annotations
from ..measure.average_precision import KINDS, average_precisions
from ..measure.finds import categories_by_class, find_all
from ..pipeline.pipeline import Pipeline
from ..sinks.output import STANDARD_OUTPUT
from ..tasks import TASKS
from .console import progress_bar
from .options import choice_of, only_model, open_pipeline
from .outputs import Outputs
from .reports import publish, table, write_json

FORMAT = 1
_LEAST_SCORE = 0.005
_TITLES = {"bbox": "Boxes", "segm": "Masks", "keypoints": "Keypoints"}
_COLUMNS = {"ap": "AP", "ap50": "AP50", "ap75": "AP75", "ap_small": "Small"}
_COLUMNS |= {"ap_medium": "Medium", "ap_large": "Large", "ar": "AR"}


def eval(options: Namespace) -> None:
    model = _for_evaluation(only_model(options), options)
    dataset = read_annotations(options.annotations)
    paths = picture_paths(dataset["images"], options.images)
    if options.results == options.json == STANDARD_OUTPUT:
        raise ViewfinderError("--results and --json cannot both be -. Name a file for one.")

    def measure(pipeline: Pipeline) -> tuple[dict[str, Any], list[Row]]:
        with pipeline, progress_bar() as progress:
            pipeline.load([model], progress)
            [stage] = pipeline.group.stages
            if pipeline.group.built_models[0].task is TASKS["classify"]:
                raise ViewfinderError(
                    f"{model.name} is a classifier, for which COCO has no measure. "
                    "`viewfinder verify` compares it with the CPU."
                )
            paired, wanted = categories_by_class(stage.labels, dataset), stage.criteria.classes
            paired = {c: category for c, category in paired.items() if not wanted or c in wanted}
            detections = find_all(pipeline, dataset, paths, paired, progress)
            progress("Scoring", None)
            ids = {category["id"] for category in paired.values()}
            report = {
                "format": FORMAT,
                "model": model.name,
                "backend": pipeline.backend,
                "precision": pipeline.precision,
                "score": stage.criteria.score,
                "pictures": len(paths),
                "objects": len(detections),
                "left_out": [c["name"] for c in dataset["categories"] if c["id"] not in ids],
            }
            return report | dict(average_precisions(dataset, detections, ids)), detections

    with Outputs(options, [model], [options.annotations, *paths]) as outputs:
        results = outputs.claim_json("--results", options.results)
        summary = outputs.claim_json("--json", options.json)
        report, detections = measure(pipeline := open_pipeline(options))
        if report["precision"] == "int8":  # show what it costs in accuracy against FP32
            full = measure(Pipeline.from_config(pipeline.config.in_precision("fp32")))[0]
            report["fp32"] = {kind: full[kind] for kind in KINDS if kind in full}
        write_json(detections, results)
        publish(_lines(report), report, summary, results)


def _for_evaluation(model: Model, options: Namespace) -> Model:
    """The model as it is evaluated: no tracking, and by default a low score threshold.

    AP counts weak detections too, which a detector's everyday threshold would hide.
    """
    is_chosen = any(key.endswith("score") for key in choice_of(options).settings)
    keeps_weak = TASKS[model.task or "detect"].keeps_weak
    score = _LEAST_SCORE if keeps_weak and not is_chosen else model.settings.score
    return replace(model, settings=replace(model.settings, score=score, track=False))


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _lines(report: dict[str, Any]) -> Iterator[str]:
    kinds = [kind for kind in KINDS if kind in report]
    by_class = [report[kind]["classes"] for kind in kinds]
    rows = [["Class", *(f"{_TITLES[kind]} {name}" for kind in kinds for name in ("AP", "AP50"))]]
    for name in sorted(by_class[0]):
        figures = (classes.get(name, {}).get(key) for classes in by_class for key in ("ap", "ap50"))
        rows.append([name, *map(_figure, figures)])
    if len(by_class[0]) > 1:
        yield from (*table(rows, "<" + ">>" * len(kinds)), "")
    pictures, objects = counted(report["pictures"], "picture"), counted(report["objects"], "object")
    subject = f"{report['model']} in {report['precision'].upper()}"
    yield f"{subject}, on {pictures}: {objects} above a score of {report['score']:g}"
    if left_out := report["left_out"]:
        yield f"Left out, since the model does not report them: {some(left_out)}"
    rows = [["", *_COLUMNS.values()]]
    for kind in kinds:
        rows.append([_TITLES[kind], *(_figure(report[kind].get(key)) for key in _COLUMNS)])
        if full := report.get("fp32", {}).get(kind):
            rows.append(["  in FP32", *(_figure(full.get(key)) for key in _COLUMNS)])
    yield from table(rows, "<" + ">" * len(_COLUMNS))
