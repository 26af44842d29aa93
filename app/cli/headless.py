"""`viewfinder run --headless`: runs all sources to their end, and prints a summary of each."""

import math
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from ..capture.source import Source
from ..core.files import counted
from ..pipeline.filters import filtered
from ..pipeline.pipeline import Pipeline
from ..pipeline.player import Playback
from ..pipeline.result import Result
from ..pipeline.run import Sink
from ..sinks.output import STANDARD_OUTPUT
from .console import progress_bar, say


class _Tally:
    """A sink that counts objects."""

    objects = 0

    def __call__(self, result: Result) -> None:
        self.objects += len(result)


def process(
    pipeline: Pipeline,
    sources: Sequence[Source],
    sinks: Sequence[Sequence[Sink]],
    playback: Playback,
    options: Namespace,
) -> None:
    lengths = (math.ceil((source.count or 0) / options.stride) for source in sources)
    counts = [min(filter(None, (options.frames, length)), default=0) for length in lengths]
    subject = sources[0].name if len(sources) == 1 else f"{len(sources)} sources"
    shares_terminal = STANDARD_OUTPUT in (options.results, options.events) and sys.stdout.isatty()
    tallies = [_Tally() for _ in sources]
    sinks = [[*own, tally] for own, tally in zip(sinks, tallies, strict=True)]
    run = pipeline.start(sources, sinks, playback, filtered)
    start = time.perf_counter()

    def summarise() -> None:
        for player, tally in zip(run.players, tallies, strict=True):
            count, seconds = player.count, max((player.ended or time.perf_counter()) - start, 1e-3)
            name = f"{player.source.name}: " if len(sources) > 1 else ""
            dropped = f", {player.queue.dropped:,} dropped" if player.source.live else ""
            rate = f"{seconds:.1f} s ({count / seconds:.1f} fps)"
            frames = counted(count, "frame")
            say(f"{name}{frames}{dropped} in {rate}; objects found: {tally.objects:,}.")

    try:
        with run, progress_bar(visible=not shares_terminal) as progress:
            for done in run.until_finished():
                progress(f"Running on {subject}", done / sum(counts) if all(counts) else None)
    except BrokenPipeError:
        raise
    except BaseException:  # above all Ctrl-C, which is how a live run ends
        if any(player.count for player in run.players):
            summarise()
        raise
    summarise()
