"""Small models, each with a signature, for tests of how models are called."""

import numpy as np

from support import Const, Graph, Input, build_model
from support.control import assign, read, repeat


def dense(width=8, rows=1, seed=0):
    """relu(x @ weights.T), through the inner tensor "product". Returns the model and the weights."""
    weights = np.random.default_rng(seed).integers(-3, 4, (width, width)).astype(np.float32)
    graph, x = Graph(signature="run"), Input(np.ones((rows, width), np.float32), name="x")
    product = graph.op("FULLY_CONNECTED", [x, Const(weights, name="weights"), None], np.float32)
    product.name = "product"
    return build_model(graph.returns(graph.op("RELU", [product], np.float32))), weights


def running_total(width=4):
    """Adds abs(x) to a resource variable, and returns the negated sum. The inner tensors are "size" and "sum"."""
    graph, start, zeros = Graph(signature="run"), Graph(), np.zeros((1, width), np.float32)
    graph.op("CALL_ONCE", [], [], init_subgraph_index=assign(start, Const(zeros)))
    size = graph.op("ABS", [Input(zeros, name="x")], np.float32)
    total = graph.op("ADD", [read(graph), size], np.float32)
    size.name, total.name = "size", "sum"
    return build_model(assign(graph, total).returns(graph.op("NEG", [total], np.float32)))


def lookup():
    """10 * index for an index below 4, and an error for any other."""
    graph, table = Graph(signature="run"), Const(np.float32([0, 10, 20, 30]))
    return build_model(graph.returns(graph.op("GATHER", [table, Input(np.int32([0]), name="index")], np.float32)))


def true_places():
    """The positions of the true elements, so that the output's shape depends on data."""
    graph = Graph(signature="run")
    return build_model(graph.returns(graph.op("WHERE", [Input(np.array([True, False]), name="x")], np.int64)))


def repeated_product(width):
    """Multiplies x by the identity matrix `count` times."""
    graph, identity = Graph(signature="run"), Const(np.eye(width, dtype=np.float32))

    def step(body, _, x):
        return [body.op("FULLY_CONNECTED", [x, identity, None], np.float32)]

    x = Input(np.ones((width, width), np.float32), name="x")
    return build_model(graph.returns(*repeat(graph, Input(1, name="count"), step, x)))


def index_of(interpreter, name):
    return next(details["index"] for details in interpreter.get_tensor_details() if details["name"] == name)
