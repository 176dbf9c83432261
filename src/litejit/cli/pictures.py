"""Turns a picture file into the array that an input expects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from litejit.cli.tensors import Array, Tensor
from litejit.cli.terminal import format_shape

_MODE_OF_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}
# Axes: batch (n), height, width, channels. The first layout that fits an input is taken.
_LAYOUTS = ("nhwc", "nchw", "nhw", "hwc")
_HALF_RANGE = 127.5


@dataclass(frozen=True)
class Normalisation:
    """The model sees (pixel - mean) / std, with pixels from 0 to 255 and one value in all or for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def apply(self, pixels: Array) -> Array:
        channels = pixels.shape[-1]
        for flag, values in (("--mean", self.mean), ("--std", self.std)):
            if len(values) not in (1, channels):
                raise ValueError(f"{flag} has {len(values)} values, but the model takes {channels} channel(s)")
        return np.asarray((pixels - np.array(self.mean)) / np.array(self.std))


def read_picture(path: Path, tensor: Tensor, normalisation: Normalisation | None) -> Array:
    """Return the picture upright, stretched to the input's size, and in its channels, layout and type."""
    picture = _decode(path)
    layout = _find_layout(tensor)
    sizes = dict(zip(layout, tensor.shape, strict=True))
    for axis, own_size in (("w", picture.width), ("h", picture.height)):
        # The converter declares a dimension of any size as 1.
        if sizes[axis] == 1 and tensor.shape_signature[layout.index(axis)] == -1:
            sizes[axis] = own_size
    picture = _convert(picture, _MODE_OF_CHANNELS[sizes.get("c", 1)])
    pixels = np.asarray(picture.resize((sizes["w"], sizes["h"]), Image.Resampling.BILINEAR))
    values = _encode(np.atleast_3d(pixels), tensor, normalisation)
    if layout == "nchw":
        values = values.transpose(2, 0, 1)
    return np.ascontiguousarray(values).reshape([sizes[axis] for axis in layout])


def _decode(path: Path) -> Image.Image:
    with path.open("rb") as file:
        try:
            return ImageOps.exif_transpose(Image.open(file))
        except UnidentifiedImageError as error:
            raise ValueError("not a picture or a .npy file") from error
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"cannot decode the picture: {error}") from error


def _find_layout(tensor: Tensor) -> str:
    for layout in _LAYOUTS:
        if len(layout) == len(tensor.shape) and tensor.dtype.kind in "iuf":
            sizes = dict(zip(layout, tensor.shape, strict=True))
            if sizes.get("n", 1) == 1 and sizes.get("c", 1) in _MODE_OF_CHANNELS:
                return layout
    raise ValueError(
        f"input '{tensor.name}' is {tensor.type_name} {format_shape(tensor.shape)}, "
        "which is not one picture; give a .npy file"
    )


def _convert(picture: Image.Image, mode: str) -> Image.Image:
    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips 16-bit values to 255.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data and mode != "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert(mode)


def _encode(pixels: Array, tensor: Tensor, normalisation: Normalisation | None) -> Array:
    if normalisation:
        return tensor.from_real(normalisation.apply(pixels))
    if tensor.is_8_bit:
        # Calibration on pictures spreads black to white over the whole type, whatever the model's own scaling.
        return (pixels.astype(np.int16) + np.iinfo(tensor.dtype).min).astype(tensor.dtype)
    if tensor.dtype.kind == "f" or tensor.is_quantised:
        return tensor.from_real(pixels / _HALF_RANGE - 1)
    return tensor.from_real(pixels)
