"""The same picture gives the same tensor however it was saved."""

import itertools
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from keras_craug import InputError
from keras_craug.media import files, images
from tests.helpers import random

PICTURE = Image.fromarray(random().integers(0, 256, (3, 4, 3), dtype="uint8")).resize((48, 36))
GREY = np.asarray(PICTURE.convert("L"))


def read_back(image, path, **options):
    image.save(path, **options)
    return images.read(path, 12).astype(int)


def png_header(width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    size = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a.bmp", "RGB", {}, 0),
        ("a.TIFF", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.png", "RGBA", {}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("mislabelled.jpg", "RGB", {"format": "PNG"}, 0),
        ("a.gif", "RGB", {}, 12),
        ("a.png", "P", {}, 12),
        ("a.jpg", "RGB", {"quality": 98, "subsampling": 0, "progressive": True}, 3),
        ("a.jpg", "CMYK", {"quality": 98}, 3),
    ],
)
def test_formats_agree(name, mode, options, tolerance, tmp_path):
    expected = np.asarray(PICTURE.resize((12, 12), Image.Resampling.BILINEAR))
    actual = read_back(PICTURE.convert(mode), tmp_path / name, **options)
    np.testing.assert_allclose(actual, expected, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", GREY.astype("uint16") * 257),
        ("a.tif", GREY.astype("uint16") * 257),
        ("a.tif", GREY / np.float32(255)),
    ],
)
def test_deep_grey_is_scaled_not_clipped(name, pixels, tmp_path):
    expected = read_back(Image.fromarray(GREY).convert("RGB"), tmp_path / "plain.png")
    np.testing.assert_array_equal(read_back(Image.fromarray(pixels), tmp_path / name), expected)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.jpg"])
def test_exif_rotation(name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = PICTURE.transpose(Image.Transpose.ROTATE_90)
    actual = read_back(
        sideways,
        tmp_path / name,
        exif=exif,
        lossless=True,
        **{"quality": 98, "subsampling": 0} if name == "a.jpg" else {},
    )
    np.testing.assert_allclose(actual, read_back(PICTURE, tmp_path / "plain.png"), atol=3)


def test_heic(tmp_path):
    heif = pytest.importorskip("pillow_heif", reason="needs pillow-heif to write the file")
    heif.from_pillow(PICTURE).save(tmp_path / "a.heic", quality=95)
    expected = read_back(PICTURE, tmp_path / "plain.png")
    assert abs(images.read(tmp_path / "a.heic", 12) - expected).mean() < 3


def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(tmp_path):
    whole = read_back(PICTURE.resize((200, 200)), path := tmp_path / "a.jpg")
    raw = path.read_bytes()
    path.write_bytes(raw[:-2])
    np.testing.assert_array_equal(images.read(path, 12), whole)
    path.write_bytes(raw[:-40])
    with pytest.raises(InputError, match="truncated"):
        images.read(path, 12)


def test_transparency_is_white_whatever_colour_it_hides(tmp_path):
    assert (read_back(Image.new("RGBA", (5, 5), (9, 99, 0, 0)), tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side, tmp_path):
    (tmp_path / "huge.png").write_bytes(png_header(side, side))
    with pytest.raises(InputError, match="more than 250 megapixels"):
        images.probe(tmp_path / "huge.png")


def test_a_200_megapixel_photo_is_within_the_limit(tmp_path):
    (tmp_path / "phone.png").write_bytes(png_header(16320, 12240))
    assert images.probe(tmp_path / "phone.png").shape == (12240, 16320)


def test_every_real_image_loads_and_all_orientations_agree(real_data):
    root = real_data("formats")
    paths = [path for path in files.walk(root) if files.modality_of(path) == "image"]
    assert len(paths) > 150
    assert {images.read(path, 8).shape for path in paths} == {(8, 8, 3)}
    scenes = [images.read(root / f"exif/Landscape_{n}.jpg", 32).astype(int) for n in range(1, 9)]
    assert max(abs(a - b).mean() for a, b in itertools.combinations(scenes, 2)) < 1.5


def test_a_large_jpeg_is_reduced_to_nearly_the_same_pixels_even_without_its_end(tmp_path):
    PICTURE.resize((1600, 1200), Image.Resampling.BICUBIC).save(path := tmp_path / "a.jpg")
    whole, reduced = images.read(path, 96), images.read(path, 96, least_side=144)
    assert 0 < abs(whole.astype(int) - reduced).mean() < 0.5
    path.write_bytes(path.read_bytes()[:-2])
    np.testing.assert_array_equal(images.read(path, 96, least_side=144), reduced)
