import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco

from viewfinder import Mask
from viewfinder.geometry import Affine


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.sampled_from([1, 3, 41]))
def test_run_lengths_are_pycocotools(grid, zoom):
    size = grid.shape[1] * zoom, grid.shape[0] * zoom
    mask = Mask(grid.astype(np.uint8) * 255, Affine.scaling(zoom, zoom), size)
    assert (mask.pixels()[zoom // 2 :: zoom, zoom // 2 :: zoom] == grid).all()
    expected = coco.encode(np.asfortranarray(mask.pixels(), np.uint8))
    assert mask.to_json() == {"size": expected["size"], "counts": expected["counts"].decode()}
