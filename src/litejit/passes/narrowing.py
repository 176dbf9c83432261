"""Finds out that float32 weights were stored in fewer bits, as float16 and weight-only models store them."""

import numpy as np

from litejit.graph.scalar import Array

_TOPS = (127, 128, 7, 8)
"""The steps that converters give the largest weight, in 8 and in 4 bits."""
_SAMPLE = 4096


def as_halves(weights: Array) -> Array | None:
    """The same numbers in float16."""
    with np.errstate(all="ignore"):
        fits = all(np.array_equal(part.astype(np.float16), part) for part in (weights.flat[:_SAMPLE], weights))
        return weights.astype(np.float16) if fits else None


def as_steps(weights: Array, depth: int) -> tuple[Array, Array] | None:
    """int8 steps, and a scale for each sum over the last axes, whose products are within rounding of the weights."""
    rows = weights.reshape(-1, np.prod(weights.shape[-depth:]))
    with np.errstate(all="ignore"):
        reach = np.maximum(rows.max(1), -rows.min(1))[:, None]
        for largest in np.where(reach > 0, reach, 1), np.full_like(reach, reach.max()):
            for scales in (largest / np.float32(top) for top in _TOPS):
                if _steps(rows[:1], scales[:1]) is not None and (steps := _steps(rows, scales)) is not None:
                    return steps.reshape(weights.shape), scales.reshape(weights.shape[:-depth])
    return None


def _steps(rows: Array, scales: Array) -> Array | None:
    steps = np.rint(rows / scales).clip(-128, 127)
    is_near = abs(steps * scales - rows) <= abs(rows) * np.float32(2**-22)
    return steps.astype(np.int8) if is_near.all() and scales.min() >= np.finfo(np.float32).tiny else None
