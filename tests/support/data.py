"""Data for tests: random arrays, and the optional folder of real models."""

from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder ../shared beside the checkout")


def random_array(rng, shape, dtype=np.float32, low=None, high=None):
    """Uniform in [low, high]. By default floats lie in ±1, 8- and 16-bit integers fill their range, others ±1000."""
    dtype = np.dtype(dtype)
    if dtype.kind in "OS":
        words = [bytes(rng.integers(97, 123, rng.integers(6), np.uint8)) for _ in range(np.prod(shape, dtype=int))]
        return np.array(words, object).reshape(shape)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        least, most = (limits.min, limits.max) if dtype.itemsize <= 2 else (max(limits.min, -1000), 1000)
        return rng.integers(least if low is None else low, most if high is None else high, shape, dtype, endpoint=True)
    bounds = -1 if low is None else low, 1 if high is None else high
    values = rng.uniform(*bounds, shape)
    return np.asarray(values + 1j * rng.uniform(*bounds, shape) if dtype.kind == "c" else values).astype(dtype)
