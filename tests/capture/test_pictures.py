import json
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from tests.support import hdr, markers, media
from tests.support.data import REFERENCES
from tests.support.live import rgb
from tests.support.media import frames_of
from viewfinder import ViewfinderError
from viewfinder.capture.folders import in_natural_order

RAMP = np.tile(np.arange(256), (16, 1))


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
    others, unreadable = caplog.messages
    assert "2 other files (._a.jpg, notes.txt)" in others and "c.jpg" in unreadable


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


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_a_raw_tiff_that_is_turned_is_upright(tmp_path, mode):
    Image.fromarray(np.uint8(RAMP)).convert(mode).save(tmp_path / "a.tif", tiffinfo={0x112: 6})
    np.testing.assert_array_equal(rgb(frames_of(tmp_path / "a.tif")[0])[..., 0], np.rot90(RAMP, -1))


def test_a_png_with_a_colour_profile_survives_ffmpeg(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(np.uint8(RAMP)).convert("RGB").save(tmp_path / "a", "PNG", icc_profile=profile)
    for _ in range(3):
        np.testing.assert_array_equal(rgb(frames_of(tmp_path / "a")[0])[..., 0], RAMP)


@given(st.lists(st.integers(0, 10**30), unique=True), st.sampled_from(["{}", "a1/b{}.x2", "{:04}"]))
def test_numbered_files_come_in_the_order_of_their_numbers(numbers, name):
    paths = [Path(name.format(number)) for number in numbers]
    assert in_natural_order(paths) == [Path(name.format(number)) for number in sorted(numbers)]


@given(st.lists(st.text("aA019²٣._-", min_size=1, max_size=6).map(Path)))
def test_the_order_of_any_names_does_not_depend_on_how_they_are_listed(paths):
    assert in_natural_order(paths) == in_natural_order(reversed(paths))


def test_nothing_in_a_folder_is_left_out_in_silence(tmp_path, caplog):
    (tmp_path / "sub").mkdir()
    grey = Image.new("L", (8, 8))
    for name in "10.jpg", "sub/1.jpg":
        grey.save(tmp_path / name)
    grey.save(tmp_path / "2.tif", save_all=True, append_images=[grey] * 2)
    shutil.copy(REFERENCES / "tiled.heic", tmp_path / "1.HEIC")
    assert [Path(frame.source).name for frame in frames_of(tmp_path)] == [
        "1.HEIC",
        "2.tif",
        "10.jpg",
    ]
    assert "1 sub-folder (sub)" in caplog.text and "2.tif has 3 pages" in caplog.text
    found = [frame.source for frame in frames_of(tmp_path / "**/*.jpg")]
    assert found == [str(tmp_path / "10.jpg"), str(tmp_path / "sub/1.jpg")]
    caplog.clear()
    assert len(frames_of(tmp_path / "*")) == 3 and "1 sub-folder (sub)" in caplog.text


def test_the_glob_that_is_advised_works(tmp_path):
    (folder := tmp_path / "Trip [2024]").mkdir()
    media.write_video(folder / "a.mkv", markers.clip(2))
    with pytest.raises(ViewfinderError, match="has no pictures") as refusal:
        frames_of(folder)
    assert len(frames_of(str(refusal.value).split("'")[1])) == 2


@pytest.mark.parametrize(("name", "step"), [("a.tif", 1), ("a.webp", 0.04), ("a.png", 0.04)])
def test_each_page_or_frame_of_one_file_is_read(tmp_path, name, step):
    first, *others = (Image.new("RGB", (8, 8), (level,) * 3) for level in (10, 100, 200))
    first.save(tmp_path / name, save_all=True, append_images=others, duration=40, lossless=True)
    seen = [(frame.time, rgb(frame)[0, 0, 0]) for frame in frames_of(tmp_path / name)]
    assert seen == [(0, 10), (step, 100), (2 * step, 200)]


@pytest.mark.parametrize("name", ["a.heic", "misnamed.jpg", "nameless"])
def test_an_iphones_heic_is_whole_and_upright(tmp_path, name):
    [frame] = frames_of(shutil.copy(REFERENCES / "tiled.heic", tmp_path / name))
    upright = markers.picture((192, 320), red=(0, 0, 40, 40), blue=(152, 280, 192, 320))
    assert np.abs(rgb(frame) - upright).mean() < 2


def test_pictures_in_hdr_are_tone_mapped(tmp_path):
    shutil.copy(REFERENCES / "hlg.heic", tmp_path)
    levels = np.repeat([0, (26 / 203) ** (1 / 2.4), 1], 64) * 255  # its grey card has 26 nits
    picture = np.broadcast_to(levels[None, :, None], (64, 192, 3))
    media.write_frames(tmp_path / "a.avif", [hdr.frame(picture, "hlg")], codec="libsvtav1", crf="1")
    for frame in frames_of(tmp_path):
        np.testing.assert_allclose(rgb(frame)[32, 32::64], picture[32, 32::64], atol=8)


@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "colour.png", "colour.tif", "colour.ppm"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_samples_give_their_eight_bit_twin(tmp_path, caplog, name, bits):
    twin = np.dstack([RAMP, RAMP // 2, RAMP // 4] if "colour" in name else [RAMP] * 3)
    samples = (twin << (bits - 8)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / name), samples[..., ::-1] if "colour" in name else samples[..., 0])
    np.testing.assert_array_equal(rgb(frames_of(tmp_path / name)[0]), twin)
    assert (f"read as {bits}-bit" in caplog.text) == (bits < 16)


def test_deep_pages_and_deep_video_give_their_twin(tmp_path):
    twin = np.dstack([RAMP, RAMP // 2, RAMP // 4])
    samples = np.uint16(twin << 4)
    cv2.imwritemulti(str(tmp_path / "a.tif"), [samples[..., ::-1]] * 2)
    frames = [av.VideoFrame.from_ndarray(samples, "rgb48le").reformat(format="gbrp16le")] * 2
    for path in tmp_path / "a.tif", media.write_frames(tmp_path / "a.mkv", frames, codec="ffv1"):
        np.testing.assert_allclose([rgb(frame) for frame in frames_of(path)], [twin] * 2, atol=1)


def test_a_hot_pixel_that_hides_the_depth_is_named_once(tmp_path, caplog):
    samples = np.uint16(RAMP << 4)
    samples[0, 0] = 65535
    for name in "a.png", "b.png":
        cv2.imwrite(str(tmp_path / name), samples)
    assert len(frames_of(tmp_path)) == 2 and caplog.text.count("hot pixels") == 1


def test_floats_are_read_only_where_white_is_known(tmp_path):
    Image.fromarray(np.float32(RAMP / 255)).save(path := tmp_path / "a.tif")
    np.testing.assert_array_equal(rgb(frames_of(path)[0])[..., 0], RAMP)
    Image.fromarray(np.float32(RAMP * 3)).save(path)
    with pytest.raises(ViewfinderError, match="floating-point samples from 0 to 765"):
        frames_of(path)


@pytest.mark.parametrize("size", [(9248, 6936), (16384, 800)], ids=["photo", "panorama"])
@pytest.mark.slow
def test_a_large_picture_is_read_and_drawn(cli, backend, model, tmp_path, size):
    width, height = size
    box = [width * 7 // 8, height * 7 // 8, width, height]
    Image.fromarray(markers.picture(size, red=box)).save(tmp_path / "a.jpg")
    flags = "--headless", "--backend", backend.target.backend, "--results", "-"
    status, line, _ = cli(
        "run", tmp_path / "a.jpg", "-m", model, *flags, "--screenshot", tmp_path / "b.jpg"
    )
    assert (status, [found["box"] for found in json.loads(line)["objects"]]) == (0, [box])
    with Image.open(tmp_path / "b.jpg") as shot:
        assert shot.size == size and shot.getpixel((width * 31 // 32, height * 31 // 32))[0] > 240
