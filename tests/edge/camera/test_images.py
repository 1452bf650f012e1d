import csv
import io
import struct
import zlib
from datetime import datetime

import numpy as np
import pillow_heif
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tests.support.cameras import RED, ground, save, save_video, with_animal
from trapline.camera.crops import WHOLE, cut
from trapline.camera.images import read_image, read_photo
from trapline.camera.pictures import FilePicture
from trapline.camera.replay import video
from trapline.errors import InputError
from trapline.sensing import Box

PHOTO = with_animal(ground(size=(96, 64)), RED, 4, 4, side=30)
GREY = ground(size=(96, 64))


def differs_by(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("name", ["A.JPG", "ñandú 1.jpeg", "a.png", "a.TIF", "a.bmp", "a.webp"])
def test_each_format_gives_the_same_picture(tmp_path, name):
    Image.fromarray(PHOTO).save(tmp_path / name, quality=95)
    assert differs_by(read_image(tmp_path / name), PHOTO) < 3


def test_a_phones_heic_is_read(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(PHOTO)).save(tmp_path / "IMG_1.HEIC", quality=95)
    assert differs_by(read_image(tmp_path / "IMG_1.HEIC"), PHOTO) < 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_rotated_picture_comes_upright(tmp_path, suffix, orientation, turns):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.rot90(PHOTO, turns)).save(
        path, exif=exif, **{"quality": 95} if suffix == "jpg" else {}
    )
    assert differs_by(read_image(path), PHOTO) < 3
    assert read_photo(path).size == (96, 64)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.jpg", Image.fromarray(GREY[..., 0])),
        ("cmyk.jpg", Image.fromarray(GREY).convert("CMYK")),
        ("palette.png", Image.fromarray(GREY).quantize()),
        ("deep.png", Image.fromarray(GREY[..., 0].astype(np.uint16) * 257)),
        ("deep.tif", Image.fromarray(GREY[..., 0].astype(np.uint16) * 257)),
    ],
)
def test_grey_cmyk_palette_and_16_bit_pictures_keep_their_brightness(tmp_path, name, image):
    image.save(tmp_path / name)
    assert differs_by(read_image(tmp_path / name), GREY) < 4


def test_what_is_hidden_under_transparency_stays_hidden(tmp_path):
    Image.new("RGBA", (8, 8), (*RED, 0)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


def test_a_large_jpeg_is_decoded_small_and_again_for_a_small_crop(tmp_path):
    path = save(tmp_path / "a.jpg", ground(size=(2048, 1536)))
    assert read_image(path, min_side=200).shape == (384, 512, 3)
    assert FilePicture(path).rgb(Box(0.5, 0.5, 0.625, 0.625), 192).shape == (192, 256, 3)


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(tmp_path, side):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "PNG")
    data = bytearray(file.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="too large: the limit is 65 megapixels"):
        FilePicture(tmp_path / "a.png")


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(
    derandomize=True, max_examples=150, suppress_health_check=list(HealthCheck), deadline=None
)
@given(
    st.sampled_from(["jpg", "png", "webp"]),
    st.floats(0, 0.99),
    st.integers(0, 400),
    st.integers(0, 255),
)
@example("jpg", 0.0, 44, 1)
def test_a_damaged_file_is_read_or_named_but_never_crashes(tmp_path, suffix, kept, at, byte):
    path = save(tmp_path / f"a.{suffix}", PHOTO, taken=1)
    data = bytearray(path.read_bytes())
    path.write_bytes(data[: int(len(data) * kept * 0.95)])
    with pytest.raises(InputError, match=f"a.{suffix}"):
        FilePicture(path)
    data[at] = byte
    path.write_bytes(data)
    try:
        assert FilePicture(path).planes((32, 24)).shape == (3, 24, 32)
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("stamp", "offset", "expected"),
    [
        ("2026:06:01 12:30:05", "+02:00", "2026-06-01T12:30:05+02:00"),
        ("2026:06:01 12:30:05\0", "   :  ", "2026-06-01T12:30:05"),
        ("0000:00:00 00:00:00", "", None),
    ],
)
def test_the_exif_time_keeps_its_own_zone(tmp_path, stamp, offset, expected):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {ExifTags.Base.DateTimeOriginal: stamp, ExifTags.Base.OffsetTimeOriginal: offset}
    )
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", exif=exif)
    taken = read_photo(tmp_path / "a.jpg").taken
    assert (taken and taken.isoformat()) == expected


def test_every_trail_cameras_file_is_read_with_its_time(shared_data):
    folder = shared_data / "camera_files"
    for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
        if row["timestamp"]:
            picture = FilePicture(folder / row["path"])
            assert picture.taken == datetime.fromisoformat(row["timestamp"])
        else:
            [(_, picture), *_, (last_s, _)] = video(folder / row["path"], fps=1)
            assert last_s >= 5
        height, width, _ = picture.rgb(WHOLE, 10).shape
        assert width > height and picture.planes((320, 240))[0].std() > 5


def test_a_video_is_sampled_at_the_stations_rate(tmp_path):
    path = save_video(tmp_path / "a.mp4", [PHOTO] * 60, fps=30, codec="mp4v")
    assert [offset for offset, _ in video(path, 5)] == pytest.approx(np.arange(10) / 5)


def test_a_video_that_is_cut_off_is_played_and_then_named(tmp_path):
    path = save_video(tmp_path / "a.avi", [ground()] * 20)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = video(path, 5)
    assert next(frames)[1].size == (640, 480)
    with pytest.raises(InputError, match="cut off"):
        list(frames)


def test_a_fine_pattern_does_not_alias():
    stripes = np.zeros((1080, 1920, 3), np.uint8)
    stripes[:, ::3] = 255
    assert np.ptp(cut(stripes, WHOLE, 200)) < 40


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 600), st.integers(0, 440), st.integers(1, 640), st.integers(1, 480))
def test_a_cut_holds_its_box_and_nothing_else(left, top, width, height):
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[top : top + height, left : left + width] = RED
    tile = cut(frame, Box(left / 640, top / 480, (left + width) / 640, (top + height) / 480), 48)
    assert tile.shape == (48, 48, 3) and np.abs(tile - np.array(RED)).max() <= 1
