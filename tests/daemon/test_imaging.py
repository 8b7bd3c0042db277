import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard import ladder
from postcard.errors import InputError
from postcard.imaging import Image, decode, eight_bit, fewest_channels, grey, pack

RANDOM = np.random.default_rng(0)
DEEP = RANDOM.integers(0, 4096, (37, 53, 3), np.uint16)
SHALLOW = (DEEP >> 4).astype(np.uint8)


def written(suffix, pixels, *options):
    """By OpenCV, which takes colour as BGR."""
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return Image(cv2.imencode(suffix, np.ascontiguousarray(pixels), options)[1].tobytes())


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0], SHALLOW, SHALLOW[..., 0]])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".png", ()), (".pnm", ())] + [(".tif", (cv2.IMWRITE_TIFF_COMPRESSION, k)) for k in (1, 5, 8)],
)
def test_files_keep_every_bit(pixels, suffix, options):
    decoded = decode(written(suffix, pixels, *options))
    assert decoded.dtype == pixels.dtype
    np.testing.assert_array_equal(decoded, pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_deep_colour_with_alpha(suffix):
    rgba = np.dstack([DEEP, np.full(DEEP.shape[:2], 65535, np.uint16)])
    np.testing.assert_array_equal(decode(written(suffix, rgba)), DEEP)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
@pytest.mark.parametrize("order", ["big", "little"])
@pytest.mark.parametrize(
    "layout",
    [{}, {"compress": "lzw"}, {"interleave": "band"}, {"tiled": True, "compress": "deflate"}],
)
@pytest.mark.parametrize("bands", [1, 3])
def test_deep_tiffs_as_gdal_writes_them(tmp_path, order, layout, bands):
    import rasterio

    colour = {"photometric": "rgb"} if bands == 3 else {}
    shape = {"width": 53, "height": 37, "count": bands, "dtype": "uint16"}
    with rasterio.open(tmp_path / "a.tif", "w", endianness=order, **shape, **layout, **colour) as f:
        f.write(DEEP.transpose(2, 0, 1)[:bands])
    decoded = decode(Image((tmp_path / "a.tif").read_bytes()))
    np.testing.assert_array_equal(decoded, DEEP[..., :bands].squeeze())


def png(width, height, depth, kind, rows):
    def chunk(name, body):
        return (
            struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    return Image(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


def test_deep_grey_with_alpha():
    rows = b"".join(b"\0" + row[:, :2].astype(">u2").tobytes() for row in DEEP)
    np.testing.assert_array_equal(decode(png(53, 37, 16, 4, rows)), DEEP[..., 0])


@pytest.mark.parametrize("maxval", [256, 1023, 4095, 65535])
def test_pgm_values_are_kept_whatever_the_maxval(maxval):
    pixels = DEEP[..., 0] % maxval
    header = f"P5\n# made by a camera 9\n53 37\n{maxval}\n".encode()
    np.testing.assert_array_equal(decode(Image(header + pixels.astype(">u2").tobytes())), pixels)


@pytest.mark.parametrize(
    "pixels", [DEEP[..., 0].astype(np.int32) - 99, DEEP[..., 0] * np.int32(999)]
)
def test_wide_integers_are_not_clipped(pixels):
    np.testing.assert_array_equal(decode(Image(saved(PIL.Image.fromarray(pixels), "tiff"))), pixels)


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(kind, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    data = saved(PIL.Image.fromarray(SHALLOW), kind, exif=exif)
    expected = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(decode(Image(data)), expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.9])
@pytest.mark.parametrize(
    "image",
    [
        written(".jpg", SHALLOW),
        *(written(s, p) for s in (".png", ".pnm", ".tif") for p in (DEEP, SHALLOW)),
    ],
)
def test_a_cut_file_is_refused(image, share):
    with pytest.raises(InputError, match=r"cut short|empty"):
        decode(Image(image.data[: int(share * len(image.data))]))


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from([".jpg", ".png", ".pnm", ".tif"]), st.integers(-200, 200), st.integers(0, 255)
)
def test_a_damaged_byte_gives_pixels_or_an_input_error(suffix, at, value):
    data = bytearray(written(suffix, SHALLOW if suffix == ".jpg" else DEEP).data)
    data[at] = value
    try:
        assert grey(decode(Image(bytes(data)))).ndim == 2
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_header_is_refused_before_decoding(side):
    with pytest.raises(InputError, match="more than 64,000,000 pixels"):
        decode(png(side, side, 8, 0, b""))


def test_raw_images_round_trip_and_their_size_is_checked():
    for pixels in (DEEP, DEEP.astype(">u2")[..., 0], SHALLOW, DEEP[..., 0].astype("f4")):
        np.testing.assert_array_equal(decode(pack(pixels)), pixels)
    with pytest.raises(InputError, match="takes 4 bytes"):
        decode(Image(b"abc", "mono8", 2, 2))


def test_twelve_bits_in_sixteen_are_neither_clipped_nor_crushed():
    np.testing.assert_allclose(eight_bit(DEEP), SHALLOW, atol=1.5)
    np.testing.assert_allclose(grey(DEEP) / 16, grey(SHALLOW), atol=1.5)


def test_a_thin_strip_keeps_a_row_at_every_rung():
    strip = np.zeros((3, 5000), np.uint8)
    shapes = [decode(Image(ladder.encode(strip, rung))).shape for rung in ladder.LADDER]
    assert shapes == [(1, rung.max_side_px) for rung in ladder.LADDER]


def test_gaps_and_lone_stars_leave_a_picture():
    depth = np.array([[1, 2, np.nan], [np.inf, -3.4e38, 2]], np.float32)
    assert grey(depth).tolist() == [[1, 2, 0], [0, 0, 2]]
    assert eight_bit(depth).tolist() == [[128, 255, 0], [0, 0, 255]]
    sky = np.zeros((100, 100), np.uint16)
    assert not eight_bit(sky).any()
    sky[5, 5] = 900
    assert eight_bit(sky)[5, 5] == 255


@pytest.mark.parametrize("channel", range(3))
@pytest.mark.parametrize("place", [(0, 0), (2, 3), (4, 6)])
def test_grey_in_colour_is_sent_as_grey_and_one_coloured_pixel_keeps_colour(channel, place):
    plain = np.random.default_rng(0).integers(200, size=(5, 7), dtype=np.uint8)
    pixels = np.dstack([plain] * 3)
    assert np.array_equal(fewest_channels(pixels), grey(pixels))
    assert ladder.encode(pixels) == ladder.encode(plain)
    pixels[(*place, channel)] += 1
    assert fewest_channels(pixels) is pixels
