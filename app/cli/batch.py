"""`viewfinder batch`: an output for each of many files, with progress and a summary."""

import logging
import time
from argparse import Namespace
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..archive.cluster import on_ray
from ..archive.folder import Plan, clear_parts, prepare, record_damage
from ..archive.inputs import absolute, find_inputs
from ..archive.job import Job, Step, Task
from ..archive.local import run_here
from ..capture.folders import summary_of
from ..catalog.resolve import absolute_name
from ..core.errors import ViewfinderError
from ..core.files import claimed_folder, counted, some
from .console import progress_bar, say, work_bar
from .options import config_of, open_pipeline


def batch(options: Namespace) -> None:
    job = _job_of(options)
    inputs = find_inputs(options.sources, without=job.folder)
    if inputs.left_out:
        message = "Left out, as no video or picture by their names: %s."
        logging.getLogger(__name__).warning(message, summary_of(inputs.left_out))
    with progress_bar() as progress:
        for model in job.config.choice.models():
            for part in model.parts:
                part.fetch(progress)
    with claimed_folder(job.folder), ExitStack() as stack:
        stack.callback(clear_parts, job)
        # Models that do not load must not cost the outputs that --overwrite deletes.
        if options.ray:
            run = stack.enter_context(on_ray(job, options.ray, options.files))
        else:
            pipeline = stack.enter_context(open_pipeline(options))
            with progress_bar() as progress:
                pipeline.load(job.config.choice.models(), progress)
            run = partial(run_here, job, pipeline, options.files)
        plan = prepare(job, inputs, options.overwrite)
        _say_plan(plan)
        if plan.tasks:
            _follow(run(plan.tasks), job, plan.tasks, options.output)


def _job_of(options: Namespace) -> Job:
    if options.ray and options.device is not None:
        raise ViewfinderError("Ray gives each worker its GPU. Leave --device out.")
    config = config_of(options)
    own = config.choice
    weights, labels = (
        file and Path(absolute_name(str(file))) for file in (own.weights, own.labels)
    )
    choice = replace(
        own, names=tuple(map(absolute_name, own.names)), weights=weights, labels=labels
    )
    config = replace(
        config, choice=choice, calibrate=config.calibrate and absolute_name(config.calibrate)
    )
    plugins = tuple(map(absolute, options.plugins or ()))
    folder = absolute(options.output)
    return Job(config, folder, options.format, options.stride, options.interval, plugins)


def _say_plan(plan: Plan) -> None:
    finished = f" Finished before, and skipped: {plan.finished:,}." if plan.finished else ""
    changed = f" Changed since, and done again: {plan.changed:,}." if plan.changed else ""
    say(f"{counted(len(plan.tasks), 'file')} to do.{finished}{changed}")
    if plan.orphans:
        message = "Outputs whose inputs are gone: %s. Delete those of inputs that were renamed."
        logging.getLogger(__name__).warning(message, some([*map(str, plan.orphans)]))


def _follow(
    steps: Generator[Step, None, None], job: Job, tasks: Sequence[Task], folder: Path
) -> None:
    """Show the progress, and at any end the summary."""
    files = written = frames = objects = done = 0
    problems, total, start = list[str](), sum(task.size for task in tasks), time.perf_counter()
    try:
        with closing(steps), work_bar() as show:
            for outcomes, bytes_under_way in steps:
                for outcome in outcomes:
                    files, written = files + 1, written + outcome.is_written
                    frames, objects = frames + outcome.frames, objects + outcome.objects
                    done += outcome.task.size
                    if outcome.problem and outcome.is_written:
                        record_damage(job, outcome.problem)
                        problems.append(f"{outcome.problem} What decodes of it has its output.")
                    elif outcome.problem:
                        problems.append(outcome.problem)
                show(
                    f"{files:,} of {counted(len(tasks), 'file')}", (done + bytes_under_way) / total
                )
    finally:
        seconds = time.perf_counter() - start
        say(
            f"Wrote {counted(written, 'output')} to {folder}: {counted(frames, 'frame')} in "
            f"{seconds:.1f} s ({frames / seconds:,.1f} fps); objects found: {objects:,}."
        )
        if files < len(tasks):
            say(f"The same command goes on with the other {len(tasks) - files:,}.")
        if problems:
            logging.getLogger(__name__).error("%s went wrong:", counted(len(problems), "file"))
        for problem in sorted(problems):
            say(f"  {problem}")
