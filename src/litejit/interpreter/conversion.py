"""Converts between the values that callers have and those that tensors store."""

from typing import Any

import numpy as np

from litejit.format import TensorInfo
from litejit.graph.scalar import Array
from litejit.interpreter.tensors import as_elements


def converted(info: TensorInfo, value: Any) -> Array:
    """The value in the tensor's type. Floats may be rounded to narrower floats; any other loss is an error."""
    if info.dtype.hasobject:
        return as_elements(info, value)
    array = np.asarray(value)
    if array.dtype == info.dtype:
        return array
    if info.dtype.kind not in "biu":
        if array.dtype.kind in "biuf" or np.can_cast(array.dtype, info.dtype, "same_kind"):
            return array.astype(info.dtype)
    elif array.dtype.kind in "biu" or not array.size:
        if np.array_equal(result := array.astype(info.dtype), array):
            return result
        raise ValueError(f"The input {info.name!r} is {info.dtype}, which cannot hold {array[result != array][0]}.")
    hint = " Pass quantize=True to load() to give real numbers." if is_quantized(info) else ""
    raise ValueError(f"The input {info.name!r} is {info.dtype}, but the value is {array.dtype}.{hint}")


def quantized(info: TensorInfo, value: Any) -> Array:
    """As `converted`, but for a quantised tensor any other type than its own holds real numbers."""
    if not is_quantized(info) or (array := np.asarray(value)).dtype == info.dtype or array.dtype.kind not in "iuf":
        return converted(info, value)
    if np.isnan(array).any():
        raise ValueError(f"The value of the input {info.name!r} has a NaN, which cannot be quantised.")
    scale, zero_point = _parameters(info)
    with np.errstate(over="ignore"):
        steps = (array.astype(np.float32) / scale).astype(np.float64)
    limits = np.iinfo(info.dtype)
    # Ties round away from zero, as in the QUANTIZE operator.
    return np.asarray((np.trunc(steps + np.copysign(0.5, steps)) + zero_point).clip(limits.min, limits.max), info.dtype)


def dequantized(info: TensorInfo, stored: Any) -> Any:
    if not is_quantized(info):
        return stored
    scale, zero_point = _parameters(info)
    return ((stored - zero_point) * scale.astype(np.float64)).astype(np.float32)


def is_quantized(info: TensorInfo) -> bool:
    scales = info.quantization.scales if info.quantization else ()
    return info.dtype.kind in "iu" and len(scales) > 0 and bool(np.all(scales))


def _parameters(info: TensorInfo) -> tuple[Array, Array]:
    """The scales and zero points, shaped to broadcast over the tensor."""
    quantization = info.quantization
    assert quantization is not None
    shape = () if len(quantization.scales) == 1 else (-1,) + (1,) * (len(info.shape) - quantization.axis - 1)
    return quantization.scales.reshape(shape), quantization.zero_points.reshape(shape)
