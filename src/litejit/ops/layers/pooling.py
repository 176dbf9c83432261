"""Pools: one value for each window of each channel. Padding counts for nothing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr, Number
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import activate, quantized_range, saturate
from litejit.ops.layers.padding import require_rank, window_margins


class Pool(NamedTuple):
    padding: str
    sizes: tuple[int, int]
    steps: tuple[int, int]

    def windows(self, x: Value, fill: Number) -> Value:
        """[batch, rows, columns, window height, window width, channels]."""
        require_rank(x, 4, "input")
        window = self.sizes, self.steps, (1, 1)
        return trace.windows(trace.pad(x, window_margins(self.padding, x.shape, *window), fill), *window)

    def total(self, x: Value, term: Callable[[Expr], Expr]) -> Value:
        """The sum of a function of the elements, which maps 0 to 0."""
        return trace.reduce("add", trace.elementwise(term, self.windows(x, 0)), (3, 4))

    def counts(self, x: Value, dtype: type[np.floating]) -> trace.Operand:
        """How many elements of each window lie inside x."""
        margins, lengths = window_margins(self.padding, x.shape, self.sizes, self.steps, (1, 1)), []
        for extent, size, step, (before, after) in zip(x.shape[1:3], self.sizes, self.steps, margins[1:3], strict=True):
            starts = trace.arange((before + extent + after - size) // step + 1, np.int64) * step - before
            lengths.append((np.minimum(starts + size, extent) - np.maximum(starts, 0)).astype(dtype))
        if all(np.unique(along).size == 1 for along in lengths):
            return dtype(lengths[0][0] * lengths[1][0])
        return trace.elementwise(Expr.__mul__, lengths[0][:, None, None], lengths[1][:, None])


def _pool(name: str, *dtypes: str) -> Callable[[Callable[[Pool, Tensor], Value]], None]:
    """Registers a function of the windows, with the options and the fused activation that all pools have."""

    def register(function: Callable[[Pool, Tensor], Value]) -> None:
        @operator(name, types=", ".join(dtypes))
        def pool(
            op: Context,
            x: Tensor,
            *,
            padding: str,
            stride_h: int,
            stride_w: int,
            filter_height: int,
            filter_width: int,
            fused_activation_function: str = "NONE",
        ) -> Value:
            require_dtype(x, *dtypes)
            require_dtype(op.output, x.dtype)
            require_rank(x, 4, "input")
            # A window of twice the input's size covers all of it from every position.
            sizes = min(filter_height, 2 * x.shape[1] + 1), min(filter_width, 2 * x.shape[2] + 1)
            pooled = function(Pool(padding, sizes, (stride_h, stride_w)), x)
            if x.dtype == np.float32:
                return trace.elementwise(lambda e: activate(e, fused_activation_function), pooled)
            bounds = quantized_range(op.output, fused_activation_function)
            return trace.elementwise(lambda e: saturate(e, x.dtype, *bounds), pooled)

    return register


@_pool("MAX_POOL_2D", "float32", "int8", "uint8", "int16")
def _maximum(pool: Pool, x: Tensor) -> Value:
    return trace.reduce(
        "max", pool.windows(x, -np.inf if x.dtype == np.float32 else np.iinfo(x.dtype.name).min), (3, 4)
    )


@_pool("AVERAGE_POOL_2D", "float32", "int8", "uint8", "int16")
def _average(pool: Pool, x: Tensor) -> Value:
    """Integer averages round half away from zero, which a float division does exactly.

    A quotient that is no tie lies 1 / (2 * count) or more from one. For bytes and under 2**16 elements
    that is more than float32's rounding error, and the sum is exact in float32 too.
    """
    if x.dtype == np.float32:
        return trace.elementwise(
            lambda total, count: total / count, pool.total(x, lambda e: e), pool.counts(x, np.float32)
        )
    is_small = pool.sizes[0] * pool.sizes[1] < 2**16
    real = np.float32 if is_small and x.dtype.itemsize == 1 else np.float64
    totals = pool.total(x, lambda e: e.cast(np.int32 if is_small else np.int64))
    return trace.elementwise(
        lambda total, count: scalar.round_away(total.cast(real) / count).cast(np.int32), totals, pool.counts(x, real)
    )


@_pool("L2_POOL_2D", "float32")
def _root_mean_square(pool: Pool, x: Tensor) -> Value:
    squares = pool.total(x, lambda e: e * e)
    return trace.elementwise(lambda total, count: scalar.sqrt(total / count), squares, pool.counts(x, np.float32))
