"""Turns a picture into the array that an input expects."""

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from litejit.media.metadata import TensorMetadata
from litejit.media.options import Options
from litejit.media.tensors import Array, Tensor

_MODE_OF_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}
# Axes: batch (n), height, width, channels. The first layout that fits an input is taken.
_LAYOUTS = ("nhwc", "nchw", "nhw", "hwc")
_HALF_RANGE = 127.5
_LEVELS = np.arange(256)[:, np.newaxis]


class PictureInput:
    """Raises ValueError if the input is not one picture."""

    def __init__(self, tensor: Tensor, metadata: TensorMetadata, options: Options) -> None:
        self._layout = _find_layout(tensor)
        self._sizes = dict(zip(self._layout, tensor.shape, strict=True))
        channels = self._sizes.get("c", 1)
        self._mode = _MODE_OF_CHANNELS[channels]
        table = _stored_levels(tensor, metadata, options, channels)
        self._table = None if table.dtype == np.uint8 and (table == _LEVELS).all() else table

    def read(self, path: str) -> Array:
        return self._prepare(decode_picture(path))

    def from_pixels(self, pixels: Array) -> Array:
        if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
            raise ValueError("pixels must be a uint8 array of height, width and channels")
        return self._prepare(Image.fromarray(pixels))

    def _prepare(self, picture: Image.Image) -> Array:
        """Return the picture stretched to the input's size, and in its channels, layout and type."""
        # The converter declares a dimension of any size as 1.
        own = {"w": picture.width, "h": picture.height}
        sizes = {axis: own.get(axis, 1) if size == 1 else size for axis, size in self._sizes.items()}
        picture = convert_picture(picture, self._mode)
        if picture.size != (sizes["w"], sizes["h"]):
            picture = picture.resize((sizes["w"], sizes["h"]), Image.Resampling.BILINEAR)
        values = np.atleast_3d(np.asarray(picture))
        if (table := self._table) is not None:
            values = table.take(
                values if table.shape[1] == 1 else values * np.intp(table.shape[1]) + range(table.shape[1])
            )
        if self._layout == "nchw":
            values = values.transpose(2, 0, 1)
        return values.reshape(list(sizes.values()))


def decode_picture(path: str) -> Image.Image:
    """Return the picture upright."""
    with open(path, "rb") as file:
        try:
            picture = Image.open(file)
            ImageOps.exif_transpose(picture, in_place=True)
            picture.load()
        except UnidentifiedImageError as error:
            raise ValueError("not a picture in a known format") from error
        except Exception as error:  # Pillow's decoders raise many types for a damaged file.
            raise ValueError(f"cannot decode the picture: {error}") from error
    return picture


def convert_picture(picture: Image.Image, mode: str) -> Image.Image:
    # Pillow's own conversion clips deeper values to 255.
    if picture.mode.startswith("I;16") or (picture.mode, picture.format) == ("I", "PPM"):
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    elif picture.mode in ("I", "F"):
        raise ValueError("has 32-bit or signed pixels, whose range is not known; save it with 8 or 16 bits, or as .npy")
    if picture.has_transparency_data and mode != "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == mode else picture.convert(mode)


def _find_layout(tensor: Tensor) -> str:
    for layout in _LAYOUTS:
        if len(layout) == len(tensor.shape) and tensor.dtype.kind in "iuf":
            sizes = dict(zip(layout, tensor.shape, strict=True))
            is_flat = any(tensor.shape_signature[layout.index(axis)] == 1 for axis in "hw")
            if sizes.get("n", 1) == 1 and sizes.get("c", 1) in _MODE_OF_CHANNELS and not is_flat:
                return layout
    raise ValueError(f"input '{tensor.name}' is {tensor}, which is not one picture; give a .npy file")


def _stored_levels(tensor: Tensor, metadata: TensorMetadata, options: Options, channels: int) -> Array:
    """Return what the input stores for each level from 0 to 255, in one column or one for each channel."""
    if options.mean is not None or options.std is not None:
        mean, std = 0 if options.mean is None else options.mean, 1 if options.std is None else options.std
        return tensor.from_real(_normalised("--", np.ravel(mean), np.ravel(std), channels))
    # A uint8 model's metadata describes the float model that it was made from; its input is the pixels.
    if metadata.mean and metadata.std and (tensor.dtype.kind == "f" or tensor.is_quantised) and tensor.dtype != "u1":
        return tensor.from_real(
            _normalised("the metadata's ", np.ravel(metadata.mean), np.ravel(metadata.std), channels)
        )
    if tensor.is_8_bit:
        # Calibration on pictures spreads black to white over the whole type, whatever the model's own scaling.
        return (_LEVELS + np.iinfo(tensor.dtype).min).astype(tensor.dtype)
    if tensor.dtype.kind == "f" or tensor.is_quantised:
        return tensor.from_real(_LEVELS / _HALF_RANGE - 1)
    return tensor.from_real(_LEVELS)


def _normalised(origin: str, mean: Array, std: Array, channels: int) -> Array:
    for name, values in (("mean", mean), ("std", std)):
        if len(values) not in (1, channels):
            raise ValueError(f"{origin}{name} has {len(values)} values, but the model takes {channels} channel(s)")
    if not std.all():
        raise ValueError(f"{origin}std: cannot divide by 0")
    return np.asarray((_LEVELS - mean) / std)
