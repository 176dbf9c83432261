"""Checks what callers put into and take out of a subgraph's tensors."""

import operator
from typing import Any

import numpy as np

from litejit.format import TensorInfo, decode_constant
from litejit.graph.scalar import Array
from litejit.runtime import Runner


def info_of(runner: Runner, index: int) -> TensorInfo:
    tensors = runner.subgraph.tensors
    if not 0 <= operator.index(index) < len(tensors):
        raise ValueError(f"Invalid tensor index {index}: the subgraph has {len(tensors)} tensors.")
    return tensors[index]


def array_of(runner: Runner, index: int) -> Array:
    """The array that holds a tensor."""
    info = info_of(runner, index)
    if info.data is not None and index not in runner.subgraph.inputs:
        return decode_constant(info)
    if runner.first is None:
        raise ValueError(f"Tensor {index} is not allocated: call allocate_tensors() first.")
    if index in runner.arrays:
        return runner.arrays[index]
    if index in runner.subgraph.outputs:
        raise ValueError(f"The shape of tensor {index} depends on data: call invoke() first.")
    raise ValueError(f"Tensor {index} is not kept: pass experimental_preserve_all_tensors=True to read it.")


def store(runner: Runner, index: int, value: Any) -> None:
    """Copies a value into a tensor. Strings resize it."""
    info = info_of(runner, index)
    array = as_elements(info, value)
    if info.type == "STRING" and runner.first is not None and array.shape != runner.shapes[index]:
        runner.resize(index, array.shape)
        runner.allocate()
    held = array_of(runner, index)
    if not held.flags.writeable:
        raise ValueError(f"Cannot set tensor {index} ({info.name!r}): it is a constant.")
    if array.shape != held.shape:
        raise ValueError(
            f"Cannot set tensor: Dimension mismatch. Got shape {list(array.shape)} "
            f"but expected {list(held.shape)} for input {index}, name: {info.name!r}"
        )
    held[...] = array


def as_elements(info: TensorInfo, value: Any) -> Array:
    """The value as an array of the tensor's type. Nothing is cast, but text is encoded as UTF-8."""
    array = np.asarray(value)
    if info.type == "STRING" and array is value and array.dtype.kind == "S" and array.ndim == 0:
        return np.array(array.tobytes(), object)  # As in LiteRT, a scalar keeps its trailing zero bytes.
    if info.type == "STRING" and array.dtype.kind in "SUO":
        items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
        if all(isinstance(item, bytes) for item in items):
            return np.array(items, object).reshape(array.shape)
    elif array.dtype.newbyteorder("=") == info.dtype:
        return array
    raise ValueError(
        f"Cannot set tensor: Got value of type {array.dtype.name.upper()} "
        f"but expected type {info.type}, name: {info.name!r}"
    )


def copy_out(array: Array) -> Any:
    """A copy, which for a number of rank 0 is a NumPy scalar."""
    return array.copy() if array.ndim or array.dtype.hasobject else array[()]
