"""Hands the nodes that have no generated code to the evaluator."""

import functools
from collections.abc import Sequence
from typing import Any

from litejit import trace
from litejit.evaluate import State, evaluate_node
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Contract, Depthwise, Gather, Host, Map, Reduce, Scatter
from litejit.graph.scalar import Array, DType, Expr, walk
from litejit.passes.elementary import expand
from litejit.passes.rebuild import Producers, rebuild

_NOT_COMPILED = frozenset({"exp", "exp2", "log", "tanh", "erf", "sin", "cos", "pow", "atan2"})


def with_fallbacks(graph: Graph) -> Graph:
    return rebuild(graph, _fall_back)


def python_parts(graph: Graph) -> list[Any]:
    """The Host functions and the constants of Python objects. A stored program refers to them by position here."""
    parts: list[Any] = []
    for node in graph.nodes:
        parts += [node.primitive.function] if isinstance(node.primitive, Host) else []
        parts += [part for inner in node.primitive.graphs for part in python_parts(inner)]
    used = [*(x for node in graph.nodes for x in node.inputs), *graph.outputs]
    return parts + [x for x in used if x.constant is not None and x.dtype.hasobject]


def is_movable(dtype: DType) -> bool:
    """Whether generated code can copy elements of this type."""
    return not dtype.hasobject and dtype.itemsize <= 8


def is_arithmetic(dtype: DType) -> bool:
    return dtype.kind in "iub" or dtype.char in "fd"


@functools.lru_cache(maxsize=256)
def _compiles(formula: Expr) -> bool:
    def part_compiles(part: Expr) -> bool:
        if part.op in ("argument", "literal", "bitcast", "select"):
            return is_movable(part.dtype)
        if part.op in _NOT_COMPILED or (part.op == "rem" and part.dtype.kind == "f"):
            return False
        return all(is_arithmetic(x.dtype) for x in (part, *part.args))

    return all(map(part_compiles, walk(expand(formula))))


def _fall_back(node: Node, _: Producers) -> Sequence[Value] | None:
    match node.primitive:
        case Map(formula) if not _compiles(formula):
            pass
        case Reduce() | Contract() | Depthwise() if not is_arithmetic(node.outputs[0].dtype):
            pass
        case Scatter(_, combiner) if combiner and not is_arithmetic(node.outputs[0].dtype):
            pass
        case Assemble() | Gather() | Scatter() if not is_movable(node.outputs[0].dtype):
            pass
        case _:
            return None

    def evaluate(*arrays: Array) -> Sequence[Array]:
        return evaluate_node(node, arrays, State())

    return trace.host(evaluate, node.inputs, [output.type for output in node.outputs])
