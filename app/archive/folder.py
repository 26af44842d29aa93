"""The folder of a batch's outputs: where each goes, and the note of what they were made with."""

import json
import shutil
import time
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import ViewfinderError, naming
from ..core.files import read_text, replacing, some
from .inputs import Inputs
from .job import Job, Task

FORMAT = 1
# Readers of a Parquet folder pass over names that start with _ or a dot.
NOTE, PARTS, _EVENTS, _COUNTS = "_batch.json", ".parts", "_events", "_counts"
_SUFFIXES = ".jsonl", ".parquet"


class Paths(NamedTuple):
    """One input's outputs. The last to appear is `results`."""

    results: Path
    events: Path
    counts: Path

    @classmethod
    def of(cls, job: Job, relative: Path) -> "Paths":
        """The input's own suffix stays, since a.mp4 and a.mkv may lie side by side."""
        folder = job.folder
        events, counts = (
            folder / _EVENTS / f"{relative}.jsonl",
            folder / _COUNTS / f"{relative}.csv",
        )
        return cls(folder / f"{relative}.{job.form}", events, counts)


class Plan(NamedTuple):
    tasks: list[Task]
    finished: int  # inputs that have their outputs already
    changed: int  # among the tasks, those whose inputs are newer than their outputs


def prepare(job: Job, inputs: Inputs, overwrite: bool) -> Plan:
    """Make the folder this job's, and list what is left to do. The caller holds its lock."""
    with naming(job.folder):
        root = _adopt(job, inputs.root, overwrite)
        clear_parts(job)
    tasks, finished, changed = list[Task](), 0, 0
    for name, path in inputs.files:
        relative = path.relative_to(root)
        size, made = _size_and_time(path)
        _, written = _size_and_time(Paths.of(job, relative).results)
        if written and not written < made < time.time():
            finished += 1
        else:
            changed += bool(written)
            tasks.append(Task(name, path, relative, max(size, 1)))
    return Plan(tasks, finished, changed)


def clear_parts(job: Job) -> None:
    """Delete the outputs that were under way when a worker was stopped."""
    shutil.rmtree(job.folder / PARTS, ignore_errors=True)


def _adopt(job: Job, root: Path, overwrite: bool) -> Path:
    """Returns the folder of inputs whose tree the outputs mirror."""
    note, wanted = job.folder / NOTE, json.loads(json.dumps(job.description()))
    if not note.exists():
        if other := next((p for p in job.folder.rglob("*") if p.suffix in _SUFFIXES), None):
            raise ViewfinderError(
                f"{job.folder} has {other.relative_to(job.folder)}, and no {NOTE} to say what that "
                "was made with. Choose another folder."
            )
    else:
        made, old_root = _read(note)
        if not overwrite:
            _refuse_another_job(job.folder, made, wanted)
            if not root.is_relative_to(old_root):
                raise ViewfinderError(
                    f"{job.folder} mirrors {old_root}, and not all of these inputs are in that. "
                    "Choose another folder, or add --overwrite to delete its outputs."
                )
            return old_root
        _delete_outputs(job.folder, made)
    with replacing(note) as scratch:
        content = {"format": FORMAT, "root": str(root), "made with": wanted}
        scratch.write_text(json.dumps(content, indent=2) + "\n")
    return root


def _refuse_another_job(folder: Path, made: dict[str, Any], wanted: dict[str, Any]) -> None:
    if differing := [key for key in wanted if made.get(key) != wanted[key]]:
        raise ViewfinderError(
            f"The outputs in {folder} differ in their {some(differing)}, as its {NOTE} shows. "
            "Choose another folder, or add --overwrite to delete them."
        )


def _read(note: Path) -> tuple[dict[str, Any], Path]:
    try:
        match json.loads(read_text(note)):
            case {"format": 1, "root": str(root), "made with": dict(made)}:
                return made, Path(root)
    except (ValueError, RecursionError):
        pass
    raise ViewfinderError(f"{note} is damaged, or of a later Viewfinder. Choose another folder.")


def _delete_outputs(folder: Path, made: dict[str, Any]) -> None:
    """Those named as we name them, with two suffixes. The user's own files stay."""
    suffix = ".parquet" if made.get("output format") == "parquet" else ".jsonl"
    for path in folder.rglob(f"*.*{suffix}"):
        path.unlink()
    for name in _EVENTS, _COUNTS:
        shutil.rmtree(folder / name, ignore_errors=True)


def _size_and_time(path: Path) -> tuple[int, float]:
    """Zeros for a file that is not there."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime
