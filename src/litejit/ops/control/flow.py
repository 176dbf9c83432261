"""Operators that call subgraphs."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import BOOL
from litejit.ops.core import Context, Tensor, operator


@operator("CALL_ONCE", types="-")
def call_once(op: Context, *, init_subgraph_index: int) -> Sequence[Value]:
    key = f"initialised {init_subgraph_index}"

    def initialise() -> Sequence[Value]:
        require(not op.call(init_subgraph_index, []), "the initialisation subgraph must have no outputs")
        trace.write(key, trace.constant(True))
        return []

    return trace.branch(trace.read(key, Variable((), BOOL, fill=0)), lambda: [], initialise)


@operator("IF")
def if_(
    op: Context, condition: Tensor, *inputs: Tensor, then_subgraph_index: int, else_subgraph_index: int
) -> Sequence[Value]:
    return trace.branch(
        condition, lambda: op.call(then_subgraph_index, inputs), lambda: op.call(else_subgraph_index, inputs)
    )


@operator("WHILE")
def while_(op: Context, *inputs: Tensor, cond_subgraph_index: int, body_subgraph_index: int) -> Sequence[Value]:
    require(0 <= body_subgraph_index < len(op.model.subgraphs), f"subgraph {body_subgraph_index} does not exist")
    body = op.model.subgraphs[body_subgraph_index]
    require(len(body.inputs) == len(body.outputs) == len(inputs), "the body must take and give each input")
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
