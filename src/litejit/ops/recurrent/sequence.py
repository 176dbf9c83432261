"""Runs a step along a sequence, forward, backward or both ways."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor
from litejit.ops.layers.padding import require_rank

Step = Callable[..., Sequence[Value]]
"""step(item, *states) gives the next states. The first of them is also the step's output."""


def scan(
    step: Step, items: Value, states: Sequence[Value], axis: int = 0, backward: bool = False
) -> tuple[Value, Sequence[Value]]:
    """The outputs of the steps over an axis of the items, stacked along that axis, and the last states."""
    count, before, after = items.shape[axis], items.shape[:axis], items.shape[axis + 1 :]
    if count == 1:
        states = step(trace.reshape(items, before + after), *states)
        return trace.expand_dims(states[0], axis), states
    blank = trace.broadcast_to(states[0].dtype.type(0), np.insert(states[0].shape, axis, count).tolist())
    if blank.size == 0:
        return blank, states

    def advance(index: Value, outputs: Value, *states: Value) -> Sequence[Value]:
        starts: list[Value | int] = [index if a == axis else 0 for a in range(items.rank)]
        item = trace.dynamic_slice(items, starts, (*before, 1, *after))
        following = step(trace.reshape(item, before + after), *states)
        outputs = trace.dynamic_update(outputs, starts, trace.expand_dims(following[0], axis))
        return trace.elementwise(lambda i: i - 1 if backward else i + 1, index), outputs, *following

    def goes_on(index: Value, *_: Value) -> Value:
        return trace.elementwise(lambda i: i >= 0 if backward else i < count, index)

    first = trace.constant(count - 1 if backward else 0, np.int32)
    _, outputs, *states = trace.loop(goes_on, advance, [first, blank, *states])
    return outputs, states


class Pass(NamedTuple):
    """One way through a sequence. Without a time axis, x is a single step of shape [batch, features]."""

    x: Tensor
    time_axis: int | None = None
    backward: bool = False
    auxiliary: Tensor | None = None
    """A second input of each step, which has weights of its own."""

    @staticmethod
    def one_step(x: Tensor) -> "Pass":
        require_rank(x, 2, "input")
        return Pass(x)

    @staticmethod
    def forward(x: Tensor, time_major: bool) -> "Pass":
        require_rank(x, 3, "input")
        return Pass(x, 0 if time_major else 1)

    @property
    def batch(self) -> int:
        return self.x.shape[1 if self.time_axis == 0 else 0]

    def run(self, op: Context, step: Step, items: Value, variables: Sequence[tuple[Tensor, int]]) -> Value:
        """The outputs of the steps. Each state lives in a variable, given with its size for one batch entry."""
        for variable, size in variables:
            message = f"a state of shape {list(variable.shape)} does not fit a batch of {self.batch} with {size} units"
            require(variable.size == self.batch * size, message)
        states: Sequence[Value] = [trace.reshape(variable, (self.batch, size)) for variable, size in variables]
        if self.time_axis is None:
            states = step(items, *states)
            outputs = states[0]
        else:
            outputs, states = scan(step, items, states, self.time_axis, self.backward)
        for (variable, _), state in zip(variables, states, strict=True):
            op.assign(variable, state)
        return outputs


def both_ways(x: Tensor, second: Tensor | None, is_weighted: bool, time_major: bool) -> tuple[Pass, Pass]:
    """A second input with weights of its own is auxiliary to both passes. Without them it is the backward input."""
    forward = Pass.forward(x, time_major)
    if second is None:
        require(not is_weighted, "there are auxiliary weights but no auxiliary input")
        return forward, forward._replace(backward=True)
    fits = second.rank == 3 and second.shape[:2] == x.shape[:2]
    require(fits, f"an auxiliary input of shape {list(second.shape)} does not fit an input of {list(x.shape)}")
    if is_weighted:
        return forward._replace(auxiliary=second), forward._replace(auxiliary=second, backward=True)
    return forward, forward._replace(x=second, backward=True)


def merged(outputs: Sequence[Value], merge_outputs: bool) -> Sequence[Value]:
    return [trace.concatenate(outputs, -1)] if merge_outputs else outputs
