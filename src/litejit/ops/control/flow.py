"""Operators that call subgraphs."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import BOOL
from litejit.ops.core import Context, Tensor, operator, require_dtype


@operator("CALL_ONCE", types="-")
def call_once(op: Context, *, init_subgraph_index: int) -> Sequence[Value]:
    """Runs a subgraph until it has succeeded once, whichever operator of the interpreter called it."""
    key, callee = f"initialised {init_subgraph_index}", op.model.subgraphs[init_subgraph_index]
    require(init_subgraph_index != op.subgraph, f"subgraph {op.subgraph} cannot initialise itself")
    require(not callee.inputs and not callee.outputs, f"subgraph {init_subgraph_index} must have no inputs or outputs")

    def initialise() -> Sequence[Value]:
        op.call(init_subgraph_index, [])
        trace.write(key, trace.constant(True))
        return []

    return trace.branch(trace.read(key, Variable((), BOOL, fill=0)), lambda: [], initialise)


@operator("IF", runs="mixed")
def if_(
    op: Context, condition: Tensor, *inputs: Tensor, then_subgraph_index: int, else_subgraph_index: int
) -> Sequence[Value]:
    return trace.branch(
        condition, lambda: op.call(then_subgraph_index, inputs), lambda: op.call(else_subgraph_index, inputs)
    )


@operator("STABLEHLO_CASE", runs="mixed")
def case(op: Context, index: Tensor, *inputs: Tensor, branch_subgraph_indices: Sequence[int]) -> Sequence[Value]:
    """An index that is out of range chooses the last branch."""
    require_dtype(index, np.int32)
    require(branch_subgraph_indices, "it has no branches")

    def choose(first: int, stop: int) -> Sequence[Value]:
        if stop - first == 1:
            return op.call(branch_subgraph_indices[first], inputs)
        middle = (first + stop) // 2
        is_below = trace.elementwise(lambda i: i.bitcast(np.uint32) < middle, index)
        return trace.branch(is_below, lambda: choose(first, middle), lambda: choose(middle, stop))

    return choose(0, len(branch_subgraph_indices))


@operator("STABLEHLO_COMPOSITE")
def composite(op: Context, *inputs: Tensor, decomposition_subgraph_index: int) -> Sequence[Value]:
    return op.call(decomposition_subgraph_index, inputs)


@operator("WHILE", "STABLEHLO_WHILE", runs="mixed")
def while_(op: Context, *inputs: Tensor, cond_subgraph_index: int, body_subgraph_index: int) -> Sequence[Value]:
    body = op.model.subgraphs[body_subgraph_index]
    require(len(body.inputs) == len(body.outputs) == len(inputs), "the body must take and give each input")
    require(len(op.model.subgraphs[cond_subgraph_index].outputs) == 1, "the condition must give one value")
    # What the body only passes on stays outside the loop, so that constant weights stay constant.
    changing = np.flatnonzero(np.not_equal(body.inputs, body.outputs)).tolist()

    def complete(carried: Sequence[Value]) -> list[Value]:
        replaced = dict(zip(changing, carried, strict=True))
        return [replaced.get(position, x) for position, x in enumerate(inputs)]

    def goes_on(*carried: Value) -> Value:
        (verdict,) = op.call(cond_subgraph_index, complete(carried))
        return verdict

    def advance(*carried: Value) -> Sequence[Value]:
        results = op.call(body_subgraph_index, complete(carried))
        return [results[position] for position in changing]

    return complete(trace.loop(goes_on, advance, [inputs[position] for position in changing]))
