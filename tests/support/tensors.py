"""Descriptions of tensors. One object is one tensor, however many operators of a graph use it.

A `type` is a NumPy dtype or a name in the schema, such as "INT4" or "RESOURCE". `scale` and `zero_point` are numbers,
or sequences along `axis`.
"""

from dataclasses import dataclass

import numpy as np


def type_name(dtype):
    if isinstance(dtype, str) and dtype.isupper():
        return dtype
    return "STRING" if np.dtype(dtype).kind in "OSU" else np.dtype(dtype).name.upper()


def _as_array(values):
    """Python numbers become int32 or float32, as operators expect. NumPy values keep their type."""
    array = np.asarray(values)
    if isinstance(values, np.ndarray | np.generic):
        return array
    if array.dtype.kind in "SU":
        return np.array(values, object)
    return array.astype({"i": np.int32, "f": np.float32}.get(array.dtype.kind, array.dtype))


class Tensor:
    values = sparse = None
    block_size = 0

    def __init__(self, type, scale=None, zero_point=0, *, axis=0, shape=(), shape_signature=None, name=None):
        self.type, self.shape, self.shape_signature, self.name = type_name(type), tuple(shape), shape_signature, name
        self.scale, self.zero_point, self.axis = scale, zero_point, axis


class Output(Tensor):
    """A result of an operator, or one of its intermediates. Runtimes work out the shape, so `shape` is optional."""


class Variable(Tensor):
    """A tensor that keeps its value between calls."""

    def __init__(self, shape, type=np.float32, scale=None, zero_point=0, **details):
        super().__init__(type, scale, zero_point, shape=shape, **details)


class Input(Tensor):
    """An input of its graph, with the shape and type of `example`, on which the model is run by default."""

    def __init__(self, example, scale=None, zero_point=0, *, type=None, **details):
        self.example = _as_array(example)
        super().__init__(type or self.example.dtype, scale, zero_point, **{"shape": self.example.shape, **details})


@dataclass(frozen=True)
class Sparse:
    """`levels` has "d" (dense) or "s" (compressed) for each axis in `order`. `blocks` maps axes to block sizes."""

    levels: str
    blocks: dict | None = None
    order: tuple | None = None


class Const(Tensor):
    """A constant. `type` "INT4", "UINT4" or "INT2" packs the values, and `sparse` compresses them.

    With a `block_size`, `scale` (stored as float16) and any `zero_point` are arrays with a value for each block.
    """

    def __init__(self, values, scale=None, zero_point=0, *, type=None, block_size=0, sparse=None, **details):
        self.values, self.block_size, self.sparse = _as_array(values), block_size, sparse
        super().__init__(type or self.values.dtype, scale, zero_point, shape=self.values.shape, **details)
