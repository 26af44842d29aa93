"""The pool with the CPU's decoders, which keep of their container what NVDEC's do."""

import av
import numpy as np

from tests.support import markers, media
from viewfinder.capture.codec_pool import CodecPool, kind_of


def kind_and_codec(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        return kind_of(stream, next(container.decode(stream))), stream.codec_context


def test_a_decoder_stopped_midway_gives_the_next_file_of_its_kind_its_own_pictures(tmp_path):
    first = media.write_video(tmp_path / "a.mp4", markers.clip(20), b_frames=True)
    second = media.write_video(tmp_path / "b.mp4", markers.clip(30)[::-1], b_frames=True)
    (pool := CodecPool()).put(*kind_and_codec(first))
    codec = pool.take(kind := kind_and_codec(second)[0])
    assert pool.take(kind) is None
    with av.open(str(second)) as one, av.open(str(second)) as other:
        ours = [frame for packet in one.demux(video=0) for frame in codec.decode(packet)]
        for frame, right in zip(ours, other.decode(video=0), strict=True):
            assert frame.pts == right.pts
            np.testing.assert_array_equal(frame.to_ndarray(), right.to_ndarray())


def test_rotation_mirroring_colour_and_size_each_make_another_kind(tmp_path):
    def write(name, **options):
        return media.write_video(tmp_path / f"{name}.mp4", markers.clip(2), **options)

    files = (
        write("plain"),
        media.tag_rotation(write("turned"), 90, False),
        media.tag_rotation(write("mirrored"), 0, True),
        write("full", full_range=True),
        media.write_video(tmp_path / "small.mp4", [markers.picture()[:64, :64]] * 2),
    )
    assert len({kind_and_codec(path)[0] for path in files}) == len(files)
