import os
from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support import markers, media
from viewfinder import ViewfinderError
from viewfinder.capture import open_source
from viewfinder.geometry import Affine
from viewfinder.runtime.cpu.warp import sample_rgb


def frames_of(path):
    source = open_source(str(path))
    frames = list(iter(source.read, None))
    source.close()
    return frames


def rgb(frame):
    return sample_rgb(frame, Affine(), frame.size)


def test_every_frame_of_a_video_comes_in_order(video):
    frames = frames_of(video)
    assert [frame.number for frame in frames] == list(range(30))
    for frame, picture in zip(frames, markers.clip(30), strict=True):
        assert np.abs(rgb(frame).astype(int) - picture).mean() < 2


def test_frames_keep_their_own_times(tmp_path):
    uneven = media.write_video(tmp_path / "a.mp4", markers.clip(5), times=[0, 33, 66, 500, 533])
    assert [f.time for f in frames_of(uneven)] == pytest.approx([0, 0.033, 0.066, 0.5, 0.533])
    film = media.write_video(tmp_path / "b.mp4", markers.clip(5), rate=Fraction(24000, 1001))
    assert [f.time for f in frames_of(film)] == pytest.approx(np.arange(5) * 1001 / 24000)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path, video):
    whole, path = video.read_bytes(), tmp_path / f"latin1{video.suffix}"
    assert b"Lavf" in whole  # the muxer's name
    path.write_bytes(whole.replace(b"Lavf", "Café".encode("latin-1")))
    assert len(frames_of(path)) == 30


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_rotation_tag_is_obeyed(tmp_path, rotation):
    upright = markers.picture((320, 160), red=(0, 0, 40, 40))
    stored = np.ascontiguousarray(np.rot90(upright, rotation // 90))
    [frame] = frames_of(
        media.tag_rotation(media.write_video(tmp_path / "a.mp4", [stored]), rotation)
    )
    assert np.abs(rgb(frame).astype(int) - upright).mean() < 2


def test_a_seek_lands_on_the_frame_shown_at_that_time(video):
    source = open_source(str(video))
    shots = {source.read().shot}
    for seconds, number in (0.51, 15), (0.1, 3), (0.99, 29), (0, 0):
        source.seek(seconds)
        frame = source.read()
        left, top, *_ = markers.moving_box(number)
        assert (frame.number, frame.time) == (number, pytest.approx(number / 30))
        assert rgb(frame)[top + 20, left + 20, 0] > 240
        shots.add(frame.shot)
    assert len(shots) == 5


def test_a_folder_gives_its_pictures_in_name_order(tmp_path, caplog):
    for name, mode, width in ("b.PNG", "RGBA", 21), ("a%d.jpg", "RGB", 33), ("d.png", "P", 5):
        Image.new("RGB", (width, 9), (255, 0, 0)).convert(mode).save(tmp_path / name)
    for name in "notes.txt", "c.jpg", "._a.jpg":
        (tmp_path / name).write_text("no picture")
    frames = frames_of(tmp_path)
    assert [frame.source for frame in frames] == [
        str(tmp_path / name) for name in ("a%d.jpg", "b.PNG", "d.png")
    ]
    assert [frame.size for frame in frames] == [(33, 9), (21, 9), (5, 9)]
    np.testing.assert_allclose([rgb(frame)[4, 2] for frame in frames], [[255, 0, 0]] * 3, atol=3)
    assert ["c.jpg" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pictures_exif_orientation_is_obeyed_as_opencv_does(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(markers.picture((96, 64), red=(0, 0, 32, 16))).save(
        tmp_path / "a.jpg", exif=exif
    )
    [frame] = frames_of(tmp_path / "a.jpg")
    expected = cv2.imread(str(tmp_path / "a.jpg"))[..., ::-1]
    np.testing.assert_allclose(rgb(frame).astype(int), expected, atol=2)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "a.png")
    assert (rgb(frames_of(tmp_path / "a.png")[0]) == 128).all()


@pytest.mark.parametrize("suffix", ["avi", "ts", "flv", "h264"])
def test_times_and_seeks_in_loose_containers(tmp_path, suffix):
    path = media.write_video(tmp_path / f"a.{suffix}", markers.clip(100), rate=25, b_frames=True)
    assert [frame.time for frame in frames_of(path)] == pytest.approx(np.arange(100) / 25)
    source = open_source(str(path))
    source.read()
    for number in 87, 13, 99:
        source.seek(number / 25)
        frame, (left, top, *_) = source.read(), markers.moving_box(number)
        assert frame.number == number and rgb(frame)[top + 20, left + 20, 0] > 200


def test_joined_recordings_keep_time_rising(tmp_path):
    part = media.write_video(tmp_path / "a.ts", markers.clip(10), rate=25).read_bytes()
    (tmp_path / "b.ts").write_bytes(part * 2)
    assert [f.time for f in frames_of(tmp_path / "b.ts")] == pytest.approx(np.arange(20) / 25)


def test_a_video_that_is_cut_short_says_so(tmp_path, caplog):
    path = media.write_video(tmp_path / "a.mkv", markers.clip(120))
    assert len(frames_of(path)) == 120 and not caplog.messages
    os.truncate(path, path.stat().st_size // 2)
    assert 0 < len(frames_of(path)) < 70
    assert "of its 4.0 seconds" in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.mp4", "There is no file named"),
        ("empty", "has no pictures"),
        ("text.mp4", "Cannot read"),
        ("text.txt", "Cannot read"),
        ("text.jpg", "Cannot read"),
        ("wide.png", "8200 x 1 pixels"),
        ("977", "Cannot read the camera /dev/video977.* Plug it in"),
        ("rtsp://me:secret@127.0.0.1/a", "not supported"),
    ],
)
def test_a_bad_source_is_explained(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    Image.new("L", (8200, 1)).save("wide.png")
    for suffix in "mp4", "txt", "jpg":
        (tmp_path / f"text.{suffix}").write_text("words\n" * 1000)
    with pytest.raises(ViewfinderError, match=message) as raised:
        frames_of(name)
    assert "secret" not in str(raised.value)
