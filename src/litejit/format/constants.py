"""The stored bytes of constants: checking them, and making arrays of them."""

import math
import struct
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litejit.format.dtypes import PACKED_BITS, stored_size
from litejit.format.model import Sparsity, TensorInfo
from litejit.format.sparse import count_stored, densify


def _stored_count(shape: tuple[int, ...], sparsity: Sparsity | None) -> int:
    return math.prod(shape) if sparsity is None else count_stored(sparsity, shape)


def _string_bounds(data: memoryview, count: int) -> tuple[int, ...]:
    """Strings are stored as their count, the offset of each and of the end, and then their bytes."""
    header = 4 * (count + 2)
    if len(data) < header or struct.unpack_from("<i", data)[0] != count:
        raise ValueError(f"its data does not hold the {count} strings that its shape needs")
    bounds = struct.unpack_from(f"<{count + 1}i", data, 4)
    if any(start > end for start, end in pairwise((header, *bounds, len(data)))):
        raise ValueError("a string lies outside its data")
    return bounds


def checked_data(
    data: memoryview | None, type_name: str, shape: tuple[int, ...], sparsity: Sparsity | None
) -> memoryview | None:
    """The part of a buffer that a tensor uses, or None if it is no constant. Raises ValueError if it is too short."""
    if type_name in ("RESOURCE", "VARIANT") or (not data and sparsity is None):
        return None
    count = _stored_count(shape, sparsity)
    if not data:  # A sparse tensor of zeros stores nothing.
        return memoryview(b"") if count == 0 and type_name != "STRING" else None
    size = _string_bounds(data, count)[-1] if type_name == "STRING" else stored_size(type_name, count)
    if len(data) < size:
        raise ValueError(f"it has {len(data)} bytes of data, and {type_name} {list(shape)} needs {size}")
    return data[:size]


def _unpack(data: memoryview, bits: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Moves each value to the top of a byte and shifts it down, which extends the sign if `dtype` has one."""
    packed = np.frombuffer(data, np.uint8)
    values = np.stack([packed << shift for shift in range(8 - bits, -1, -bits)], axis=1).view(dtype).ravel()
    values >>= 8 - bits
    return values


def _stored_values(info: TensorInfo, data: memoryview) -> NDArray[Any]:
    count = _stored_count(info.shape, info.sparsity)
    if info.type == "STRING":
        return np.array([bytes(data[start:end]) for start, end in pairwise(_string_bounds(data, count))], object)
    if info.type in PACKED_BITS:
        return _unpack(data, PACKED_BITS[info.type], info.dtype)[:count]
    if info.type == "BOOL":  # A file may hold any byte, and a bool array only 0 and 1.
        return np.frombuffer(data, np.uint8, count).astype(bool)
    return np.frombuffer(data, info.dtype, count)


def decode_constant(info: TensorInfo) -> NDArray[Any]:
    """A constant as a dense, read-only array of `info.dtype` and `info.shape`. Plain numbers are not copied."""
    if info.data is not None:
        values = _stored_values(info, info.data)
        array = values.reshape(info.shape) if info.sparsity is None else densify(values, info.sparsity, info.shape)
    elif 0 in info.shape:
        array = np.empty(info.shape, info.dtype)
    else:
        raise ValueError(f"tensor {info.name!r} is not a constant")
    array.flags.writeable = False
    return array
