"""Builds small models and compares litejit with LiteRT's reference kernels on them.

One operator. A bare array is a model input, a bare dtype is an output, and None is an absent input:

    x = Input(random_array(rng, (2, 8), np.int8), scale=0.5, zero_point=3)
    weights = Const(random_array(rng, (4, 8), np.int8), scale=[0.1, 0.2, 0.3, 0.4], axis=0)
    model = one_operator("FULLY_CONNECTED", [x, weights, None], Output(np.int8, 40.0), fused_activation_function="RELU")
    assert_matches_litert(model)                      # On the example arrays.
    assert_matches_litert(model, [first], [second])   # Two calls in a row on one interpreter.
    [y] = run_litejit(model, [first])

Several operators and subgraphs. `op` returns its output, and a graph given as an option joins the model:

    x = Input(np.float32([1, -2]))
    negate, keep, main = Graph(), Graph(x), Graph(signature="choose")
    negate.returns(negate.op("NEG", [x], np.float32))
    keep.returns(keep.op("ABS", [x], np.float32))
    y = main.op("IF", [np.array([True]), x], np.float32, then_subgraph_index=negate, else_subgraph_index=keep)
    model = build_model(main.returns(y))

A model is `bytes`, so it also serves as `model_content`.
"""

from support.builder import Graph, build_model, one_operator
from support.data import SHARED, needs_shared, random_array
from support.running import assert_matches_litert, assert_same, run_litejit, run_litert
from support.tensors import Const, Input, Output, Sparse, Variable

__all__ = [
    "SHARED",
    "Const",
    "Graph",
    "Input",
    "Output",
    "Sparse",
    "Variable",
    "assert_matches_litert",
    "assert_same",
    "build_model",
    "needs_shared",
    "one_operator",
    "random_array",
    "run_litejit",
    "run_litert",
]
