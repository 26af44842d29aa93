import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support import media
from viewfinder.capture import open_source
from viewfinder.core.frame import LAYOUTS, RGB_LAYOUTS, Colour, Frame, rgb_matrix
from viewfinder.core.geometry import Affine, Rect, middle_of, tensor_to_frame
from viewfinder.runtime.contract import Normalisation

LEVELS = Normalisation(1, 0, 127.5)


@pytest.mark.parametrize("size", [(96, 64), (416, 416)])
def test_stretching_is_opencvs_resize(bench, size):
    frame = media.noise_frame("bgr24", (321, 241))
    expected = cv2.resize(frame.planes[0].reshape(241, 321, 3), size)[..., ::-1]
    warp = bench.warper(size, Normalisation(2 / 255, -1, 0))
    tensor = warp(frame, tensor_to_frame(size, frame.size, False))
    np.testing.assert_allclose((tensor + 1) * 255 / 2, expected, atol=2.01)


def test_a_letterbox_has_bars_of_the_padding(bench):
    frame = Frame.from_image(np.full((360, 1280, 3), 200, np.uint8), "rgb")
    tensor = bench.warper((64, 64), LEVELS)(frame, tensor_to_frame((64, 64), frame.size, True))
    assert (tensor == np.repeat([127.5, 200, 127.5], [23, 18, 23])[:, None, None]).all()
    tinted = bench.warper((64, 64), Normalisation(1, 0, (1, 2, 3)))
    assert (tinted(frame, tensor_to_frame((64, 64), frame.size, True))[:23] == (1, 2, 3)).all()


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_rotated_frame_stands_up(bench, rotation):
    frame = media.noise_frame("rgb24", (33, 21), rotation=rotation)
    upright = np.rot90(frame.planes[0].reshape(21, 33, 3), -rotation // 90)
    assert (bench.warper(frame.size, LEVELS)(frame, Affine()) == upright).all()


def test_a_batch_of_crops_with_the_frames_edges_repeated(bench):
    frame = media.noise_frame("rgb24", (33, 21))
    padded = np.pad(frame.planes[0].reshape(21, 33, 3), [(8, 8), (8, 8), (0, 0)], "edge")
    warp = bench.warper((16, 16), Normalisation(1, 0, None), batch=3)
    first, second, _ = warp(frame, Affine(x0=-8, y0=-8), Affine(0, -1, 41, 1, 0, 13))
    assert (first == padded[:16, :16]).all()
    assert (second == np.rot90(padded[-16:, -16:])).all()
    first, second, _ = warp(frame, Affine())
    assert (first == padded[8:24, 8:24]).all()


def test_each_slot_has_its_own_frame(bench):
    frames = [media.noise_frame(*kind) for kind in (("rgb24", (33, 21)), ("nv12", (640, 1200)))]
    maps = [tensor_to_frame((16, 16), frame.size, True) for frame in frames]
    together = bench.warper((16, 16), LEVELS, batch=3)(frames, *maps)
    for picture, frame, to_frame in zip(together, frames, maps, strict=False):
        np.testing.assert_array_equal(picture, bench.warper((16, 16), LEVELS)(frame, to_frame))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_what_lies_outside_a_slots_region_is_padding(bench, rotation):
    frame = media.noise_frame("rgb24", (33, 21), rotation=rotation)
    upright = np.rot90(frame.planes[0].reshape(21, 33, 3), -rotation // 90)
    expected = np.full(upright.shape, 127.5)
    expected[5:12, 3:13] = upright[5:12, 3:13]
    found = bench.warper(frame.size, LEVELS)(frame, Affine(), region=Rect(3, 5, 10, 7))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("matrix", ["bt601", "bt709"])
@pytest.mark.parametrize("full_range", [False, True])
def test_colours_survive_any_encoding(bench, tmp_path, layout, matrix, full_range):
    colours = np.array([[200, 30, 40], [20, 180, 60], [30, 50, 220], [8, 8, 8], [250, 250, 250]])
    picture = np.tile(colours.repeat(16, axis=0), (16, 1, 1)).astype(np.uint8)
    options = {"layout": layout, "matrix": matrix, "full_range": full_range}
    frame = open_source(str(media.write_video(tmp_path / "bars.mkv", [picture], **options))).read()
    tensor = bench.warper(frame.size, LEVELS)(frame, Affine())
    np.testing.assert_allclose(tensor[8, 8::16], colours, atol=4)


def test_the_kernel_matches_its_reference_with_one_captured_graph(benches):
    size = 97, 65
    kernel, reference = (bench.warper(size, LEVELS) for bench in benches)
    colours = itertools.cycle(itertools.product(["bt601", "bt709", "bt2020"], [False, True]))
    turned = Affine(math.cos(0.4), -math.sin(0.4), 20.3, math.sin(0.4), math.cos(0.4), -9.1)
    sizes = [(1920, 1080), (321, 241), (2, 2), (1, 1)]
    for layout, stored, rotation in itertools.product(LAYOUTS, sizes, [0, 90]):
        frame = media.noise_frame(layout, stored, rotation=rotation)
        if layout not in RGB_LAYOUTS.values():
            frame = replace(frame, colour=Colour(*next(colours)))
        for to_frame in turned, *(tensor_to_frame(size, frame.size, box) for box in (False, True)):
            difference = np.abs(kernel(frame, to_frame) - reference(frame, to_frame))
            # OpenCV places samples to 1/32 of a pixel, and the colour matrix doubles the effect.
            assert difference.max() <= 8, (layout, stored, rotation, to_frame)
            assert difference.mean() < 0.5, (layout, stored, rotation, to_frame)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "region", [Rect(0, 0, 240, 240), Rect(30, 50, 200, 90), Rect(5, 9, 20, 31)]
)
@pytest.mark.parametrize("kind", ["bilinear", "bicubic"])
def test_pillows_resize_and_crop(bench, kind, region, rotation):
    stored = np.random.default_rng(0).integers(64, 192, (240, 240, 3), np.uint8)
    frame, (left, top, width, height) = Frame.from_image(stored, "rgb"), region
    upright = Image.fromarray(np.rot90(stored, -rotation // 90))
    resized = [int(56 * side / min(width, height)) for side in (width, height)]
    x, y = (round((side - 48) / 2) for side in resized)
    cut = upright.crop((left, top, left + width, top + height))
    expected = np.asarray(cut.resize(resized, Image.Resampling[kind.upper()]))[
        y : y + 48, x : x + 48
    ]
    warp = bench.warper((48, 48), LEVELS._replace(resize=f"pillow-{kind}"))
    to_frame = middle_of((48, 48), region.size, 48 / 56.5).then(Affine(x0=left, y0=top))
    found = warp(replace(frame, rotation=rotation), to_frame, region=region)
    np.testing.assert_allclose(found, expected, atol=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pillows_filter_takes_each_channel_at_its_own_resolution(bench, layout):
    frame, size = media.noise_frame(layout, (240, 160)), (48, 36)
    planes = (Image.fromarray(frame.texels(c)[..., c.offset].astype("f4")) for c in frame.channels)
    samples = np.dstack([np.asarray(one.resize(size, Image.Resampling.BICUBIC)) for one in planes])
    matrix = rgb_matrix(frame.colour)
    warp = bench.warper(size, LEVELS._replace(resize="pillow-bicubic"))
    found = warp(frame, tensor_to_frame(size, frame.size, False))
    np.testing.assert_allclose(found, samples @ matrix[:, :3].T + matrix[:, 3], atol=3)
