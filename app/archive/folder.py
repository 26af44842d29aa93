"""The folder of a batch's outputs: where each goes, and which are still to be made."""

import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from ..core.errors import ViewfinderError, naming
from ..core.files import printable, some
from .inputs import Inputs
from .job import Job, Task
from .note import NOTE, Note

# Readers of a Parquet folder pass over names that start with _ or a dot.
PARTS, _EVENTS, _COUNTS, _DAMAGED = ".parts", "_events", "_counts", "_damaged.txt"
_SUFFIXES = ".jsonl", ".parquet"
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")  # one such name would make DuckDB refuse the folder


class Paths(NamedTuple):
    """One input's outputs. The last to appear is `results`."""

    results: Path
    events: Path
    counts: Path

    @classmethod
    def of(cls, folder: Path, relative: Path | str, form: str) -> "Paths":
        """The input's own suffix stays, since a.mp4 and a.mkv may lie side by side."""
        name = _NOT_UTF_8.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:X}", str(relative))
        events, counts = folder / _EVENTS / f"{name}.jsonl", folder / _COUNTS / f"{name}.csv"
        return cls(folder / f"{name}.{form}", events, counts)

    def delete(self) -> None:
        for path in self:
            if _exists(path):
                path.unlink()


class Plan(NamedTuple):
    tasks: list[Task]
    finished: int  # inputs that have their outputs already
    changed: int  # among the tasks, those that have changed since their outputs were made
    orphans: list[Path]  # outputs whose inputs are gone


def prepare(job: Job, inputs: Inputs, overwrite: bool) -> Plan:
    """Make the folder this job's, and list what is left to do. The caller holds its lock."""
    with naming(job.folder):
        note = _adopt(job, inputs, overwrite)
        clear_parts(job)
        plan = _plan(job, inputs, note)
        note.save(job.folder)
    return plan


def clear_parts(job: Job) -> None:
    """Delete the outputs that were under way when a worker was stopped."""
    shutil.rmtree(job.folder / PARTS, ignore_errors=True)


def record_damage(job: Job, problem: str) -> None:
    """Later runs skip a damaged input that has its output, so they would not name it again."""
    with naming(path := job.folder / _DAMAGED), path.open("a", encoding="utf-8") as file:
        print(printable(problem), file=file)


def _plan(job: Job, inputs: Inputs, note: Note) -> Plan:
    """Also lists the inputs in the note."""
    tasks, finished, changed, unseen = list[Task](), 0, 0, dict(note.sizes)
    for path in inputs.files:
        relative = path.relative_to(note.root)
        paths, listed = Paths.of(job.folder, relative, job.form), unseen.pop(str(relative), None)
        (size, made), (_, written) = _size_and_time(path), _size_and_time(paths.results)
        if written and listed is None:
            raise ViewfinderError(
                f"{paths.results} is not of this batch. Move it away, or choose another folder."
            )
        is_another = bool(made) and size != listed
        if written and not (is_another or written < made < time.time()):
            finished += 1
            continue
        if written and is_another:
            paths.delete()  # or it would pass for finished if this run were stopped
        changed += bool(written)
        note.sizes[str(relative)] = size
        tasks.append(Task(str(note.named / relative), path, relative, max(size, 1)))
    gone = (name for name in unseen if not _exists(note.root / name))
    outputs = (Paths.of(job.folder, name, job.form).results for name in gone)
    return Plan(tasks, finished, changed, [*filter(_exists, outputs)])


def _adopt(job: Job, inputs: Inputs, overwrite: bool) -> Note:
    folder, wanted = job.folder, json.loads(json.dumps(job.description()))
    if not (note := Note.read(folder)):
        if other := next((path for path in folder.rglob("*") if path.suffix in _SUFFIXES), None):
            raise ViewfinderError(
                f"{folder} has {other.relative_to(folder)}, and no {NOTE} to say what that "
                "was made with. Choose another folder."
            )
    elif overwrite:
        form = "parquet" if note.made_with.get("output format") == "parquet" else "jsonl"
        for relative in note.sizes:
            Paths.of(folder, relative, form).delete()
        (folder / _DAMAGED).unlink(missing_ok=True)
    elif differing := [key for key in wanted if note.made_with.get(key) != wanted[key]]:
        raise ViewfinderError(
            f"The outputs in {folder} differ in their {some(differing)}, as its {NOTE} shows. "
            "Choose another folder, or add --overwrite to delete them."
        )
    elif not inputs.root.is_relative_to(note.root):
        raise ViewfinderError(
            f"{folder} mirrors {note.root}, and not all of these inputs are in that. "
            "Choose another folder, or add --overwrite to delete its outputs."
        )
    else:
        return note
    return Note(inputs.root, inputs.named_root, wanted)


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (`Path.exists` raises on a name that is too long)


def _size_and_time(path: Path) -> tuple[int, float]:
    """Zeros for a file that is not there. A time of 0, as some cameras leave, is given as 1."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime or 1
