import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.seeded import FRAMES, REFERENCES
from viewfinder.graph.conventions import Fitting

SIZES = st.tuples(st.integers(1, 8192), st.integers(1, 8192))


@pytest.mark.parametrize("frame", FRAMES)
def test_frames_lie_where_the_makers_lay_them(frame):
    def recorded(name):
        return tuple(np.load(REFERENCES / f"{name}.npz")["places"][FRAMES.index(frame)])

    limit = (1333, 800) if frame[0] >= frame[1] else (800, 1333)
    assert Fitting(limit, 0, False, (0, 0, 0)).place(frame, limit) == recorded("torchvision")
    for name, side, short in ("matterport", 1024, 800), ("matterport-small", 256, 192):
        square = side, side
        assert Fitting(square, short, True, (0, 0, 0)).place(frame, square) == recorded(name)


@given(SIZES, SIZES, st.integers(0, 2000), st.booleans())
def test_a_frame_stays_within_the_input_and_keeps_its_shape(frame, limit, short_side, centred):
    left, top, width, height = Fitting(limit, short_side, centred, (0, 0, 0)).place(frame, limit)
    assert min(left, top) >= 0 and left + width <= limit[0] and top + height <= limit[1]
    assert abs(width * frame[1] - height * frame[0]) <= sum(frame)
