"""How commands print tables, and write their reports as JSON."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import naming
from ..files import printable, replacing
from .outputs import STANDARD_OUTPUT


def table(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """`alignments` has a < or a > for each column."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        laid_out = zip(row, alignments, widths, strict=True)
        yield "  ".join(f"{text:{side}{width}}" for text, side, width in laid_out).rstrip()


def publish(lines: Iterable[str], report: object, path: Path | None, *others: Path | None) -> None:
    """The lines go to standard output, unless the JSON or one of the other outputs does."""
    stream = sys.stderr if STANDARD_OUTPUT in (path, *others) else sys.stdout
    for line in lines:
        print(printable(line), file=stream)
    write_json(report, path, indent=2)


def write_json(content: object, path: Path | None, indent: int | None = None) -> None:
    if path == STANDARD_OUTPUT:
        print(json.dumps(content, indent=indent))
    elif path:
        with naming(path), replacing(path) as scratch:
            scratch.write_text(json.dumps(content, indent=indent) + "\n")
