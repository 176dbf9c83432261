"""An interpreter's tensor details, in the form that the commands use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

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
    # Zero unless the tensor is quantised as a whole.
    scale: float
    zero_point: int

    @classmethod
    def from_details(cls, details: Mapping[str, Any]) -> Self:
        return cls(
            details["name"],
            details["index"],
            np.dtype(details["dtype"]),
            tuple(details["shape"].tolist()),
            tuple(details["shape_signature"].tolist()),
            *details["quantization"],
        )

    @property
    def is_quantised(self) -> bool:
        return self.scale != 0 and self.dtype.kind in "iu"

    @property
    def is_8_bit(self) -> bool:
        return self.dtype in (np.uint8, np.int8)

    @property
    def holds_strings(self) -> bool:
        return self.dtype.kind == "S"

    @property
    def type_name(self) -> str:
        return "string" if self.holds_strings else self.dtype.name

    def from_real(self, values: Array) -> Array:
        """Return the nearest values that the tensor can store."""
        values = values.astype(np.float64)
        if self.is_quantised:
            values = values / self.scale + self.zero_point
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            values = np.rint(values).clip(limits.min, limits.max)
        return np.asarray(values, self.dtype)

    def to_real(self, stored: Array) -> Array:
        """Return the numbers that stored values stand for."""
        return (stored.astype(np.float64) - self.zero_point) * self.scale if self.is_quantised else stored
