"""What an operator's function is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from litejit import trace
from litejit.format import Model, Operator, Quantization, TensorInfo
from litejit.graph.nodes import Value, require


class Tensor(Value):
    """A value together with what the model declares about it. Without a value it describes an output."""

    __slots__ = ("index", "info", "value")

    def __init__(self, index: int, info: TensorInfo, value: Value | None = None) -> None:
        source = value or Value(info.shape, info.dtype)
        super().__init__(source.shape, source.dtype, source.constant)
        self.index, self.info, self.value = index, info, value

    @property
    def plain(self) -> Value:
        if self.value is None:
            raise TypeError("an output has no value yet")
        return self.value

    @property
    def quantization(self) -> Quantization | None:
        return self.info.quantization

    @property
    def scale(self) -> np.float32:
        """The one scale of the whole tensor. As in LiteRT, it is 0 if there is none or there are several."""
        return np.float32(self._only("scales"))

    @property
    def zero_point(self) -> int:
        return int(self._only("zero_points"))

    def _only(self, field: str) -> Any:
        values: Sequence[Any] = getattr(self.quantization, field, ())
        return values[0] if len(values) == 1 else 0


@dataclass(frozen=True)
class Context:
    model: Model
    subgraph: int
    operator: Operator
    outputs: Sequence[Tensor]
    """The declared outputs. Their shapes are only hints."""
    intermediates: Sequence[Tensor]
    call: Callable[[int, Sequence[Value]], Sequence[Value]]
    """Applies the subgraph with this index to values."""
    tensor: Callable[[int], Tensor]
    """Any tensor of this subgraph that has a value by now, such as the scales of blockwise weights."""

    @property
    def output(self) -> Tensor:
        require(len(self.outputs) == 1, f"it needs one output, not {len(self.outputs)}")
        return self.outputs[0]

    def nth_output(self, position: int) -> Tensor:
        require(position < len(self.outputs), f"it needs at least {position + 1} outputs, not {len(self.outputs)}")
        return self.outputs[position]

    def assign(self, variable: Tensor, value: Value) -> None:
        """Gives an input that is a variable tensor its value for the next use."""
        require(variable.info.is_variable, f"tensor {variable.index} must be a variable")
        require(value.dtype == variable.dtype, f"tensor {variable.index} must be {value.dtype}")
        trace.write(tensor_key(self.subgraph, variable.index), trace.reshape(value, variable.shape))


def tensor_key(subgraph: int, index: int) -> str:
    return f"tensor {subgraph}.{index}"


def require_dtype(x: Value, *dtypes: DTypeLike) -> None:
    allowed = [np.dtype(dtype) for dtype in dtypes]
    if x.dtype not in allowed:
        raise ValueError(f"type {x.dtype} is not supported here, only {', '.join(map(str, allowed))}")
