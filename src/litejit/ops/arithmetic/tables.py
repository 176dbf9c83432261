"""Operators that look each element up in a table that the model gives."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.arithmetic.elements import INTEGERS, NUMBERS, require_kind
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.fixed_point import LUT_ENTRIES, lut_index, lut_interpolate, lut_lookup


@operator("Table", types="int8, int16")
def table(op: Context, x: Tensor, entries: Tensor) -> Value:
    require_dtype(x, np.int8, np.int16)
    require_kind(INTEGERS, x, entries)
    count, known = 256 if x.dtype == np.int8 else LUT_ENTRIES, entries.constant
    require(entries.shape == (count,), f"a table for {x.dtype} has shape [{count}], not {list(entries.shape)}")
    if x.dtype == np.int8:
        index = trace.elementwise(lambda v: v.bitcast(np.uint8), x)
        if known is None:
            return trace.take(entries, index, 0)
        return trace.elementwise(lambda i: scalar.lookup(known, i), index)
    zero_points = x.zero_point, op.output.zero_point
    require(not any(zero_points), f"int16 zero points must be 0, not {zero_points}")
    if known is not None:
        return trace.elementwise(lambda v: lut_lookup(known, v), x)
    index = trace.elementwise(lut_index, x)
    base, following = (trace.take(trace.slice_axis(entries, 0, start, None), index, 0) for start in (0, 1))
    return trace.elementwise(lut_interpolate, x, base, following)


@operator("BUCKETIZE", types="floats, integers")
def bucketize(op: Context, x: Tensor, *, boundaries: Sequence[float] = ()) -> Value:
    """How many boundaries are not above each element. All but a float64 are compared as float32."""
    require_kind(NUMBERS, x)
    edges: Array = np.array(boundaries, np.float64 if x.dtype == np.float64 else np.float32)
    require(not (edges[1:] < edges[:-1]).any(), f"the boundaries {edges.tolist()} are not sorted")

    def binary_search(v: Expr) -> Expr:
        count = scalar.literal(0, np.int32)
        for bit in reversed(range(len(edges).bit_length())):
            edge = scalar.lookup(edges, count + (2**bit - 1))
            count = scalar.select(v.cast(edges.dtype) < edge, count, count + 2**bit)
        return scalar.minimum(count, len(edges))

    return trace.elementwise(binary_search, x)
