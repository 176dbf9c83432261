"""The Fourier transform of real rows, as two rounds of small matrix products (Cooley and Tukey's method)."""

import math

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array, Expr, fma


def suits(rows: int, length: int) -> bool:
    """For many long rows, the fewer operations of NumPy's transform outweigh its call."""
    return length >= 4 and length.bit_count() == 1 and (length <= 256 or rows * length**2 <= 1 << 23)


def real_spectrum(x: Value) -> Value:
    """The complex64 frequencies 0 to n / 2 of each float32 row, whose length n is a power of two from 4 up."""
    length = x.shape[-1]
    fine = min(length // 2, 16 if length < 512 else 32)
    coarse, zero = length // fine, np.float32(0)
    # A frequency is fine * k + j, and a sample coarse * m + i. The first round sums over m, and the second over i.
    samples = trace.transpose(trace.reshape(x, (-1, fine, coarse)), (0, 2, 1))
    first = trace.contract(samples, _waves(fine, fine, fine).transpose(1, 0, 2).reshape(-1, fine), zero)
    parts = trace.reshape(first, (-1, coarse, 2, fine))
    cosines, sines = _waves(coarse, fine, length).transpose(1, 0, 2)
    swapped, signed = trace.slice_axis(parts, 2, None, None, -1), np.stack([-sines, sines], 1)
    turned = trace.elementwise(lambda a, c, b, s: fma(a, c, b * s), parts, cosines[:, None], swapped, signed)

    waves = _waves(coarse // 2 + 1, coarse, coarse)
    rotations = np.stack([waves, waves[:, ::-1] * np.array([[-1], [1]], np.float32)], -1).reshape(-1, 2 * coarse)
    columns = trace.transpose(trace.reshape(turned, (-1, 1, 2 * coarse, fine)), (0, 1, 3, 2))
    second = trace.contract(trace.broadcast_to(rotations, (columns.shape[0], *rotations.shape)), columns, zero)
    halves = (trace.slice_axis(trace.reshape(second, (-1, 2, fine)), 1, half, half + 1) for half in range(2))
    numbers = trace.reshape(trace.elementwise(_complex, *halves), (*x.shape[:-1], -1))
    return trace.slice_axis(numbers, -1, 0, length // 2 + 1)


def _waves(rows: int, columns: int, period: int) -> Array:
    """[row, real or imaginary, column] of exp(-2 pi i * row * column / period). Quarter turns are exact."""
    angles = -2 * math.pi / period * np.outer(np.arange(rows), np.arange(columns))
    return np.stack([np.cos(angles), np.sin(angles)], 1).round(12).astype(np.float32)


def _complex(real: Expr, imaginary: Expr) -> Expr:
    low, high = (part.bitcast(np.uint32).cast(np.uint64) for part in (real, imaginary))
    return (low | high << 32).bitcast(np.complex64)
