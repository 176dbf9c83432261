"""Calls a subgraph's operators in order, to build a graph or to run one of them at once."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from litejit import trace
from litejit.evaluate import State
from litejit.format import ABSENT, Model, Operator, TensorInfo, decode_constant, limits
from litejit.graph.layout import Shape
from litejit.graph.nodes import QUESTION, Graph, Type, Value, Variable, blame, nested_nodes, require
from litejit.graph.primitives import Check, Read, Write
from litejit.graph.scalar import Array
from litejit.ops.core.batching import Batch
from litejit.ops.core.calls import require_runnable
from litejit.ops.core.context import Context, Tensor, tensor_key
from litejit.ops.core.list_updates import find_list_updates
from litejit.ops.core.registry import REGISTRY, Definition

RunSubgraph = Callable[[int, Sequence[Array]], Sequence[Array]]

_replacements: WeakKeyDictionary[Model, dict[int, dict[int, tuple[Operator, Definition]]]] = WeakKeyDictionary()
"""For each subgraph, what to call in place of some operators."""


@dataclass(frozen=True)
class Segment:
    """The graph of consecutive operators, up to the end or to one whose shapes depend on data."""

    graph: Graph
    outputs: tuple[int, ...]
    """The tensor that each output of the graph is. QUESTION is an option of the operator at `stop`."""
    shapes: dict[int, Shape]
    variables: dict[str, Variable]
    """Those that the graph reads or writes."""
    stop: int | None
    """The position of the operator that must be called during the run."""
    folded: dict[int, Array]
    """Constants that were computed here and are used from `stop` on."""
    needed: frozenset[int]
    """The tensors that operators after `stop` read."""
    operands: frozenset[int]
    """Those that the operator at `stop` reads."""


@dataclass
class _Scope:
    """The tensors of one call of a subgraph."""

    model: Model
    index: int
    values: dict[int, Value]
    callers: tuple[int, ...] = ()
    run_subgraph: RunSubgraph | None = None
    batch: Batch | None = None
    stored: dict[int, Value] = field(default_factory=dict)

    def step(self, position: int) -> tuple[Operator, Definition]:
        node, known = self.model.subgraphs[self.index].operators[position], _replacements.setdefault(self.model, {})
        if self.index not in known:
            known[self.index] = find_list_updates(self.model.subgraphs[self.index])
        return known[self.index].get(position) or (node, REGISTRY[node.name])

    def tensor(self, index: int) -> Tensor:
        info = self.model.subgraphs[self.index].tensors[index]
        if index in self.values:
            return Tensor(index, info, self.values[index])
        if info.is_variable:
            return Tensor(index, info, trace.read(*variable_of(self.index, index, info)))
        if index not in self.stored:
            require(info.data is not None or 0 in info.shape, f"tensor {index} is read but has no value")
            array = np.empty(info.shape, info.dtype) if info.data is None else decode_constant(info)
            self.stored[index] = trace.constant(array)
        return Tensor(index, info, self.stored[index])

    def results(self, indices: Sequence[int]) -> list[Value]:
        with blame(f"the outputs of subgraph {self.index}"):
            return [self.tensor(index).plain for index in indices]

    def apply(self, position: int) -> None:
        subgraph, recorder = self.model.subgraphs[self.index], trace.current()
        (node, definition), caller = self.step(position), recorder.origin
        recorder.origin = f"{node.name} (node {position}" + (f" of subgraph {self.index})" if self.index else ")")
        outputs, intermediates = (
            [Tensor(i, subgraph.tensors[i]) for i in indices if i != ABSENT]
            for indices in (node.outputs, node.intermediates)
        )
        context = Context(self.model, self.index, node, outputs, intermediates, self.call, self.tensor)
        with blame(recorder.origin), np.errstate(all="ignore"):
            inputs = [None if i == ABSENT else self.tensor(i) for i in node.inputs]
            results = self.batch.apply(definition, context, inputs) if self.batch else definition(context, inputs)
            require(len(results) == len(outputs), f"it has {len(results)} outputs, not {len(outputs)}")
            for output, result in zip(outputs, results, strict=True):
                if not _can_hold(output.info, result):
                    raise ValueError(f"it gives {result.dtype}, but its output is {output.dtype}")
                limits.check_shape(result.shape)
                if output.info.is_variable:
                    trace.write(tensor_key(self.index, output.index), result)
                else:
                    self.values[output.index] = result.plain
        recorder.origin = caller

    def call(self, index: int, inputs: Sequence[Value]) -> Sequence[Value]:
        require(index != self.index and index not in self.callers, f"subgraph {index} calls itself")
        callee = self.model.subgraphs[index]
        given, wanted = [x.dtype.name for x in inputs], [callee.tensors[i].dtype.name for i in callee.inputs]
        fits = len(given) == len(wanted) and all(map(_can_hold, (callee.tensors[i] for i in callee.inputs), inputs))
        require(fits, f"subgraph {index} takes {wanted}, not {given}")
        if self.run_subgraph is not None:
            return [trace.constant(x) for x in self.run_subgraph(index, [trace.known(x) for x in inputs])]
        values = {i: x.plain for i, x in zip(callee.inputs, inputs, strict=True)}
        scope = _Scope(self.model, index, values, (*self.callers, self.index))
        for position in range(len(callee.operators)):
            scope.apply(position)
        return scope.results(callee.outputs)


class Request(NamedTuple):
    """A subgraph's operators from `start` on. The outputs include the tensors in `keep` that they compute."""

    subgraph: int
    start: int
    inputs: Mapping[int, Type]
    folded: Mapping[int, Array] = {}
    variables: Mapping[str, Variable] = {}
    keep: Collection[int] = ()
    answers: Sequence[bytes] = ()
    """The first operator's options that are known only in the run."""


