"""`viewfinder bench`."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import product
from statistics import median_low

from ..capture.source import Source
from ..catalog.model import Model
from ..catalog.resolve import Choice
from ..core.errors import ViewfinderError
from ..core.progress import Progress
from ..measure.bench import FORMAT, Plan
from ..measure.bench import bench as measure
from ..pipeline.model_group import choose_precision
from ..pipeline.pipeline import Pipeline
from ..pipeline.sources import MAX_SOURCES, open_all
from ..sinks.output import Output
from .bench_text import Report, comparison, single
from .console import progress_bar
from .options import choice_of, open_pipeline
from .outputs import Outputs
from .reports import publish


def bench(options: Namespace) -> None:
    model_sets = [choice.models() for choice in _choices(options)]
    models = [model for model_set in model_sets for model in model_set]
    with ExitStack() as stack:
        sources = _opened(options, stack.enter_context(progress_bar()), stack)
    if any(source.is_piped for source in sources):
        raise ViewfinderError("bench reads a source again and again. Save the pipe to a file.")
    with Outputs(options, models, (file for one in sources for file in one.files)) as outputs:
        output = outputs.claim_json("--json", options.json)
        _bench(options, model_sets, output)


def _bench(
    options: Namespace, model_sets: Sequence[Sequence[Model]], output: Output | None
) -> None:
    with open_pipeline(options) as first, progress_bar() as progress:
        first.calibrate([model for model_set in model_sets for model in model_set], progress)
    wanted = options.precisions or [None]
    precisions = dict.fromkeys(choose_precision(first.group.backend, one) for one in wanted)
    is_table = options.compare or len(options.precisions or ()) > 1
    with ExitStack() as stack:
        progress, canvas = stack.enter_context(progress_bar()), None
        if options.render:
            from ..render.canvas import Canvas

            canvas = stack.enter_context(closing(Canvas()))
        draw = canvas.draw if canvas else None
        plan = Plan(options.frames, options.warmup, options.preload, options.live, draw)
        runs: dict[Pipeline, list[Report]] = {}
        for model_set, precision in product(model_sets, precisions):
            config = first.config.in_precision(precision)
            runs[pipeline := stack.enter_context(Pipeline.from_config(config))] = []
            pipeline.load(model_set, progress)
        # Runs are interleaved, so that a machine that warms up or gets busy affects all alike.
        for _ in range(options.repeats or (3 if is_table else 1)):
            for pipeline, reports in runs.items():
                with ExitStack() as unused:
                    sources = _opened(options, progress, unused)
                    # Preloaded frames wait on the host, so that their upload counts.
                    if not options.preload or options.decoder == "nvdec":
                        pipeline.choose_decoders(sources, not options.live, tell=not reports)
                    unused.pop_all()
                reports.append(measure(sources, pipeline, plan, progress))
                reports[-1]["hardware"]["renderer"] = canvas and canvas.description
    rows = list(map(_median_run, runs.values()))
    if is_table:
        publish(comparison(rows), {"format": FORMAT, "rows": rows}, output)
    else:
        publish(single(rows[0]), rows[0], output)


def _choices(options: Namespace) -> list[Choice]:
    whole = choice_of(options)
    if not options.compare:
        return [whole]
    whole.models()  # this rejects a setting for a model that is in no row
    choices = []
    for name in whole.names:
        owners = {"", *(model.name.lower() for model in Choice((name,)).models())}
        own = {k: v for k, v in whole.settings.items() if k.rpartition(".")[0] in owners}
        choices.append(replace(whole, names=(name,), settings=own))
    return choices


def _opened(options: Namespace, progress: Progress, stack: ExitStack) -> list[Source]:
    names = options.sources * min(options.copies, MAX_SOURCES + 1)
    sources = [stack.enter_context(closing(source)) for source in open_all(names, progress)]
    if live := next((source for source in sources if source.live), None):
        raise ViewfinderError(f"{live.name} is live, and so sets its own pace. Name a file.")
    return sources


def _median_run(reports: Sequence[Report]) -> Report:
    rates = [report["fps"] for report in reports]
    return {**reports[rates.index(median_low(rates))], "fps_of_repeats": rates}
