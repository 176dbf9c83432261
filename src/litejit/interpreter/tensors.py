"""Checks what callers put into and take out of a subgraph's tensors."""

import operator
from typing import Any

import numpy as np

from litejit.format import TensorInfo, decode_constant
from litejit.graph.scalar import Array
from litejit.runtime import Runner
from litejit.runtime.replay import replayed


def info_of(runner: Runner, index: int) -> TensorInfo:
    tensors = runner.subgraph.tensors
    if not 0 <= operator.index(index) < len(tensors):
        raise ValueError(f"Invalid tensor index {index}: the subgraph has {len(tensors)} tensors.")
    return tensors[index]


def array_of(runner: Runner, index: int) -> Array:
    """The array that holds a tensor. For a constant or an inner tensor that is not kept, it is read-only."""
    info = info_of(runner, index)
    if _is_constant(runner, index):
        return np.broadcast_to(constant := decode_constant(info), constant.shape)
    if runner.first is None:
        raise ValueError(f"Tensor {index} is not allocated: call allocate_tensors() first.")
    if (array := runner.array(index)) is not None:
        return array
    if index in runner.subgraph.outputs:
        raise ValueError(f"The shape of tensor {index} depends on data: call invoke() first.")
    return replayed(runner, index)


def _is_constant(runner: Runner, index: int) -> bool:
    info = runner.subgraph.tensors[index]
    return info.data is not None and not info.is_variable and index not in runner.subgraph.inputs


def store(runner: Runner, index: int, value: Any) -> None:
    """Copies a value into a tensor. Strings resize it."""
    info = info_of(runner, index)
    if _is_constant(runner, index):
        raise ValueError(f"Cannot set tensor {index} ({info.name!r}): it is a constant.")
    array, is_input = as_elements(info, value), index in runner.subgraph.inputs
    if runner.first is None:
        raise ValueError(f"Tensor {index} is not allocated: call allocate_tensors() first.")
    if info.type == "STRING" and is_input:
        runner.feed({index: array})
        return
    held = runner.array(index)
    if held is None or not held.flags.writeable:
        raise ValueError(f"Cannot set tensor {index} ({info.name!r}): the model computes it.")
    if array.shape != held.shape:
        raise ValueError(
            f"Cannot set tensor: Dimension mismatch. Got shape {list(array.shape)} "
            f"but expected {list(held.shape)} for input {index}, name: {info.name!r}"
        )
    held[...] = array
    if is_input:
        runner.last = None


def as_elements(info: TensorInfo, value: Any) -> Array:
    """The value as an array of the tensor's type. Nothing is cast, but text is encoded as UTF-8."""
    array = np.asarray(value)
    if info.type == "STRING" and array is value and array.dtype.kind == "S" and array.ndim == 0:
        return np.array(array.tobytes(), object)  # As in LiteRT, a scalar keeps its trailing zero bytes.
    if info.type == "STRING" and array.dtype.kind in "SUO":
        if array.dtype.kind == "S" or set(map(type, array.flat)) == {bytes}:
            return array.astype(object)
        items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
        if all(isinstance(item, bytes) for item in items):
            return np.array(items, object).reshape(array.shape)
    elif array.dtype.newbyteorder("=") == info.dtype:
        return array
    raise ValueError(
        f"Cannot set tensor: Got value of type {array.dtype.name.upper()} "
        f"but expected type {info.type}, name: {info.name!r}"
    )
