from contextlib import closing

import numpy as np
import pytest


class Bench:
    """One lane of either back end, with tensors that a test can fill and read."""

    def __init__(self, backend):
        self.backend, self.lane = backend, backend.lane()
        self._on_gpu = backend.target.backend == "tensorrt"

    def tensor(self, values):
        values = np.array(values, np.float32)
        if not self._on_gpu:
            return values
        tensor = self.lane.tensor(values.shape)
        self._copy("cuMemcpyHtoD", tensor.address, values, values.nbytes)
        return tensor

    def read(self, tensor):
        if not self._on_gpu:
            return tensor.copy()
        values = np.empty(tensor.shape, np.float32)
        self._copy("cuMemcpyDtoH", values, tensor.address, values.nbytes)
        return values

    def _copy(self, function, *arguments):
        from viewfinder.runtime.gpu.device import check, cu

        check(cu.cuCtxSynchronize())
        check(getattr(cu, function)(*arguments))
        check(cu.cuCtxSynchronize())

    def warper(self, size, normalisation):
        tensor = self.tensor(np.zeros((1, 3, size[1], size[0])))
        step = self.lane.warp(tensor, normalisation)
        segment = self.lane.segment({"warp": step})

        def warp(frame, to_frame):
            step.aim(self.backend.upload(frame), to_frame)
            segment.launch()
            segment.wait()
            return self.read(tensor)[0].transpose(1, 2, 0)

        return warp

    def selector(self, boxes, scores):
        step = self.lane.select(self.tensor([boxes]), self.tensor([scores]))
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
