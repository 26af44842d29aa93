"""A service's files and its ids."""

import resource
import shutil

import pytest

from viewfinder import ViewfinderError
from viewfinder.service import journal
from viewfinder.service.ids import LastingIds
from viewfinder.service.journal import Journal, Quota

LINE = b"x" * 99 + b"\n"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_files_turn_over_by_day_each_with_its_header(tmp_path, monkeypatch):
    counts = Journal(Quota(tmp_path, 10**6), "counts", ".csv", "head\n")
    for day in "2026-12-31", "2026-12-31", "2027-01-01":
        monkeypatch.setattr(journal, "today", lambda day=day: day)
        counts.write(b"row\n")
    counts.close()
    assert {path.name: path.read_text() for path in (tmp_path / "counts").iterdir()} == {
        "2026-12-31-000000.csv": "head\nrow\nrow\n",
        "2027-01-01-000000.csv": "head\nrow\n",
    }


def test_the_size_is_never_passed_and_old_results_go_before_events(tmp_path):
    (tmp_path / "results").mkdir()
    (mine := tmp_path / "results/2020-notes.jsonl").touch()
    quota = Quota(tmp_path, 32_000)
    results, events = Journal(quota, "results", ".jsonl"), Journal(quota, "events", ".jsonl")
    for number in range(2000):
        (results if number % 20 else events).write(LINE)
        assert size_of(tmp_path) <= 32_000
    assert size_of(tmp_path / "events") == 100 * len(LINE) and size_of(tmp_path) > 24_000
    for _ in range(1000):
        events.write(LINE)
    results.close()
    events.close()
    assert size_of(tmp_path) <= 32_000 and mine.exists()


@pytest.mark.parametrize("torn", [b"", b'{"for', b"x" * 200_000])
def test_a_restart_cuts_a_torn_line_and_appends(tmp_path, torn):
    (first := Journal(Quota(tmp_path, 10**8), "events", ".jsonl")).write(LINE)
    first.close()
    [path] = (tmp_path / "events").iterdir()
    path.write_bytes(LINE + torn)
    (second := Journal(Quota(tmp_path, 10**8), "events", ".jsonl")).write(LINE)
    second.close()
    assert path.read_bytes() == 2 * LINE


def test_a_folder_may_be_cleared_meanwhile(tmp_path):
    (events := Journal(Quota(tmp_path, 10**8), "events", ".jsonl")).write(b"old\n")
    shutil.rmtree(tmp_path / "events")
    events.write(LINE)
    events.close()
    assert next(tmp_path.glob("events/*")).read_bytes() == LINE


def test_a_full_disk_costs_whole_lines_which_are_counted(tmp_path):
    events = Journal(Quota(tmp_path, 10**8), "events", ".jsonl")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (250, limits[1]))
    try:
        for _ in range(5):
            events.write(LINE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    events.write(LINE)
    events.close()
    assert (next(tmp_path.glob("events/*")).read_bytes(), events.dropped) == (3 * LINE, 3)


def test_no_id_is_given_twice_however_the_last_run_ended(tmp_path):
    given = []
    for count in 0, 1, 1000, 2500, 3:
        ids = LastingIds(tmp_path / "ids.json")
        given += [ids.take() for _ in range(count)]
    assert given == sorted(set(given)) and len(given) == 3504
    (tmp_path / "ids.json").write_text("{")
    with pytest.raises(ViewfinderError, match="damaged"):
        LastingIds(tmp_path / "ids.json")
