"""The ways of events out of a run: into files, and into the results of a program's own loop."""

from collections import defaultdict, deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from ..capture.source import Source
from ..core.errors import ViewfinderError
from ..core.events import Event, counting
from ..sinks.counts import CountsTable, CountsWriter
from ..sinks.json_lines import EventsWriter
from ..sinks.output import Output
from .player import Player
from .result import Result
from .scheduler import Scheduler

Writer = EventsWriter | CountsWriter


def open_writers(
    sources: Sequence[Source],
    events: Output | None,
    counts: Output | None,
    interval: float,
    stack: ExitStack,
) -> list[list[Writer]]:
    """Each source's sinks for these two files."""
    is_live = any(source.live for source in sources)
    writers: list[list[Writer]] = [[] for _ in sources]
    if events:
        shared = stack.enter_context(closing(EventsWriter(events, is_live)))
        writers = [[shared] for _ in sources]
    if counts:
        table = stack.enter_context(closing(CountsTable(counts, is_live)))
        for own, source in zip(writers, sources, strict=True):
            own.append(stack.enter_context(closing(CountsWriter(table, source.name, interval))))
    return writers


def results_of(
    scheduler: Scheduler, writers: Sequence[Sequence[Writer]]
) -> Generator[Result, None, None]:
    """The visits that a file's end closes are in its last result, and an outage's in the next.

    So while a zone has visitors, a file's result waits until the next frame shows that it is not
    the last. A camera's never waits. `writers` are those of each source.
    """
    writers_of = dict(zip(scheduler.players, writers, strict=True))
    held, ready = dict[Player, Result](), deque[Result]()
    late = defaultdict[Player, list[Event]](list)

    def take_events(player: Player, events: Sequence[Event]) -> None:
        for writer in writers_of[player]:
            writer.take_events(events)
        if player in held:
            ready.append(_closed(held.pop(player), events))
        else:
            late[player] += events

    for player in scheduler.players:
        player.on_events = partial(take_events, player)
    try:
        with closing(scheduler.results()) as results:
            for (player, *_), result in results:
                for writer in writers_of[player]:
                    writer(result)
                if player in late:
                    result = replace(result, events=(*late.pop(player), *result.events))
                if player in held:
                    ready.append(held.pop(player))
                if not player.source.live and any(one.occupancy for one in result.counts.values()):
                    held[player] = result
                else:
                    ready.append(result)
                while ready:
                    yield ready.popleft()
    except ViewfinderError:
        yield from ready
        raise
    yield from ready


def _closed(last: Result, events: Sequence[Event]) -> Result:
    counts = dict(last.counts)
    for event in events:
        counts[event.name] = counting(counts[event.name], event)
    return replace(last, events=(*last.events, *events), counts=counts)
