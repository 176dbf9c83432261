"""Checks which subgraphs call which, before any operator is built."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from litejit.format import Model, Operator, limits
from litejit.graph.nodes import blame, require
from litejit.ops.core.registry import REGISTRY

_LOOP_PASSES = 3
"""How often a loop's subgraphs may be traced until their types settle."""
_INSPECTING = ("STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SCATTER")
"""These only look at the name of their subgraph's operator."""


class _Reach(NamedTuple):
    """A subgraph together with all that it calls."""

    depth: int
    operators: int
    has_unknown: bool


_reaches: WeakKeyDictionary[Model, dict[int, _Reach]] = WeakKeyDictionary()


def require_runnable(model: Model, subgraph: int) -> None:
    """Refuses recursion, excessive nesting and unknown operators within reach. Other signatures remain usable."""
    with blame(f"subgraph {subgraph}"):
        reach = _reach(model, subgraph, (), _reaches.setdefault(model, {}))
        if reach.operators > limits.max_inlined_operators(0):
            limit = limits.max_inlined_operators(sum(len(each.operators) for each in model.subgraphs))
            limits.check_count("operators, with each call of a subgraph written out,", reach.operators, limit)
    if not reach.has_unknown:
        return
    names = sorted({node.name for each in model.subgraphs for node in each.operators} - REGISTRY.keys())
    if "edgetpu-custom-op" in names:
        raise RuntimeError("This model was compiled for the Edge TPU (edgetpu-custom-op). Use its CPU version.")
    raise RuntimeError(f"The model has operators that litejit does not know: {', '.join(map(repr, names))}")


def _reach(model: Model, index: int, callers: tuple[int, ...], known: dict[int, _Reach]) -> _Reach:
    require(index not in callers, f"subgraph {index} calls itself")
    limits.check_count(
        "levels of nested subgraphs", len(callers) + (known[index].depth if index in known else 0), limits.MAX_NESTING
    )
    if index not in known:
        nodes = model.subgraphs[index].operators
        depth, operators, has_unknown = 0, len(nodes) + 1, any(node.name not in REGISTRY for node in nodes)
        for node in nodes:
            for callee in _callees(node):
                inner = _reach(model, callee, (*callers, index), known)
                depth, has_unknown = max(depth, inner.depth + 1), has_unknown or inner.has_unknown
                operators += inner.operators * (_LOOP_PASSES if node.name.endswith("WHILE") else 1)
        known[index] = _Reach(depth, operators, has_unknown)
    return known[index]


def _callees(node: Operator) -> Iterator[int]:
    if node.name in REGISTRY and node.name not in _INSPECTING:
        yield from (value for name, value in node.options.items() if name.endswith("subgraph_index"))
        yield from node.options.get("branch_subgraph_indices", ())


def forget_operators() -> None:
    """Drops what is remembered about unknown operators, for when one has been registered."""
    _reaches.clear()
