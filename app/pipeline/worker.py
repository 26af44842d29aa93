"""The build process. Its job is its first argument, and it answers in JSON lines."""

import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import explain
from ..importers import Request, importer


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what native libraries print must not pass for an answer
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def tell(**news: object) -> None:
        answers.write(json.dumps(news) + "\n")

    try:
        _build(json.loads(sys.argv[1]), tell)
    except Exception as error:
        tell(error=explain(error))
    os._exit(0)  # tearing down a builder takes seconds, and gains nothing


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def _build(job: dict[str, Any], tell: Callable[..., None]) -> None:
    fields: Any = (tuple(field) if isinstance(field, list) else field for field in job["request"])
    request, folder = Request(*fields), Path(job["folder"])
    imported = importer(job["importer"]).convert(lambda role: Path(job["files"][role]), request)
    tell(description=imported.description.to_text())
    graphs = {folder: imported.model, **{folder / name: g for name, g in imported.heads.items()}}
    for done, (place, graph) in enumerate(graphs.items()):
        place.mkdir(exist_ok=True)
        if job["backend"] == "tensorrt":
            from ..runtime.gpu.build import build as build_engine

            def progress(activity: str, fraction: float | None, done: int = done) -> None:
                tell(fraction=(done + (fraction or 0)) / len(graphs))

            build_engine(graph, job["precision"], place, Path(job["timings"]), progress)
        else:
            from ..runtime.cpu.network import build, free_rows

            if place != folder:
                free_rows(graph)
            build(graph.SerializeToString(), place)
