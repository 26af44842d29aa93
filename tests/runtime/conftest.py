from contextlib import closing

import numpy as np
import pytest


class Bench:
    """One lane of either back end, with tensors that a test can fill and read."""

    def __init__(self, backend):
        self.backend, self.lane = backend, backend.lane()
        self._on_gpu = backend.target.backend == "tensorrt"

    def tensor(self, values):
        values = np.array(values, np.float32, order="C")
        if not self._on_gpu:
            return values
        from viewfinder.runtime.gpu.device import check, cu

        tensor = self.lane.tensor(values.shape)
        source = values.ctypes.data, values.nbytes
        check(cu.cuMemcpyHtoDAsync(tensor.address, *source, self.lane.stream))
        check(cu.cuStreamSynchronize(self.lane.stream))
        return tensor

    def warper(self, size, normalisation, batch=1):
        tensor = self.tensor(np.zeros((batch, 3, size[1], size[0])))
        step = self.lane.warp(tensor, normalisation)
        download = self.lane.download({"image": tensor})
        segment = self.lane.segment({"warp": step, "download": download})

        def warp(frame, *to_frame):
            step.aim(self.backend.upload(frame), *to_frame)
            segment.launch()
            segment.wait()
            pictures = download.arrays["image"].transpose(0, 2, 3, 1).copy()
            return pictures if batch > 1 else pictures[0]

        return warp

    def selector(self, boxes, scores, operation="select"):
        step = getattr(self.lane, operation)(self.tensor([boxes]), self.tensor([scores]))
        segment = self.lane.segment({"select": step})

        def select(*aim):
            step.aim(*aim)
            segment.launch()
            segment.wait()
            return step.read()

        return select

    def close(self):
        self.lane.close()


@pytest.fixture
def bench(backend):
    with closing(Bench(backend)) as opened:
        yield opened


@pytest.fixture
def benches(gpu, cpu):
    with closing(Bench(gpu)) as kernels, closing(Bench(cpu)) as reference:
        yield kernels, reference
