import gc
import weakref
from contextlib import closing
from itertools import groupby

import pytest

from tests.support import markers
from tests.support.live import playing
from tests.support.media import PacedSource
from tests.support.waiting import until
from viewfinder import Pipeline, ViewfinderError
from viewfinder.capture import open_source
from viewfinder.catalog.resolve import Choice
from viewfinder.pipeline.stream_state import StreamState
from viewfinder.pipeline.switcher import ModelSwitcher, SourceSwitcher
from viewfinder.pipeline.ticket import Job


class Session:
    def __init__(self, backend, model):
        self.first, self.seen = Choice((str(model),)), []
        source = PacedSource(markers.picture(red=(0, 0, 40, 40)), 0.005, live=False)
        self.pipeline = Pipeline(model, backend=backend.target.backend)
        self.run = playing(source, self._note, pipeline=self.pipeline, realtime=True)
        [self.player] = self.run.players
        self.switcher = ModelSwitcher(self.pipeline, self.first)

    def _note(self, result):
        self.seen.append((result.number, *(found.model for found in result)))

    def models_after_some_frames(self):
        """Those that have run, in order. No frame was lost or went without its one object."""
        count = self.player.count
        until(lambda: self.player.count > count + 5)
        numbers, names = zip(*self.seen[:], strict=True)
        assert numbers == tuple(range(len(numbers)))
        return [name for name, _ in groupby(names)]


@pytest.fixture
def session(backend, model):
    session = Session(backend, model)
    with closing(session.switcher), session.run:
        yield session


@pytest.fixture
def slow_download(server, model, tmp_path, session_cache):
    """A choice whose weights stop halfway, until the server flows again."""
    server.flowing.clear()
    yield Choice((str(server.card(tmp_path, model)),))
    for path in session_cache.glob("models/*/model.weights"):
        path.unlink()


def test_the_old_model_runs_until_the_new_one_is_ready(session, server, slow_download):
    switcher = session.switcher
    switcher.switch(slow_download)
    until(lambda: switcher.attempt.fraction == 0.5)
    assert session.models_after_some_frames() == ["markers"]
    server.flowing.set()
    until(lambda: switcher.attempt is None)
    assert session.models_after_some_frames() == ["markers", "served"]
    assert switcher.running == slow_download


def switched(session, choice):
    session.switcher.switch(choice)
    until(lambda: session.switcher.attempt is None)
    assert session.switcher.running == choice
    return session.pipeline.group


def test_the_last_model_stays_loaded_until_a_third_is_wanted(session, tmp_path):
    second, third = (Choice((str(markers.write_model(tmp_path, name)),)) for name in "bc")
    first, other = session.pipeline.group, switched(session, second)
    assert switched(session, session.first) is first
    assert session.models_after_some_frames()[-1] == "markers"
    switched(session, third)
    with pytest.raises(ViewfinderError, match="closed"):
        other.process(session.player.latest.frame, StreamState())


def test_a_file_that_has_changed_is_loaded_again(session, tmp_path):
    cfg = markers.write_model(tmp_path, "b")
    before = switched(session, Choice((str(cfg),)))
    switched(session, session.first)
    cfg.write_text(cfg.read_text().replace("anchors=8,8", "anchors=9,9"))
    assert switched(session, Choice((str(cfg),))) is not before


def test_a_cancelled_switch_changes_nothing(session, server, slow_download):
    switcher = session.switcher
    switcher.switch(slow_download)
    until(lambda: switcher.attempt.fraction)
    switcher.cancel()
    assert switcher.attempt is None
    server.flowing.set()
    until(lambda: switcher.last.finished)
    assert session.models_after_some_frames() == ["markers"]
    assert (switcher.running, switcher.last.failure) == (session.first, None)


def test_a_failed_switch_says_why_and_keeps_the_old_model(session, tmp_path):
    broken = markers.write_model(tmp_path, "broken")
    broken.with_suffix(".weights").write_text("<html>")
    session.switcher.switch(Choice((str(broken),)))
    assert "it is a web page" in until(lambda: session.switcher.last.failure)
    assert session.models_after_some_frames() == ["markers"]


def test_of_many_quick_switches_the_last_wins(session, tmp_path):
    for number in range(10):
        session.switcher.switch(Choice((str(markers.write_model(tmp_path, f"m{number}")),)))
    until(lambda: session.switcher.attempt is None)
    assert session.models_after_some_frames()[-1] == "m9"


def test_a_batch_in_flight_outlives_the_closing_of_its_models(session, tmp_path):
    group, frame = session.pipeline.group, until(lambda: session.player.latest).frame
    ticket = group.submit([Job(frame, StreamState())])
    for name in "bc":
        switched(session, Choice((str(markers.write_model(tmp_path, name)),)))
    assert not group.stages and [len(result) for result in ticket.result()] == [1]


def test_a_source_that_is_switched_away_from_is_freed_at_once(video):
    source = open_source(str(video))
    run = playing(source, realtime=True, loop=True, interactive=True)
    [player] = run.players
    remains, switcher = weakref.ref(source), SourceSwitcher(player, None, {}, lambda opened: None)
    del source
    gc.disable()  # which might come by in time, by chance
    try:
        with closing(switcher), run:
            until(lambda: player.count)
            player.pause(True)
            switcher.switch(str(video))
            until(lambda: switcher.last.finished)
            assert switcher.running == str(video) and remains() is None
    finally:
        gc.enable()
