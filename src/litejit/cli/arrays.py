"""Reads an input from a .npy file and writes outputs to a .npz file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from litejit.cli.tensors import Array, Tensor
from litejit.cli.terminal import format_shape


def read_npy(path: Path, tensor: Tensor) -> Array:
    """Return the file's array in the input's type, and in a shape that the input takes."""
    with path.open("rb") as file:
        try:
            array = npy.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise ValueError(f"cannot read it as a .npy file: {error}") from error
    return _fit_type(_fit_shape(array, tensor), tensor)


def _fit_shape(array: Array, tensor: Tensor) -> Array:
    for shape in (array.shape, (1, *array.shape)):
        if len(shape) == len(tensor.shape) and all(
            wanted in (size, -1) for size, wanted in zip(shape, tensor.shape_signature, strict=True)
        ):
            return array.reshape(shape)
    raise ValueError(
        f"has shape {format_shape(array.shape)}, but input '{tensor.name}' takes {format_shape(tensor.shape_signature)}"
    )


def _fit_type(array: Array, tensor: Tensor) -> Array:
    if tensor.holds_strings:
        if array.dtype.kind in "SU":
            return array
    elif array.dtype.kind == "f" and tensor.is_quantised:
        if np.isnan(array).any():
            raise ValueError(f"holds NaN, which the quantised input '{tensor.name}' cannot store")
        return tensor.from_real(array)
    elif array.dtype.kind in "iu" and tensor.dtype.kind in "iu":
        converted = array.astype(tensor.dtype)
        if not np.array_equal(converted, array):
            raise ValueError(
                f"holds values from {array.min()} to {array.max()}, "
                f"which do not fit the {tensor.type_name} input '{tensor.name}'"
            )
        return np.asarray(converted)
    elif np.can_cast(array.dtype, tensor.dtype, "same_kind"):
        return array.astype(tensor.dtype)
    raise ValueError(f"holds {array.dtype.name}, but input '{tensor.name}' takes {tensor.type_name}")


def write_npz(path: Path, outputs: Sequence[tuple[Tensor, Array]]) -> None:
    """Save outputs as stored, under their names, or as output_0, output_1... if names are missing or repeat."""
    names = [tensor.name for tensor, _ in outputs]
    if not all(names) or len(set(names)) < len(names):
        names = [f"output_{position}" for position in range(len(names))]
    # np.savez takes the names as keywords, so it cannot save a tensor called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, (tensor, values) in zip(names, outputs, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, values.astype(np.bytes_) if tensor.holds_strings else values)
