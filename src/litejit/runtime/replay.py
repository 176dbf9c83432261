"""Finds the value of an inner tensor, which compiled code does not keep, by running the last call again."""

import weakref

import numpy as np

from litejit.format import Operator, Subgraph
from litejit.graph.scalar import Array
from litejit.runtime.engine import Engine
from litejit.runtime.runner import Runner

_FLAG = "pass experimental_preserve_all_tensors=True to read it"
_STATEFUL = frozenset({"READ_VARIABLE", "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"})

_twins: weakref.WeakKeyDictionary[Runner, Runner] = weakref.WeakKeyDictionary()
"""For a runner, one that keeps all tensors and has a state of its own."""


def replayed(runner: Runner, index: int) -> Array:
    if runner.last is None:
        raise ValueError(f"Tensor {index} is an inner one: read it after invoke() and before the next input is set.")
    if runner.engine.state.arrays and index in _stateful_tensors(runner.subgraph):
        raise ValueError(f"Tensor {index} depends on state that invoke() has changed since: {_FLAG}.")
    if (last := runner.last).keys() <= set(runner.subgraph.inputs):
        if runner not in _twins:
            everything = range(len(runner.subgraph.tensors))
            _twins[runner] = Runner(Engine(runner.engine.model, 1), runner.index, everything, at_once=False)
        twin = _twins[runner]
        twin.engine.state = runner.engine.state.copy()
        twin.feed(last)
        twin.run()
        runner.last = last = dict(twin.arrays)
    if index not in last:
        raise ValueError(f"Tensor {index} has no value: no operator computes it.")
    return np.broadcast_to(last[index].copy(), last[index].shape)


def _stateful_tensors(subgraph: Subgraph) -> set[int]:
    tensors = {index for index, info in enumerate(subgraph.tensors) if info.is_variable}
    for node in subgraph.operators:
        if _may_read_state(node) or tensors.intersection(node.inputs):
            tensors.update(node.outputs)
    return tensors


def _may_read_state(node: Operator) -> bool:
    return node.name in _STATEFUL or any("subgraph_ind" in option for option in node.options)
