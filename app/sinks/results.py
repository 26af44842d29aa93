"""Writing results as JSON Lines, one whole line per frame."""

import json
from collections.abc import Iterable
from dataclasses import replace

from ..core.errors import naming
from ..core.scene import Scene
from .background import Background
from .output import GrowingFile, Output

_BACKLOG = 1000  # half a minute of a camera


class ResultsWriter:
    """A JSON Lines sink that several sources may share. If one is live, it writes on a thread."""

    def __init__(self, output: Output, live: bool) -> None:
        self._output = output
        self._file: GrowingFile | None = None
        self._background = Background(self._output, self._write, _BACKLOG) if live else None

    def __call__(self, result: Scene) -> None:
        if self._background:  # a result may be queued for long, so its pixels are released
            bare = replace(result, frame=result.frame.without_pixels())
            self._background.put(lambda: bare, result.frame.is_live)
        else:
            with naming(self._output):
                self._write([result])

    def close(self) -> None:
        try:
            if self._background:
                self._background.close()
        finally:
            if self._file:
                with naming(self._output):
                    self._file.close()
        if self._background:
            self._background.raise_for_losses("line", "Write to a faster place.")

    def _write(self, results: Iterable[Scene]) -> None:
        for result in results:
            if self._file is None:
                self._file = self._output.open()
            self._file.write(f"{json.dumps(result.to_json())}\n".encode())
            self._file.commit()
