"""Branches, loops and variables. A traced function may use any value made before it."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from litejit.graph.nodes import Graph, Type, Value, Variable, require
from litejit.graph.primitives import If, Read, While, Write
from litejit.graph.scalar import BOOL
from litejit.trace.movement import reshape
from litejit.trace.recorder import NeedsRunTime, Recorder, as_value, constant, current, emit, known, recording

Block: TypeAlias = Callable[..., Sequence[Value]]


def branch(condition: Value, when_true: Block, when_false: Block) -> Sequence[Value]:
    """The results of one of two functions that take no arguments."""
    condition = _truth(condition)
    if condition.constant is not None:
        return when_true() if condition.constant else when_false()
    graphs = _trace(when_true, []), _trace(when_false, [])
    if _types(graphs[0].outputs) != _types(graphs[1].outputs):
        raise NeedsRunTime
    captured = _capture(graphs)
    return emit(If(*graphs), condition, *captured)


def loop(condition: Callable[..., Value], body: Block, carried: Sequence[Value]) -> Sequence[Value]:
    """`while condition(*carried): carried = body(*carried)`."""
    if current().state is not None:
        while known(_truth(condition(*carried))):
            carried = body(*carried)
        return carried
    try:
        return _fixed_loop(condition, body, carried)
    except NeedsRunTime:
        # Types often settle in the first round, as when a list is given its first item.
        if not known(_truth(condition(*carried))):
            return carried
    return _fixed_loop(condition, body, body(*carried))


def _fixed_loop(condition: Callable[..., Value], body: Block, carried: Sequence[Value]) -> Sequence[Value]:
    types = _types(carried)
    graphs = _trace(lambda *values: [_truth(condition(*values))], types), _trace(body, types)
    if _types(graphs[1].outputs) != types:
        raise NeedsRunTime
    captured = _capture(graphs)
    return emit(While(*graphs), *carried, *captured)


def read(key: str, initial: Variable | None = None) -> Value:
    """A variable's current value. Without `initial` it is an error to read before a write."""
    recorder, declared = current(), {key: initial} if initial else {}
    if recorder.state is not None:
        recorder.state.declare(declared)
        require(key in recorder.state.arrays, "the variable is read before it was given a value")
        return constant(recorder.state.arrays[key].copy())
    variable = recorder.variables.get(key, initial)
    if variable is None:
        raise NeedsRunTime
    recorder.variables[key] = variable._replace(fill=initial.fill) if initial else variable
    return emit(Read(key, Type(variable.shape, variable.dtype)))[0]


def write(key: str, value: Value) -> None:
    recorder, variable = current(), Variable(value.shape, value.dtype)
    if recorder.state is None and recorder.variables.setdefault(key, variable)[:2] != variable[:2]:
        raise NeedsRunTime
    emit(Write(key), value)


def _truth(condition: Value) -> Value:
    fits = condition.dtype == BOOL and condition.size == 1
    require(fits, f"a condition must be one bool, not {condition.dtype}{list(condition.shape)}")
    return reshape(condition, ())


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _trace(function: Block, types: Sequence[Type]) -> Graph:
    """A function that fails while it is traced may never be called, so the run decides."""
    inputs = tuple(Value(*type_) for type_ in types)
    with recording(Recorder(current().variables, origin=current().origin, budget=current().budget)) as recorder:
        try:
            return Graph(inputs, recorder.nodes, tuple(map(as_value, function(*inputs))))
        except RuntimeError as error:
            raise NeedsRunTime from error


def _capture(graphs: Sequence[Graph]) -> list[Value]:
    """Appends the outer values that any of the graphs uses to the inputs of all, and returns them."""
    captured: dict[Value, None] = {}
    for graph in graphs:
        own = {*graph.inputs, *(output for node in graph.nodes for output in node.outputs)}
        used = [*(value for node in graph.nodes for value in node.inputs), *graph.outputs]
        captured.update((value, None) for value in used if value not in own and value.constant is None)
    for graph in graphs:
        graph.inputs += tuple(captured)
    return list(captured)
