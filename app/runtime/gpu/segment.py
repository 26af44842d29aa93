"""Steps captured once as a CUDA graph, which times each of them on the GPU's own clock."""

from collections.abc import Callable, Mapping
from typing import Any

from cuda.bindings import driver as cu

from ..contract import Seconds, Step
from .device import check, seconds_between
from .memory import Workspace

_RECORD_ON_REPLAY = cu.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL


def capture(space: Workspace, enqueue: Callable[[], None]) -> Any:
    """What `enqueue` puts on the workspace's stream, as a graph ready to launch."""
    # Relaxed, because other models keep running, and may be freed, while this one loads.
    mode = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    with space.device.capture_lock:
        check(cu.cuStreamBeginCapture(space.stream, mode))
        try:
            enqueue()
        finally:
            ended = cu.cuStreamEndCapture(space.stream)
    graph = check(ended)
    space.cleanup.callback(cu.cuGraphDestroy, graph)
    executable = check(cu.cuGraphInstantiate(graph, 0))
    space.cleanup.callback(cu.cuGraphExecDestroy, executable)
    return executable


class GpuSegment:
    def __init__(self, space: Workspace, steps: Mapping[str, Step]) -> None:
        self._device, self._stream = space.device, space.stream
        marks = [space.event() for _ in range(len(steps) + 1)]
        self._spans = list(zip(steps, marks, marks[1:], strict=False))

        def enqueue() -> None:
            space.send_parameters()
            check(cu.cuEventRecordWithFlags(marks[0], space.stream, _RECORD_ON_REPLAY))
            for step, mark in zip(steps.values(), marks[1:], strict=True):
                step.run()
                check(cu.cuEventRecordWithFlags(mark, space.stream, _RECORD_ON_REPLAY))

        self._graph = capture(space, enqueue)
        self.launch()  # the first launch uploads the graph, which no frame should wait for
        self.wait()

    def launch(self) -> None:
        self._device.enter()
        check(cu.cuGraphLaunch(self._graph, self._stream))

    def wait(self) -> Seconds:
        self._device.enter()
        check(cu.cuStreamSynchronize(self._stream))
        return {name: seconds_between(start, end) for name, start, end in self._spans}
