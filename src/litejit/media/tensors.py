"""An interpreter's tensor details, in the form that preparing inputs and reading outputs need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from litejit.format import Subgraph, TensorInfo
from litejit.interpreter.conversion import dequantized, is_quantized, quantized

Array = NDArray[Any]


@dataclass(frozen=True)
class Tensor:
    name: str
    # The tensor's number in the interpreter.
    index: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # The shape with -1 for each dimension that may be resized.
    shape_signature: tuple[int, ...]
    info: TensorInfo

    @classmethod
    def from_details(cls, details: Mapping[str, Any], subgraph: Subgraph) -> Self:
        shapes = tuple(details["shape"].tolist()), tuple(details["shape_signature"].tolist())
        index = details["index"]
        return cls(details["name"], index, np.dtype(details["dtype"]), *shapes, subgraph.tensors[index])

    @property
    def is_quantised(self) -> bool:
        return is_quantized(self.info)

    @property
    def is_8_bit(self) -> bool:
        return self.dtype in (np.uint8, np.int8)

    @property
    def holds_strings(self) -> bool:
        return self.dtype.kind == "S"

    @property
    def type_name(self) -> str:
        return "string" if self.holds_strings else self.dtype.name

    def __str__(self) -> str:
        return f"{self.type_name} {format_shape(self.shape_signature)}"

    def from_real(self, values: Array) -> Array:
        """Return the nearest values that the tensor can store."""
        if self.is_quantised:
            return quantized(self.info, values.astype(np.float64))
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            values = np.rint(values).clip(limits.min, limits.max)
        return np.asarray(values, self.dtype)

    def to_real(self, stored: Array) -> Array:
        """Return the numbers that stored values stand for."""
        return np.asarray(dequantized(self.info, stored))


def distinct_names(tensors: Sequence[Tensor]) -> list[str]:
    """Return the outputs' names, or output_0, output_1... if any is missing or repeats."""
    names = [tensor.name for tensor in tensors]
    return names if all(names) and len(set(names)) == len(names) else [f"output_{n}" for n in range(len(names))]


def format_shape(shape: Sequence[int]) -> str:
    return f"[{', '.join(map(str, shape))}]"
