"""From a maker's files to a finished graph: an importer reads it, and a task adds its head."""

from dataclasses import replace

from ..graph.ancestry import Ancestry
from ..graph.builder import HEAD, GraphBuilder
from ..importers import Pixels, Request, importer
from ..importers.contract import Imported, Locate
from ..importers.faults import blaming
from . import TASKS, reopening
from .contract import Raw
from .recognition import recognise, resemblance


def convert(format_name: str, locate: Locate, request: Request, outline: bool = False) -> Imported:
    """The network with its outputs decoded. Its kind stays "raw" if nothing says what they mean.

    With `outline` it is for reading only, and its weights may be left out.
    """
    reader = importer(format_name)
    read = reader.outline if outline else reader.convert
    imported = read(locate, request)
    if imported.spec.kind != "raw":
        return imported
    with blaming(str(locate("weights"))):
        request, pixels = recognise(imported, request)
        if pixels and not imported.notes.pixels and _changes(request, pixels):
            imported = read(locate, request := request.with_default(pixels))
        return decode(imported, request)


def _changes(request: Request, pixels: Pixels) -> bool:
    return request.with_default(pixels) != request.with_default(Pixels())


def decode(imported: Imported, request: Request) -> Imported:
    """Give a raw network the head of the request's task. Modifies its graph in place."""
    head, own = TASKS[request.task].head if request.task else None, imported.notes.converted
    if own and own.kind in reopening.KINDS and not (request.tensors or any(request.options)):
        head = reopening.head
    if head is None:
        return replace(imported, spec=replace(imported.spec, resembles=resemblance(imported)))
    ancestry, graph = Ancestry(imported.model), GraphBuilder.reopened(imported.model)
    raw = Raw(graph, imported.outputs, imported.spec, request, imported.notes, ancestry)
    with graph.layer(HEAD, full_precision=True):
        spec = head(raw)
    spec = replace(spec, resize=request.resize or imported.notes.resize or spec.resize)
    graph.finish(spec.to_text())
    return replace(imported, spec=spec)
