from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from support import Input, assert_same, random_array


def blank(shape, dtype=np.uint8, *quantisation, **details):
    return Input(np.zeros(shape, dtype), *quantisation, **details)


@pytest.fixture
def pixels(rng):
    """The pixels of picture.png."""
    pixels = random_array(rng, (5, 6, 3), np.uint8)
    Image.fromarray(pixels).save("picture.png")
    return pixels


@pytest.mark.parametrize(
    ("dtype", "quantisation", "flags", "expected"),
    [
        (np.uint8, (1 / 128, 128), [], lambda p: p),
        (np.int8, (1 / 255, -128), [], lambda p: p - 128),
        (np.float32, (), [], lambda p: (p - 127.5) / 127.5),
        (np.int16, (1 / 255,), [], lambda p: 2 * p - 255),
        (np.int32, (), [], lambda p: p),
        (np.float32, (), ["--std", "255"], lambda p: p / 255),
        (np.float32, (), ["--mean", "10"], lambda p: p - 10),
        (np.float32, (), ["--mean", "1,2,3", "--std", "4,5,6"], lambda p: (p - [1, 2, 3]) / [4, 5, 6]),
        (np.int8, (0.25, 7), ["--mean", "100", "--std", "2"], lambda p: np.clip(2 * (p - 100) + 7, -128, 127)),
    ],
)
def test_pixels_are_normalised_and_quantised(received, pixels, dtype, quantisation, flags, expected):
    actual = received(blank((1, 5, 6, 3), dtype, *quantisation), "picture.png", *flags)
    assert_same(actual, expected(pixels[np.newaxis].astype(float)).astype(dtype))


def test_layouts(received, pixels):
    assert_same(received(blank((1, 3, 5, 6)), "picture.png")[0], np.moveaxis(pixels, 2, 0))
    assert_same(received(blank((5, 6, 3)), "picture.png"), pixels)


@pytest.mark.parametrize("shape", [(1, 5, 6, 1), (1, 5, 6)])
def test_colour_becomes_luma(received, pixels, shape):
    luma = pixels @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(received(blank(shape), "picture.png"), luma.reshape(shape), atol=0.51)


@pytest.mark.parametrize("bits", [8, 16])
def test_grey_fills_each_channel(received, pixels, bits):
    grey = pixels[..., 0]
    Image.fromarray(grey if bits == 8 else grey.astype(np.uint16) * 257).save("grey.png")
    assert_same(received(blank((5, 6, 3)), "grey.png"), np.dstack([grey] * 3))


def test_transparency_is_white_unless_the_model_takes_it(received, pixels):
    opaque = pixels[..., :1] > 127
    rgba = np.dstack([pixels, opaque * np.uint8(255)])
    Image.fromarray(rgba).save("cutout.png")
    assert_same(received(blank((5, 6, 3)), "cutout.png"), np.where(opaque, pixels, 255))
    assert_same(received(blank((5, 6, 4)), "cutout.png"), rgba)


def test_exif_rotation_is_applied(received, pixels):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # To be shown a quarter turn clockwise.
    Image.fromarray(np.rot90(pixels)).save("sideways.png", exif=exif)
    assert_same(received(blank((5, 6, 3)), "sideways.png"), pixels)


def test_picture_is_stretched_to_the_input(received):
    halves = np.zeros((40, 90), np.uint8)
    halves[:, 45:] = 200
    Image.fromarray(halves).save("halves.png")
    assert_same(received(blank((1, 7, 6)), "halves.png")[0][:, [0, 1, 4, 5]], np.uint8([[0, 0, 200, 200]] * 7))


def test_input_of_any_size_gets_the_whole_picture(received, pixels):
    tensor = blank((1, 1, 1, 3), shape_signature=[-1, -1, -1, 3])
    assert_same(received(tensor, "picture.png")[0], pixels)


@pytest.mark.parametrize(
    ("shape", "arguments", "cause"),
    [
        ((1, 10), ["picture.png"], "uint8 [1, 10], which is not one picture"),
        ((1, 5, 6, 3), ["missing.png"], "missing.png: No such file"),
        ((1, 5, 6, 3), ["echo.tflite"], "echo.tflite: not a picture"),
        ((1, 5, 6, 3), ["cut.png"], "cut.png: cannot decode"),
        ((1, 5, 6, 3), ["picture.png", "--mean", "1,2"], "--mean has 2 values"),
        ((1, 5, 6, 3), ["picture.png", "--mean", "grey"], "'grey' is not a number"),
        ((1, 5, 6, 3), ["picture.png", "--std", "nan"], "'nan' is not a number"),
        ((1, 5, 6, 3), ["picture.png", "--std", "0"], "cannot divide by 0"),
    ],
)
def test_mistakes(echo, fails, pixels, shape, arguments, cause):
    Path("cut.png").write_bytes(Path("picture.png").read_bytes()[:80])
    assert cause in fails(*echo(blank(shape))[:2], *arguments)
