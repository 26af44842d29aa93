"""JSON Lines, one whole line a frame."""

import json
import sys
from pathlib import Path
from typing import TextIO

from ..errors import naming
from ..pipeline.result import Result


class ResultsWriter:
    def __init__(self, path: Path | None) -> None:
        """With no path, to standard output."""
        self._path = path
        self._file: TextIO | None = None if path else sys.stdout

    def __call__(self, result: Result) -> None:
        with naming(self._path or "standard output"):
            if self._file is None:
                assert self._path
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self._path.open("w")
            self._file.write(json.dumps(result.to_json()) + "\n")
            self._file.flush()  # whoever follows the file sees each frame as it is done

    def close(self) -> None:
        if self._path and self._file:
            with naming(self._path):
                self._file.close()
