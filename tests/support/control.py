"""Loops and variables for tests, and a way to tell whether a model's shapes are all static."""

import numpy as np

import litejit.ops  # noqa: F401 (registers the operators)
from litejit.format import read_model
from litejit.graph.nodes import Type
from litejit.ops.core.lowering import Request, lower_segment
from support import Const, Graph, Input, Output


def like(tensor):
    return Input(np.zeros(tensor.shape), type=tensor.type)


def repeat(graph, count, step, *carried, start=None):
    """Adds a loop of `carried = step(body, counter, *carried)` while the counter is below `count`."""
    inputs = [start or Const(0), count, *carried]
    condition, body = (Graph(*map(like, inputs)) for _ in range(2))
    condition.returns(condition.op("LESS", condition.inputs[:2], np.bool_))
    counter, limit, *values = body.inputs
    body.returns(body.op("ADD", [counter, Const(1)], np.int32), limit, *step(body, counter, *values))
    outputs = [Output(x.type, shape=x.shape) for x in inputs]
    return graph.op("WHILE", inputs, outputs, cond_subgraph_index=condition, body_subgraph_index=body)[2:]


def handle(graph, name="v", container=""):
    return graph.op("VAR_HANDLE", [], "RESOURCE", shared_name=name, container=container)


def assign(graph, value, *name):
    graph.op("ASSIGN_VARIABLE", [handle(graph, *name), value], [])
    return graph


def read(graph, *name, dtype=np.float32):
    return graph.op("READ_VARIABLE", [handle(graph, *name)], dtype)


def is_static(content):
    """Whether the first subgraph becomes one graph, with no operator left for the run."""
    model = read_model(content)
    main = model.subgraphs[0]
    types = {i: Type(main.tensors[i].shape, main.tensors[i].dtype) for i in main.inputs}
    return lower_segment(model, Request(0, 0, types)).stop is None
