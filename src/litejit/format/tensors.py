"""Checks the table of a tensor and makes a TensorInfo of it."""

from collections.abc import Sequence

import numpy as np

from litejit.format.constants import checked_data
from litejit.format.dtypes import dtype_of
from litejit.format.limits import check_shape
from litejit.format.model import ABSENT, Quantization, SparseDimension, Sparsity, TensorInfo
from litejit.format.tables import Table

_BLOCKWISE, _MULTI_AXIS = 2, 3  # Tags of the QuantizationDetails union.


def check_indices(kind: str, indices: Sequence[int], count: int, lowest: int = 0) -> None:
    for index in indices:
        if not lowest <= index < count:
            raise ValueError(f"{kind} index {index} is out of range: there are {count}")


def _blockwise(table: Table, shape: tuple[int, ...], tensor_count: int) -> Quantization:
    details = table["details"]
    if details is None or details["block_size"] < 1:
        raise ValueError("its blockwise quantisation has no block size")
    size, scales, zero_points = details["block_size"], details["scales"], details["zero_points"]
    if details["block_shape"] not in ((), (1,) * (len(shape) - 1) + (size,)):
        raise ValueError(f"quantisation in blocks of shape {list(details['block_shape'])} is not supported")
    check_indices("scale tensor", [scales], tensor_count)
    check_indices("zero point tensor", [zero_points], tensor_count, ABSENT)
    axis = table["quantized_dimension"]
    return Quantization(table["scale"][:0], table["zero_point"][:0], axis, size, scales, zero_points)


def _quantization(table: Table, shape: tuple[int, ...], is_constant: bool, tensor_count: int) -> Quantization | None:
    if table["details_type"] == _BLOCKWISE:
        return _blockwise(table, shape, tensor_count)
    if table["details_type"] == _MULTI_AXIS:
        raise ValueError("multi-axis quantisation is not supported")
    scales, zero_points = table["scale"], table["zero_point"]
    count = len(scales)
    if not count:
        return None
    if len(zero_points) != count:
        raise ValueError(f"it has {count} scales and {len(zero_points)} zero points")
    # Some converters gave a bias the axis of its weights. A vector has only one axis to mean.
    axis = 0 if len(shape) == 1 else table["quantized_dimension"]
    if axis < 0 or 0 < len(shape) <= axis:
        raise ValueError(f"its quantised dimension {axis} is not in its shape {list(shape)}")
    # Unless the tensor is a constant, an empty shape may stand for an unknown one.
    if count > 1 and (shape or is_constant) and shape[axis : axis + 1] != (count,):
        raise ValueError(f"it has {count} scales for dimension {axis} of shape {list(shape)}")
    return Quantization(scales, zero_points, axis)


def _sparse_dimension(table: Table) -> SparseDimension:
    if table["format"] == "DENSE":
        return SparseDimension(table["dense_size"], None, None)
    vectors = table["array_segments"], table["array_indices"]
    if None in vectors:
        raise ValueError("a sparse dimension lacks its segments or indices")
    segments, indices = (np.frombuffer(vector["values"].astype(np.int32).tobytes(), np.int32) for vector in vectors)
    return SparseDimension(table["dense_size"], segments, indices)


def _sparsity(table: Table) -> Sparsity:
    return Sparsity(table["traversal_order"], table["block_map"], tuple(map(_sparse_dimension, table["dim_metadata"])))


def read_tensor(table: Table, buffers: Sequence[memoryview | None], tensor_count: int) -> TensorInfo:
    shape, type_name, buffer = table["shape"], table["type"], table["buffer"]
    if shape and min(shape) < 0:
        raise ValueError(f"its shape {list(shape)} has a negative dimension")
    check_shape(shape)
    signature = table["shape_signature"]
    if signature and (len(signature) != len(shape) or min(signature) < -1):
        raise ValueError(f"its shape signature {list(signature)} does not fit its shape {list(shape)}")
    if table["external_buffer"]:
        raise ValueError("data in a separate file is not supported")
    sparsity = table["sparsity"] and _sparsity(table["sparsity"])
    stored = None
    if buffer:  # Buffer 0 means no data, even in a file that has no buffers.
        check_indices("buffer", (buffer,), len(buffers))
        stored = buffers[buffer]
    data = checked_data(stored, type_name, shape, sparsity)
    if data and table["is_variable"]:
        raise ValueError("it is both a variable and a constant")
    quantization = table["quantization"] and _quantization(table["quantization"], shape, bool(data), tensor_count)
    return TensorInfo(
        table["name"],
        type_name,
        dtype_of(type_name),
        shape,
        signature or shape,
        quantization,
        sparsity,
        table["is_variable"],
        data,
    )
