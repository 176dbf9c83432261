"""Inputs of many lengths share the code of a few, and give what LiteRT gives."""

import gc
import tracemalloc

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from support import Const, Graph, Input, assert_matches_litert, build_model, random_array

import litejit
from litejit.format import limits
from litejit.passes import winograd
from litejit.runtime import buckets, compiler

F32 = np.float32
LENGTHS = [2, 3, 5, 30, 17, 25, 18, 31, 17, 22]


def attention(rng, graph, tokens):
    x = graph.op("GATHER", [Const(random_array(rng, (50, 8))), tokens], F32)
    flat = graph.op("FULLY_CONNECTED", [x, Const(random_array(rng, (8, 8))), None], F32)
    keys = graph.op("RESHAPE", [flat, graph.op("SHAPE", [x], np.int32, out_type="INT32")], F32)
    shares = graph.op("SOFTMAX", [graph.op("BATCH_MATMUL", [x, keys], F32, adj_y=True)], F32, beta=1.0)
    mixed = graph.op("CONCATENATION", [graph.op("BATCH_MATMUL", [shares, x], F32), x], F32, axis=2)
    return mixed, flat, graph.op("REDUCE_MAX", [mixed, Const([1])], F32)


def padded_at_the_end(rng, graph, tokens):
    x = graph.op("PAD", [graph.op("CAST", [tokens], F32), Const([[0, 0], [0, 2]])], F32)
    return (graph.op("SOFTMAX", [x], F32, beta=1.0),)


def reversed_(rng, graph, tokens):
    return (graph.op("REVERSE_V2", [tokens, Const([1])], np.int32),)


def mean(rng, graph, tokens):
    return (graph.op("MEAN", [graph.op("CAST", [tokens], F32), Const([1])], F32),)


def last(rng, graph, tokens):
    return (graph.op("STRIDED_SLICE", [tokens, Const([0, -1]), Const([9, 99]), Const([1, 1])], np.int32),)


def call(interpreter, tokens):
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, tokens.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, tokens)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def model_of(rng, network):
    graph = Graph()
    return build_model(graph.returns(*network(rng, graph, Input(np.zeros((1, 2), np.int32)))))


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("network", [attention, padded_at_the_end, reversed_, mean, last])
def test_each_length_agrees_with_litert(rng, monkeypatch, network, batch):
    compiled, original = [], compiler.compile_graph
    monkeypatch.setattr(compiler, "compile_graph", lambda *arguments: compiled.append(1) or original(*arguments))
    model = model_of(rng, network)
    ours = litejit.Interpreter(model_content=model)
    oracle = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    for length in LENGTHS:
        tokens = random_array(rng, (batch, length), np.int32, 0, 49)
        for actual, expected in zip(call(ours, tokens), call(oracle, tokens), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)
    assert len(compiled) <= 4 or network is not attention


def test_a_bad_index_is_seen_only_within_the_length(rng):
    interpreter = litejit.Interpreter(model_content=model_of(rng, attention))
    for length in LENGTHS:
        good = call(interpreter, np.ones((1, length), np.int32))
    with pytest.raises(RuntimeError, match="index 1000000000 is out of range"):
        call(interpreter, np.int32([[1] * 29 + [10**9]]))
    for actual, expected in zip(call(interpreter, np.ones((1, LENGTHS[-1]), np.int32)), good, strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_what_lies_beyond_an_image_stays_out_of_its_tiles(rng, monkeypatch):
    """The logarithm is infinite wherever a larger image has not been filled."""
    monkeypatch.setattr(winograd, "_cheapest", lambda *_: winograd.SCHEMES[1])
    calls = [[random_array(rng, (1, side, side, 4), low=0.5, high=2)] for side in (3, 4, 5, 19)]
    graph = Graph()
    inputs = [graph.op("LOG", [Input(calls[0][0])], F32), Const(random_array(rng, (4, 3, 3, 4))), Const(F32([0] * 4))]
    y = graph.op("CONV_2D", inputs, F32, padding="VALID", stride_h=1, stride_w=1)
    assert_matches_litert(build_model(graph.returns(y)), *calls, tolerance=3e-5)


def test_a_length_runs_though_its_bucket_is_past_a_limit(rng, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARENA_BYTES", 6000)
    calls = [[random_array(rng, (length, 64))] for length in (2, 3, 5, 17, 18)]
    graph, x = Graph(), Input(calls[0][0])
    for _ in range(2):
        x = graph.op("FULLY_CONNECTED", [x, Const(random_array(rng, (64, 64))), None], F32)
    assert_matches_litert(build_model(graph.returns(x)), *calls)


def test_buckets_do_not_each_hold_converted_weights(monkeypatch):
    monkeypatch.setattr(buckets, "MAX_FOLDED_BYTES", 1 << 20)
    graph, half = Graph(), np.ones((1024, 1024), np.float16)
    inputs = [Input(np.ones((1, 1024), F32)), graph.op("DEQUANTIZE", [Const(half)], F32), None]
    model = build_model(graph.returns(graph.op("FULLY_CONNECTED", inputs, F32)))
    interpreter, held = litejit.Interpreter(model_content=model), []
    for length in 1, 2, 3, 33:
        call(interpreter, np.ones((length, 1024), F32))
    tracemalloc.start()
    try:
        for length in 49, 65, 81, 97, 34:
            assert (call(interpreter, np.ones((length, 1024), F32))[0] == 1024).all()
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[0] < 3 * 4 * half.size