def lower_segment(model: Model, request: Request) -> Segment:
    require_runnable(model, request.subgraph)
    lower, declared = partial(_lower, model, request), model.subgraphs[request.subgraph]
    if request.start or request.answers or not (batch := Batch.of(declared, request.inputs)):
        return lower(None)
    try:
        literal = lower(None)
    except RuntimeError as error:
        with blame(f"{error}. The rows of the batch cannot be run side by side either"):
            return _lower_rows(lower, batch)
    if batch.is_folded(declared, literal.shapes):
        with suppress(ValueError):
            return _lower_rows(lower, batch)
    return literal


def _lower_rows(lower: Callable[[Batch], Segment], batch: Batch) -> Segment:
    try:
        segment = lower(batch)
    except RuntimeError as error:
        raise ValueError(error) from error
    require(not segment.variables, "they would share the model's state")
    require(segment.stop is None, f"the shapes of node {segment.stop} depend on data")
    return segment


def _lower(model: Model, request: Request, batch: Batch | None) -> Segment:
    subgraph, start, inputs, folded, variables, keep, answers = request
    declared = model.subgraphs[subgraph]
    parameters = {index: Value(*type_) for index, type_ in inputs.items()}
    for index, parameter in parameters.items():
        with blame(f"tensor {index}"):
            limits.check_shape(parameter.shape)
    values = {index: trace.constant(array) for index, array in folded.items()} | parameters
    scope = _Scope(model, subgraph, values, batch=batch)
    operators = [scope.step(position)[0] for position in range(len(declared.operators))]
    budget = trace.Budget(limits.max_folding_work(len(model.content)))
    with trace.recording(trace.Recorder(dict(variables), budget=budget, answers=list(answers))) as recorder:
        stop, question = _apply_until_dynamic(scope, range(start, len(operators)))
        rest = [] if stop is None else operators[stop:]
        computed = {i: value for i, value in scope.values.items() if i not in parameters}
        live = {i: computed[i] for node in rest for i in node.inputs if i in computed}
        constants = {i: value.constant for i, value in live.items() if value.constant is not None}
        later = {i for node in operators[:start] + rest for i in node.outputs} - computed.keys()
        elsewhere = {i for i in later if not declared.tensors[i].is_variable} | set(declared.inputs)
        wanted = [i for i in declared.outputs if i not in elsewhere and (i in computed or not rest)]
        kept = [i for i in keep if i in computed]
        outputs = tuple(dict.fromkeys([*wanted, *kept, *(live.keys() - constants.keys())]))
        results = dict(zip(outputs, scope.results(outputs), strict=True)) | ({QUESTION: question} if question else {})
        graph = Graph(tuple(parameters.values()), recorder.nodes, tuple(results.values()))
    shapes = {index: value.shape for index, value in scope.values.items()}
    needed, operands = (frozenset(i for node in nodes for i in node.inputs) for nodes in (rest[1:], rest[:1]))
    used = {key: recorder.variables[key] for key in _variable_keys(graph)}
    return Segment(graph, tuple(results), shapes, used, stop, constants, needed, operands)


def variable_of(subgraph: int, index: int, info: TensorInfo) -> tuple[str, Variable]:
    """The key of a variable tensor, and what it starts as."""
    fill = Tensor(index, info).zero_point if info.dtype == np.int8 else 0
    return tensor_key(subgraph, index), Variable(info.shape, info.dtype, fill)


def _can_hold(info: TensorInfo, value: Value) -> bool:
    """A variant is a list, which may be held as one array of its items' type."""
    return value.dtype == info.dtype or info.type == "VARIANT"


def _variable_keys(graph: Graph) -> Iterator[str]:
    return (node.primitive.key for node in nested_nodes(graph.nodes) if isinstance(node.primitive, Read | Write))


def _apply_until_dynamic(scope: _Scope, positions: range) -> tuple[int | None, Value | None]:
    """Where it stopped, and at which question. The nodes that lead to that stay, if they may run twice."""
    recorder = trace.current()
    for position in positions:
        node_count, variable_count = len(recorder.nodes), len(recorder.variables)
        try:
            scope.apply(position)
        except trace.NeedsRunTime as need:
            primitives = (node.primitive for node in recorder.nodes[node_count:])
            if need.question and all(isinstance(each, Check) or not each.has_effect for each in primitives):
                return position, need.question
            del recorder.nodes[node_count:]
            while len(recorder.variables) > variable_count:
                recorder.variables.popitem()
            return position, None
    return None, None


def run_operator(
    model: Model, subgraph: int, position: int, arrays: Mapping[int, Array], state: State, run_subgraph: RunSubgraph
) -> dict[int, Array]:
    """Calls one operator on the arrays of its inputs, and returns those of its outputs."""
    values: dict[int, Value] = {}
    scope = _Scope(model, subgraph, values, run_subgraph=run_subgraph)
    node, _ = scope.step(position)
    values.update((index, trace.constant(arrays[index])) for index in node.inputs if index in arrays)
    with trace.recording(trace.Recorder(state=state)):
        scope.apply(position)
    return {index: trace.known(values[index]) for index in node.outputs if index in values}
