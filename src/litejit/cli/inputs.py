"""Provides an array for each input of a model, from files or made up."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from litejit.cli.arrays import read_npy
from litejit.cli.pictures import Normalisation, read_picture
from litejit.cli.tensors import Array, Tensor


def read_inputs(
    paths: Sequence[Path], tensors: Sequence[Tensor], normalisation: Normalisation | None = None
) -> list[Array]:
    if len(paths) != len(tensors):
        names = ", ".join(f"'{tensor.name}'" for tensor in tensors) or "none"
        raise ValueError(f"got {len(paths)} input file(s), but the model takes {len(tensors)}: {names}")
    if normalisation and all(map(_is_npy, paths)):
        raise ValueError("--mean and --std apply to pictures, and no input is a picture")
    return [_read_input(path, tensor, normalisation) for path, tensor in zip(paths, tensors, strict=True)]


def _is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _read_input(path: Path, tensor: Tensor, normalisation: Normalisation | None) -> Array:
    try:
        return read_npy(path, tensor) if _is_npy(path) else read_picture(path, tensor, normalisation)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def make_up_inputs(tensors: Sequence[Tensor]) -> list[Array]:
    """Return seeded random data. Plain integers, which may be indices, sizes or divisors, are 1."""
    random = np.random.default_rng(0)

    def make_up(tensor: Tensor) -> Array:
        if tensor.is_quantised or tensor.is_8_bit:
            limits = np.iinfo(tensor.dtype)
            return random.integers(limits.min, limits.max, tensor.shape, tensor.dtype, endpoint=True)
        if tensor.dtype.kind == "f":
            return random.random(tensor.shape).astype(tensor.dtype)
        return np.ones(tensor.shape, tensor.dtype)

    return [make_up(tensor) for tensor in tensors]
