"""Messages and progress, on standard error. Text is never read as markup."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta

import rich.progress
from rich.cells import cell_len
from rich.console import Console

from ..core.files import printable
from ..core.passwords import scrubbed
from ..core.progress import Progress

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    _console.print(printable(scrubbed(message)), style=style)


def say_table(rows: Sequence[Sequence[str]], numbers: int) -> None:
    """The first row is the heading, and the last so many columns are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        left = map(str.__add__, row[:-numbers], gaps)
        right = map(str.__add__, gaps[-numbers:], row[-numbers:])
        say("  ".join([*left, *right]).rstrip(), "bold" if row is cells[0] else None)


class ConsoleHandler(logging.Handler):
    has_shown_error = False

    def emit(self, record: logging.LogRecord) -> None:
        is_error = record.levelno > logging.WARNING
        self.has_shown_error |= is_error
        if record.levelno < logging.WARNING:
            say(record.getMessage())
        else:
            say(
                f"{record.levelname.lower()}: {record.getMessage()}",
                "red" if is_error else "yellow",
            )


@contextmanager
def logging_to_console() -> Iterator[ConsoleHandler]:
    logger, handler = logging.getLogger("viewfinder"), ConsoleHandler(logging.INFO)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield handler
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bar(visible: bool = True) -> Iterator[Progress]:
    """Report progress: as a bar on a terminal, or in a log as one line for each activity."""
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
        console=_console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    seen: list[str] = []

    def report(activity: str, fraction: float | None) -> None:
        if not _console.is_terminal:
            if activity not in seen:
                say(f"{activity}...")
                seen.append(activity)
            return
        if seen != [activity]:
            seen[:] = [activity]
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(printable(activity), total=None)
        if fraction is not None:
            bar.update(bar.task_ids[0], total=1, completed=min(fraction, 0.999))

    if visible and _console.is_terminal:
        with bar:
            yield report
    else:
        yield report


@contextmanager
def work_bar() -> Iterator[Callable[[str, float], None]]:
    """Report long work with the time left: as a bar on a terminal, or in a log once a minute."""
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
        rich.progress.TextColumn("left"),
        console=_console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=600,
        redirect_stdout=False,
        disable=not _console.is_terminal,
    )
    task, logged = bar.add_task("Starting", total=1), time.monotonic()

    def report(text: str, fraction: float) -> None:
        nonlocal logged
        bar.update(task, description=text, completed=min(fraction, 0.9999))
        seconds = bar.tasks[0].time_remaining
        if not _console.is_terminal and seconds and time.monotonic() - logged > 60:
            say(f"{text}, with about {timedelta(seconds=seconds)} left.")
            logged = time.monotonic()

    with bar if _console.is_terminal else nullcontext():
        yield report
