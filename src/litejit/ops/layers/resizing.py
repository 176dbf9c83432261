"""Changes the height and width of [batch, height, width, channels]."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from litejit import trace
from litejit.format.limits import check_shape
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import round_away
from litejit.ops.layers.padding import require_rank

HEIGHT, WIDTH = 1, 2
FRACTION_BITS = 10
"""Of the positions at which signed integers are sampled."""
ONE = 1 << FRACTION_BITS

Blend: TypeAlias = Callable[[Expr, Expr, Expr], Expr]
"""A point between two elements, given how far along it lies."""


class Samples(NamedTuple):
    """Along one axis, each output lies `fraction` of the way from the input at `lower` to that at `upper`."""

    axis: int
    lower: Array
    upper: Array
    fraction: Array

    def neighbours(self, x: Value) -> tuple[Value, Value]:
        last = x.shape[self.axis] - 1
        lower, upper = (np.clip(indices, 0, last).astype(np.int32) for indices in (self.lower, self.upper))
        return trace.take(x, lower, self.axis), trace.take(x, upper, self.axis)

    def weights(self) -> Array:
        return self.fraction.reshape(-1, *[1] * (3 - self.axis))

    def blend(self, x: Value, formula: Blend) -> Value:
        """Beyond an edge both neighbours are one element, and the fraction counts as 0."""
        between = (self.upper > 0) & (self.lower < x.shape[self.axis] - 1)
        return trace.elementwise(
            formula, *self.neighbours(x), self._replace(fraction=self.fraction * between).weights()
        )


class Grid(NamedTuple):
    """Where the outputs lie in the input, in LiteRT's own arithmetic."""

    old: tuple[int, ...]
    new: tuple[int, ...]
    align_corners: bool
    half_pixel_centers: bool

    @staticmethod
    def of(x: Tensor, size: Tensor, align_corners: bool, half_pixel_centers: bool) -> "Grid":
        require_rank(x, 4, "input")
        require_dtype(size, np.int32)
        require(size.shape == (2,), f"the size must be 2 numbers, not an array of shape {list(size.shape)}")
        height, width = trace.option(size).tolist()
        new = x.shape[0], height, width, x.shape[3]
        require(min(height, width, *x.shape[1:3]) > 0, f"shape {list(x.shape)} cannot be resized to {list(new)}")
        check_shape(new)
        trace.reserve([height + width])
        return Grid(x.shape, new, align_corners, half_pixel_centers)

    def spans(self, axis: int) -> tuple[int, int]:
        """So many steps of the input are as long as so many of the output."""
        corner = self.align_corners and self.new[axis] > 1
        return self.old[axis] - corner, self.new[axis] - corner

    def centres(self, axis: int) -> Array:
        old, new = map(np.float32, self.spans(axis))
        return (np.arange(self.new[axis], dtype=np.float32) + np.float32(self.half_pixel_centers / 2)) * (old / new)

    def nearest(self, axis: int) -> Array:
        indices = (round_away if self.align_corners else np.floor)(self.centres(axis))
        return np.minimum(indices.astype(np.int32), self.old[axis] - 1, dtype=np.int32)

    def float_samples(self, axis: int) -> Samples:
        positions = self.centres(axis) - np.float32(self.half_pixel_centers / 2)
        lower = np.maximum(np.floor(positions), 0)
        return Samples(axis, lower, np.ceil(positions), positions - lower)

    def fixed_samples(self, axis: int) -> Samples:
        old, new = self.spans(axis)
        step = (ONE * old + new // 2) // new
        positions = np.arange(self.new[axis]) * step + (step // 2 - ONE // 2) * self.half_pixel_centers
        return Samples(axis, positions // ONE, -(-positions // ONE), (positions % ONE).astype(np.int32))


@operator("RESIZE_NEAREST_NEIGHBOR", types="any", runs="mixed")
def resize_nearest_neighbor(
    op: Context, x: Tensor, size: Tensor, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    grid = Grid.of(x, size, align_corners, half_pixel_centers)
    picked, repeats = x.plain, {}
    for axis in WIDTH, HEIGHT:
        indices, repeats[axis] = grid.nearest(axis), grid.new[axis] // grid.old[axis]
        if not np.array_equal(indices, np.arange(grid.old[axis]).repeat(repeats[axis])):
            picked, repeats[axis] = trace.take(picked, indices, axis), 1
    batch, height, width, channels = picked.shape
    cells = trace.reshape(picked, (batch, height, 1, width, 1, channels))
    repeated = trace.broadcast_to(cells, (batch, height, repeats[HEIGHT], width, repeats[WIDTH], channels))
    return trace.reshape(repeated, grid.new)


@operator("RESIZE_BILINEAR", types="float32, int8, uint8, int16", runs="mixed")
def resize_bilinear(
    op: Context, x: Tensor, size: Tensor, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    require_dtype(x, np.float32, np.int8, np.uint8, np.int16)
    require(not (align_corners and half_pixel_centers), "align_corners and half_pixel_centers cannot both be set")
    grid = Grid.of(x, size, align_corners, half_pixel_centers)
    if x.shape[1:3] == (1, 1) and x.dtype != np.uint8:
        return trace.broadcast_to(x, grid.new)
    if x.dtype == np.uint8:
        return _four_corners(x, grid.float_samples(HEIGHT), grid.float_samples(WIDTH))
    # Rows are dropped before they are resized, and resized before they are multiplied.
    first, second = (HEIGHT, WIDTH) if grid.new[HEIGHT] < grid.old[HEIGHT] else (WIDTH, HEIGHT)
    if x.dtype == np.float32:
        return grid.float_samples(second).blend(grid.float_samples(first).blend(x, blend_floats), blend_floats)

    def rounded(a: Expr, b: Expr, fraction: Expr) -> Expr:
        total = _blend_integers(a.cast(np.int64) if x.dtype == np.int16 else a, b, fraction)
        sign = total >> (8 * total.dtype.itemsize - 1)
        return ((total + sign + ONE * ONE // 2) >> 2 * FRACTION_BITS).cast(x.dtype)

    partial = grid.fixed_samples(first).blend(x, lambda a, b, f: _blend_integers(a.cast(np.int32), b, f))
    return grid.fixed_samples(second).blend(partial, rounded)


def blend_floats(a: Expr, b: Expr, fraction: Expr) -> Expr:
    """An element that has no share is left out, so that an infinite one gives no NaN."""
    return scalar.select(scalar.equal(fraction, 0), a, a * (1 - fraction) + b * fraction)


def _blend_integers(a: Expr, b: Expr, fraction: Expr) -> Expr:
    """In a's type, with FRACTION_BITS more."""
    return (a << FRACTION_BITS) + (b.cast(a.dtype) - a) * fraction.cast(a.dtype)


def _four_corners(x: Value, rows: Samples, columns: Samples) -> Value:
    """Bytes are blended in float32, where the order of the steps decides how some of them round."""

    def formula(down: Expr, across: Expr, *corners: Expr) -> Expr:
        shares = [(vertical, horizontal) for horizontal in (1 - across, across) for vertical in (1 - down, down)]
        a, b, c, d = (corner.cast(np.float32) * v * h for corner, (v, h) in zip(corners, shares, strict=True))
        return (a + b + c + d + 0.5).cast(np.uint8)

    corners = [corner for side in columns.neighbours(x) for corner in rows.neighbours(side)]
    # With a weight for each channel too, a whole row is one run of vectors.
    across = columns.weights().repeat(x.shape[3] if x.shape[3] < 64 else 1, axis=1)
    return trace.elementwise(formula, rows.weights(), across, *corners)
