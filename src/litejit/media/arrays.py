"""Reads arrays from .npy and .npz files, fits them to inputs, and writes outputs to a .npz file."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from litejit.interpreter.conversion import converted, quantized
from litejit.media.tensors import Array, Tensor, distinct_names, format_shape


def open_npy(path: str) -> Array:
    """Map the file's array, so that only the parts that are used take memory."""
    try:
        return np.asarray(npy.open_memmap(path, mode="r"))
    except (ValueError, tokenize.TokenError) as error:
        raise ValueError(f"cannot read it as a .npy file: {error}") from error


def read_npz(path: str) -> dict[str, Array]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {name: np.asarray(array) for name, array in archive.items()}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError) as error:
        raise ValueError(f"cannot read it as a .npz file: {error}") from error


def match_names(available: Collection[str], input_names: Sequence[Sequence[str]]) -> list[str]:
    """Return the available name for each input, given all the names that each goes by."""
    if len(available) == len(input_names) == 1:
        return list(available)
    matches = []
    for names in input_names:
        if (match := next((name for name in names if name in available), None)) is None:
            raise ValueError(f"holds {', '.join(map(repr, available)) or 'nothing'}, but not the input {names[0]!r}")
        matches.append(match)
    return matches


def fit_array(array: Array, tensor: Tensor) -> Array:
    """Return the array in the input's type, and in a shape that the input takes."""
    if (shape := fitted_shape(array.shape, tensor)) is None:
        wanted = format_shape(tensor.shape_signature)
        raise ValueError(f"has shape {format_shape(array.shape)}, but input '{tensor.name}' takes {wanted}")
    if (is_numeric := array.dtype.kind in "biufc") == tensor.holds_strings:
        found = "numbers" if is_numeric else "text or missing values"
        raise ValueError(f"holds {found}, but input '{tensor.name}' takes {tensor.type_name}")
    # Floats are real values, and integers are stored ones.
    return (quantized if array.dtype.kind == "f" else converted)(tensor.info, array.reshape(shape))


def fitted_shape(given: tuple[int, ...], tensor: Tensor) -> tuple[int, ...] | None:
    """An array may have the input's shape, lack its batch of 1, or be flat."""
    for shape in (given, (1, *given)):
        if tensor.info.allows(shape):
            return shape
    return tensor.shape if len(given) < 2 and math.prod(given) == math.prod(tensor.shape) else None


def write_npz(path: Path, tensors: Sequence[Tensor], arrays: Sequence[Array]) -> None:
    """Save outputs as stored."""
    # np.savez takes the names as keywords, so it cannot save a tensor called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, tensor, values in zip(distinct_names(tensors), tensors, arrays, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, values.astype(np.bytes_) if tensor.holds_strings else values)
