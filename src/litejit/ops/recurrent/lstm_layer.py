"""The tensors of an LSTM layer, sorted by gate and checked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from litejit.graph.nodes import require
from litejit.ops.core import Tensor, require_dtype
from litejit.ops.recurrent.sequence import Pass
from litejit.ops.recurrent.weights import REAL_WEIGHT_TYPES, checked

GATES = "input", "forget", "cell", "output"
NO_TENSORS = (None,) * len(GATES)

Tensors = Sequence[Tensor | None]


class Gate(NamedTuple):
    name: str
    weights: Tensor
    recurrent: Tensor
    """A matrix, or the float diagonal of one."""
    bias: Tensor
    peephole: Tensor | None
    norm: Tensor | None
    """The coefficients of a layer normalisation. The bias is then added after it."""
    auxiliary: Tensor | None


class Layer(NamedTuple):
    gates: Sequence[Gate]
    """In the order of GATES. The input gate is missing where it is coupled, as one minus the forget gate (CIFG)."""
    projection: Tensor | None
    projection_bias: Tensor | None
    hidden: Tensor
    cell: Tensor
    cells: int
    outputs: int


def read_layer(
    way: Pass, parameters: Tensors, states: Tensors, norms: Tensors = NO_TENSORS, auxiliary: Tensors = NO_TENSORS
) -> Layer:
    """The parameters are 4 weights, 4 recurrent weights, 3 peepholes, 4 biases, and the projection with its bias."""
    require_dtype(way.x, np.float32, np.int8)
    weights, recurrent, biases = parameters[:4], parameters[4:8], parameters[11:15]
    peepholes, (projection, projection_bias) = (*parameters[8:10], None, parameters[10]), parameters[15:]
    is_real, depth = way.x.dtype == np.float32, way.x.shape[-1]
    last = checked(weights[-1], "output gate's weights", (None, depth), *(REAL_WEIGHT_TYPES if is_real else [np.int8]))
    cells, weight_type = last.shape[0], last.dtype
    outputs = checked(projection, "projection", (None, cells), weight_type).shape[0] if projection else cells
    bias_type, wide_type = (np.float32, np.float32) if is_real else (np.int32, np.int16)

    def read_gate(index: int) -> Gate:
        def part(tensors: Tensors, name: str, dtype: DTypeLike, *columns: int) -> Tensor:
            return checked(tensors[index], f"{GATES[index]} gate's {name}", (cells, *columns), dtype)

        given = recurrent[index]
        is_diagonal = is_real and outputs == cells and given is not None and given.rank == 1
        has_peephole = any(peepholes) and GATES[index] != "cell"
        return Gate(
            GATES[index],
            part(weights, "weights", weight_type, depth),
            part(recurrent, "diagonal", np.float32)
            if is_diagonal
            else part(recurrent, "recurrent weights", weight_type, outputs),
            part(biases, "bias", bias_type),
            part(peepholes, "peephole", weight_type if is_real else wide_type) if has_peephole else None,
            part(norms, "layer norm", wide_type) if norms[GATES.index("forget")] else None,
            part(auxiliary, "auxiliary weights", weight_type, way.auxiliary.shape[-1]) if way.auxiliary else None,
        )

    if projection_bias:
        require(projection, "there is a projection bias but no projection")
        checked(projection_bias, "projection bias", (outputs,), bias_type)
    hidden, cell = states
    if hidden is None or cell is None:
        raise ValueError("the input for a state is absent")
    require_dtype(hidden, way.x.dtype)
    require_dtype(cell, wide_type)
    is_coupled = not (weights[0] or recurrent[0] or biases[0])
    gates = [read_gate(index) for index in range(is_coupled, len(GATES))]
    return Layer(gates, projection, projection_bias, hidden, cell, cells, outputs)
