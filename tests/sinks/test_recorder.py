from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.support import markers, media
from tests.support.waiting import until
from viewfinder import Result, ViewfinderError
from viewfinder.capture import open_source
from viewfinder.core.frame import Frame
from viewfinder.sinks.output import Output
from viewfinder.sinks.video import VideoWriter


def record(source_path, target, seek_after=None):
    source = open_source(str(source_path))
    with closing(source), closing(VideoWriter(Output(target), source.rate)) as recorder:
        for count, frame in enumerate(iter(source.read, None), start=1):
            recorder(Result(frame, {}, {}, 0))
            if count == seek_after:
                source.seek(0)
    return zip(*media.read_video(target), strict=True)


@pytest.mark.parametrize(
    ("timing", "expected"),
    [
        ({"times": [0, 33, 66, 500, 533]}, [0, 0.033, 0.066, 0.5, 0.533]),
        ({"rate": Fraction(24000, 1001)}, np.arange(5) * 1001 / 24000),
    ],
)
def test_times_and_colours_are_the_sources(tmp_path, timing, expected):
    source = media.write_video(tmp_path / "in.mp4", markers.clip(5), **timing)
    times, pictures = record(source, tmp_path / "out.mp4")
    assert times == pytest.approx(expected)
    np.testing.assert_allclose(pictures[0][140, 20].astype(int), [255, 0, 0], atol=6)
    np.testing.assert_allclose(pictures[0][260, 260].astype(int), [0, 0, 255], atol=6)


def test_time_goes_on_after_a_seek(video, tmp_path):
    times, _ = record(video, tmp_path / "out.mkv", seek_after=10)
    assert times == pytest.approx(np.arange(40) / 30, abs=1e-3)


def test_a_rotated_source_is_recorded_upright(tmp_path):
    upright = markers.picture((320, 160), red=(0, 0, 40, 40))
    source = media.write_video(tmp_path / "in.mp4", [np.ascontiguousarray(np.rot90(upright))])
    _, [picture] = record(media.tag_rotation(source, 90), tmp_path / "out.mov")
    assert np.abs(picture.astype(int) - upright).mean() < 3


def test_wide_pixels_are_made_square(tmp_path):
    source = media.write_video(tmp_path / "in.mp4", markers.clip(1), pixel_aspect=1.5)
    _, [picture] = record(source, tmp_path / "out.mp4")
    assert picture.shape == (320, 480, 3)
    assert picture[140, 55, 0] > 240 > picture[140, 65, 0]


def test_odd_sides_are_padded(tmp_path):
    picture = np.zeros((241, 321, 3), np.uint8)
    picture[:, 300] = 255
    _, [recorded] = record(media.write_video(tmp_path / "in.mkv", [picture]), tmp_path / "out.mp4")
    assert recorded.shape == (242, 322, 3)
    assert set(recorded[:241, :, 1].argmax(axis=1)) == {300}


def test_a_full_disk_is_reported(video, tmp_path):
    (tmp_path / "out.mp4").symlink_to("/dev/full")
    with pytest.raises(ViewfinderError, match=r"Cannot write .*out\.mp4: No space"):
        record(video, tmp_path / "out.mp4")


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_from_the_moment_that_it_exists_it_plays(video, tmp_path, name):
    frames, target = media.frames_of(video), tmp_path / name
    with closing(VideoWriter(Output(target), 30)) as writer:
        for frame in frames:
            writer(Result(replace(frame, arrival=1.0), {}, {}, 0))  # as a camera's
            until(lambda: writer.room() == 8)
            if target.exists() and target.stat().st_size:
                break
        assert 1 <= frame.number < 20 and until(lambda: len(media.read_video(target)))


@pytest.mark.parametrize("size", [(320, 240), (322, 242)])
def test_the_shader_converts_to_nv12_as_ffmpeg_does(canvas, size):
    noise = np.random.default_rng(0).integers(256, size=(size[1] // 2, size[0] // 2, 3), dtype="u1")
    picture = noise.repeat(2, 0).repeat(2, 1)
    scenes = [Result(Frame.from_image(one, "rgb"), {}, {}, 0) for one in (picture, picture[::-1])]
    waits = [canvas.begin_nv12(scene, size) for scene in scenes]
    for wait, small in zip(waits, (noise, noise[::-1].copy()), strict=True):
        frame = av.VideoFrame.from_ndarray(small, "rgb24")
        y, u, v = frame.reformat(
            format="yuv444p", dst_colorspace="ITU709", src_color_range=2, dst_color_range=1
        ).to_ndarray()
        luma, chroma = np.split(wait().astype(int), [size[1]])
        np.testing.assert_allclose(luma, y.repeat(2, 0).repeat(2, 1), atol=1)
        np.testing.assert_allclose(chroma, np.dstack([u, v]).reshape(len(u), -1), atol=1)
