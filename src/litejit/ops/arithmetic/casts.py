"""Changes of type that keep the value or the bits."""

import numpy as np

from litejit import trace
from litejit.format.dtypes import PACKED_BITS
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import BOOL, DType, Expr
from litejit.ops.arithmetic.elements import FLOATS, INTEGERS, NUMBERS, require_kind, stored_range, working_type
from litejit.ops.core import Context, Tensor, operator

_KINDS = NUMBERS + "bc"


@operator("CAST", types="floats, integers, bool, complex", runs="mixed")
def cast(op: Context, x: Tensor) -> Value:
    """A complex number gives its real part. A float saturates an integer type, and NaN gives its highest value."""
    output = op.output
    for tensor in (x, output):
        require_kind(_KINDS, tensor)

    def formula(v: Expr) -> Expr:
        v = v.cast(working_type(v.dtype))
        if v.dtype.kind == "c" and output.dtype.kind != "c":
            v = v.cast(f"f{v.dtype.itemsize // 2}")
        if output.info.type in PACKED_BITS:
            v = scalar.clamp(v.cast(np.float32), *stored_range(output))
        if v.dtype.kind in FLOATS and output.dtype.kind in INTEGERS:
            return scalar.select(scalar.equal(v, v), v.cast(output.dtype), stored_range(output)[1])
        return v.cast(working_type(output.dtype)).cast(output.dtype)

    return x if x.info.type == output.info.type else trace.elementwise(formula, x)


@operator("BITCAST", types="floats, integers, bool, complex", runs="mixed")
def bitcast(op: Context, x: Tensor) -> Value:
    """A narrower type adds a last axis for the parts of each element, lowest first. A wider type removes it."""
    for tensor in (x, op.output):
        require_kind(_KINDS, tensor)
        require(tensor.info.type not in PACKED_BITS, f"type {tensor.info.type} is not supported")
    dtype = op.output.dtype
    splits, joins = x.dtype.itemsize // dtype.itemsize, dtype.itemsize // x.dtype.itemsize
    require(joins < 2 or x.shape[-1:] == (joins,), f"shape {list(x.shape)} must end in {joins} to become {dtype}")
    if "c" in (x.dtype.kind, dtype.kind):
        shape = (*x.shape, splits) if splits > 1 else x.shape[:-1] if joins > 1 else x.shape
        return trace.host(lambda array: [array.flatten().view(dtype).reshape(shape)], [x], [(shape, dtype)])[0]
    bits = trace.elementwise(lambda v: _reinterpret(v, _unsigned(x.dtype)), x)
    if splits > 1:
        shifts = np.arange(splits, dtype=bits.dtype) * (8 * dtype.itemsize)
        bits = trace.elementwise(
            lambda v, shift: (v >> shift).cast(_unsigned(dtype)), trace.expand_dims(bits, -1), shifts
        )
    elif joins > 1:
        parts = [trace.reshape(trace.slice_axis(bits, -1, i, i + 1), x.shape[:-1]) for i in range(joins)]
        bits = trace.elementwise(lambda *values: _join(values, _unsigned(dtype)), *parts)
    return trace.elementwise(lambda v: _reinterpret(v, dtype), bits)


def _unsigned(dtype: DType) -> DType:
    return np.dtype(f"u{dtype.itemsize}")


def _reinterpret(v: Expr, dtype: DType) -> Expr:
    """A bool holds only 0 or 1, so it is converted."""
    return v.cast(dtype) if BOOL in (v.dtype, dtype) else v.bitcast(dtype)


def _join(parts: tuple[Expr, ...], dtype: DType) -> Expr:
    whole = parts[-1].cast(dtype)
    for part in reversed(parts[:-1]):
        whole = (whole << 8 * part.dtype.itemsize) | part.cast(dtype)
    return whole
