"""Interlaced and HDR video, against FFmpeg's deinterlacer and the formulas of BT.2100."""

from contextlib import closing

import av
import cv2
import numpy as np
import pytest

from tests.support import hdr, markers, media
from tests.support.live import rgb
from tests.support.matching import iou, rows
from tests.support.media import frames_of
from viewfinder import Pipeline
from viewfinder.capture import open_source

SIZE = 640, 480


def by_yadif(path):
    with av.open(str(path)) as container:
        return media.filtered(list(container.decode(video=0)), ("yadif", "parity=tff"))


def luma(frame):
    return frame.to_ndarray()[: frame.height]


@pytest.fixture(scope="module")
def photo(photos):
    return np.ascontiguousarray(cv2.resize(photos[0], SIZE)[..., ::-1])


@pytest.mark.parametrize("is_flagged", [True, False])
def test_interlaced_video_is_as_yadif_gives_it(tmp_path, photo, is_flagged):
    path = media.write_interlaced(tmp_path / "a.mp4", media.panning(photo, 24), is_flagged)
    frames = frames_of(path)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 25)
    for ours, theirs in zip(frames, by_yadif(path), strict=True):
        np.testing.assert_array_equal(ours.planes[0], luma(theirs))
    with closing(open_source(str(path))) as source:
        source.read()
        source.seek(7 / 25)
        assert [frame.time for frame in iter(source.read, None)] == [f.time for f in frames[7:]]


def test_progressive_video_is_untouched_even_with_fine_stripes(tmp_path, photo):
    striped = photo.copy()
    striped[100:200:2] = 0  # as of a blind, or a shirt
    fields = media.panning(striped, 10)
    frames = frames_of(media.write_frames(tmp_path / "a.mp4", fields))
    for ours, original in zip(frames, fields, strict=True):
        np.testing.assert_array_equal(ours.planes[0], luma(original))


@pytest.mark.parametrize("transfer", ["hlg", "pq"])
@pytest.mark.parametrize("white", [203, 100])
@pytest.mark.slow
def test_hdr_gives_the_picture_that_it_was_made_from(tmp_path, photo, transfer, white):
    picture = np.vstack([photo, markers.picture((640, 80), red=(0, 0, 80, 80))])
    encoded = [hdr.frame(picture, transfer, white=white) for _ in range(3)]
    frames = frames_of(media.write_frames(tmp_path / "a.mp4", encoded))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert np.abs(rgb(frames[2]) - picture).mean() < 3
    assert rgb(frames[2])[520, 40, 0] > 245


@pytest.fixture(scope="module")
def coco(extra_data):
    paths = sorted((extra_data / "coco/images").iterdir())
    return [np.ascontiguousarray(cv2.resize(cv2.imread(str(p)), SIZE)[..., ::-1]) for p in paths]


@pytest.fixture(scope="module")
def detector(tiny):
    with Pipeline(tiny, backend="onnxruntime") as pipeline:
        yield pipeline


def without_twin(frames, others):
    return sum(
        not (iou(row, other[other[:, 5] == row[5]]) >= 0.5).any()
        for found, other in zip(frames, others, strict=True)
        for row in found
    )


def encoded_within(size, path, frames):
    """At one CRF, x264 would give HDR a third fewer bits, since it uses less of the range."""
    for crf in range(14, 19) if size else [18]:
        media.write_frames(path, frames, crf=str(crf), preset="veryfast")
        if path.stat().st_size <= size:
            break
    return path


@pytest.mark.slow
def test_hdr_misses_and_adds_about_as_many_objects_as_sdr(tmp_path, coco, detector):
    truth, errors, size = [rows(detector(picture, "rgb")) for picture in coco], {}, 0
    for transfer, bits in ("sdr", 8), ("hlg", 10), ("pq", 10):
        frames = [hdr.frame(picture, transfer, bits) for picture in coco]
        path = encoded_within(size, tmp_path / f"{transfer}.mp4", frames)
        size = size or path.stat().st_size
        found = [rows(result) for result in detector.run(path)]
        errors[transfer] = without_twin(truth, found) + without_twin(found, truth)
    print(f"Missed or added, of {sum(map(len, truth))} objects: {errors}")
    assert max(errors["hlg"], errors["pq"]) <= 1.5 * errors["sdr"]


@pytest.mark.slow
def test_interlaced_video_gives_the_objects_of_ffmpegs_deinterlacing(tmp_path, coco, detector):
    fields = [field for picture in coco for field in media.panning(picture, 4)]
    path = media.write_interlaced(tmp_path / "a.mp4", fields)
    ours = [rows(result) for result in detector.run(path)]
    theirs = [rows(detector(frame.to_ndarray(format="rgb24"), "rgb")) for frame in by_yadif(path)]
    count, missed = sum(map(len, theirs)), without_twin(theirs, ours)
    print(f"Of {count} objects after yadif, {missed} are missed")
    assert count > 300 and max(missed, without_twin(ours, theirs)) <= 0.1 * count
