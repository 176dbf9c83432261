"""A model as frozen, plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

ABSENT = -1
"""The tensor index of an optional input that is left out."""


@dataclass(frozen=True, slots=True, eq=False)
class Quantization:
    """real = scale * (stored - zero_point): once, for each index along `axis`, or for each block."""

    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    axis: int = 0
    block_size: int = 0
    """Above 0, the tensors `scales_tensor` and `zero_points_tensor` hold a value for each block."""
    scales_tensor: int = ABSENT
    zero_points_tensor: int = ABSENT


@dataclass(frozen=True, slots=True, eq=False)
class SparseDimension:
    """One level of a sparse tensor: dense of `dense_size`, or compressed rows if it has `segments`."""

    dense_size: int
    segments: NDArray[np.int32] | None
    indices: NDArray[np.int32] | None


@dataclass(frozen=True, slots=True, eq=False)
class Sparsity:
    traversal_order: tuple[int, ...]
    block_map: tuple[int, ...]
    dimensions: tuple[SparseDimension, ...]


@dataclass(frozen=True, slots=True, eq=False)
class TensorInfo:
    name: str
    type: str
    """The schema's name for the element type, such as "FLOAT32" or "INT4"."""
    dtype: np.dtype[Any]
    """How elements are held once decoded: a byte for each 2- or 4-bit value, objects for strings and handles."""
    shape: tuple[int, ...]
    shape_signature: tuple[int, ...]
    """As `shape`, with -1 for each dimension that is meant to be resized."""
    quantization: Quantization | None
    sparsity: Sparsity | None
    is_variable: bool
    data: memoryview | None
    """The stored bytes of a constant. `decode_constant` makes an array of them."""

    def allows(self, shape: Sequence[int]) -> bool:
        """Whether a shape differs from the declared one only where that is open."""
        declared = self.shape_signature
        return len(shape) == len(declared) and all(d in (-1, n) for d, n in zip(declared, shape, strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Operator:
    name: str
    """A builtin's name in the schema, such as "CONV_2D", or a custom operator's own name."""
    is_custom: bool
    version: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    intermediates: tuple[int, ...]
    options: Mapping[str, Any]
    """A builtin's options by their names in the schema, with defaults filled in and enums as their names."""
    custom_options: bytes


@dataclass(frozen=True, slots=True, eq=False)
class Subgraph:
    name: str
    tensors: tuple[TensorInfo, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    operators: tuple[Operator, ...]

    def named(self, indices: Sequence[int]) -> list[tuple[str, int]]:
        """Each index with its tensor's name, which need not be unique."""
        return [(self.tensors[index].name, index) for index in indices]


@dataclass(frozen=True, slots=True, eq=False)
class Signature:
    subgraph: int
    inputs: Mapping[str, int]
    outputs: Mapping[str, int]


@dataclass(frozen=True, slots=True, eq=False, weakref_slot=True)
class Model:
    subgraphs: tuple[Subgraph, ...]
    signatures: Mapping[str, Signature]
    metadata: Mapping[str, memoryview]
    description: str
    content: bytes
    """The whole file."""

    def inner_outputs(self, subgraph: int) -> list[int]:
        """The tensors that signatures return though the subgraph does not, as some quantisers leave them."""
        named = {i for each in self.signatures.values() if each.subgraph == subgraph for i in each.outputs.values()}
        return sorted(named.difference(self.subgraphs[subgraph].outputs))

    def signature(self, key: str | None) -> Signature:
        if key is None or key not in self.signatures:
            raise ValueError(f"Invalid signature_key {key!r}: the model has {list(self.signatures)}.")
        return self.signatures[key]
