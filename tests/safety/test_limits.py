"""Small files that ask for too much are refused quickly, and long ones load in linear time."""

import struct
import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from safety.large import repeated
from support import (
    Const,
    Graph,
    Input,
    Output,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    run_litejit,
)
from support.builder import pack

import litejit
import litejit.ops
from litejit.format import limits, read_flexbuffer
from litejit.passes.memory import CROWD, Buffer
from litejit.passes.memory import pack as pack_buffers

F32 = np.float32


def declared(*shape, dtype=F32):
    """An input too large to give an example of."""
    return Input(np.zeros(1, dtype), shape=shape)


def allocate(model):
    litejit.Interpreter(model_content=model).allocate_tensors()


@contextmanager
def little_time_and_memory(seconds=1, megabytes=20):
    tracemalloc.start()
    start = time.process_time()
    try:
        yield
        assert time.process_time() - start < seconds
        assert tracemalloc.get_traced_memory()[1] < megabytes << 20
    finally:
        tracemalloc.stop()


def nested(depth, calls=1):
    """Subgraphs of which each calls the next so many times. The last one negates."""
    graph = Graph(F32([1, 2]))
    graph.returns(graph.op("NEG", graph.inputs, F32))
    for _ in range(depth):
        callee, graph = graph, Graph(F32([1, 2]))
        (x,) = graph.inputs
        for _ in range(calls):
            x = graph.op("STABLEHLO_COMPOSITE", [x], F32, name="a.b", decomposition_subgraph_index=callee)
        graph.returns(x)
    return build_model(graph)


def recursive():
    """The cycle lies in a branch that no call takes."""
    main, plain, inner = (Graph(F32([1])) for _ in range(3))
    plain.returns(*plain.inputs)
    for graph in main, inner:
        options = {"then_subgraph_index": plain, "else_subgraph_index": inner}
        graph.returns(graph.op("IF", [Const(True), *graph.inputs], F32, **options))
    return build_model(main)


def many_large_tensors():
    graph = Graph(F32([1]))
    parts = [graph.op("PAD", [*graph.inputs, Const([[n, 2**31 - 100]])], F32) for n in range(12)]
    return build_model(graph.returns(*(graph.op("GATHER", [x, [0]], F32) for x in parts[::-1])))


def many(field, count):
    """A file whose first subgraph has a vector of that length. Only the length is right."""
    content = one_operator("NEG", [F32(1)], F32)
    root = schema.Model.GetRootAs(content)
    table, slot = {"subgraphs": (root, 8), "tensors": (root.Subgraphs(0), 4), "operators": (root.Subgraphs(0), 10)}[
        field
    ]
    data = bytearray(content) + bytes(4 * count)
    struct.pack_into("<I", data, table._tab.Vector(table._tab.Offset(slot)) - 4, count)
    return bytes(data)


def shared_tables():
    """300 subgraphs are one table, whose 300 tensors are one table too."""

    def once(table):
        write, offsets = table.Pack, []
        table.Pack = lambda builder: (offsets or offsets.append(write(builder)) or offsets)[0]
        return table

    tensor = once(schema.TensorT(shape=[1] * 20, name="x" * 1000))
    return pack(schema.ModelT(version=3, subgraphs=[once(schema.SubGraphT(tensors=[tensor] * 300))] * 300))


def transposed(stride, size):
    inputs = [Const([1, stride, stride, 1]), declared(1, size, size, 1), declared(1, 1, 1, 1)]
    return one_operator("TRANSPOSE_CONV", inputs, F32, stride_h=stride, stride_w=stride)


REFUSED = {
    "25 dimensions": lambda: one_operator("NEG", [declared(*[1] * 25)], F32),
    "26 dimensions": lambda: one_operator("RESHAPE", [F32(1), Const([1] * 26)], F32),
    r"\[65536, 65536\] is too large": lambda: one_operator("NEG", [declared(2**16, 2**16)], F32),
    r"\[0, 65536, 65536\] is too large": lambda: one_operator("NEG", [declared(0, 2**16, 2**16)], F32),
    "FILL.* is too large": lambda: one_operator("FILL", [Const([2**16, 2**16]), Const(1.0)], F32),
    "BROADCAST_TO.* is too large": lambda: one_operator("BROADCAST_TO", [F32(1), Const([2**16, 2**16])], F32),
    "ADD.* is too large": lambda: one_operator("ADD", [declared(2**16, 1), declared(2**16)], F32),
    "MAX_POOL_2D.* is too large": lambda: one_operator(
        "MAX_POOL_2D", [declared(1, 2000, 2000, 1)], F32, filter_height=2000, filter_width=2000
    ),
    "intermediate tensors: .* bytes exceed": many_large_tensors,
    "subgraphs exceed": lambda: many("subgraphs", limits.MAX_SUBGRAPHS + 1),
    "tensors exceed": lambda: many("tensors", limits.MAX_TENSORS + 1),
    "operators exceed": lambda: many("operators", limits.MAX_OPERATORS + 1),
    "inputs or outputs exceed": lambda: one_operator("ADD_N", [Const(1.0)] * (limits.MAX_PARTS + 1), F32),
    "same data more often": shared_tables,
    "17 levels of nested subgraphs": lambda: nested(limits.MAX_NESTING + 1),
    "each call of a subgraph written out": lambda: nested(12, calls=4),
    "subgraph 2 calls itself": recursive,
    "phases": lambda: transposed(1000, 2),
    "entries in a slice": lambda: one_operator(
        "STRIDED_SLICE", [F32([1]), *[declared(10**6, dtype=np.int32)] * 3], F32
    ),
    "entries in an index": lambda: one_operator("GATHER_ND", [F32([1]), declared(10**6, dtype=np.int32)], F32),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_before_allocating(message):
    if "bytes exceed" in message:  # Only this one reaches the compiler, whose import is not to be timed.
        allocate(nested(0))
    model = REFUSED[message]()
    with little_time_and_memory(), pytest.raises((ValueError, RuntimeError), match=message):
        allocate(model)


def test_the_deepest_nesting_runs():
    assert_same(run_litejit(nested(limits.MAX_NESTING))[0], F32([-1, -2]))


def test_resizing_an_input_is_limited_too():
    interpreter = litejit.Interpreter(model_content=one_operator("NEG", [F32([[1]])], F32))
    with pytest.raises(RuntimeError, match="too large"):
        interpreter.resize_tensor_input(0, [2**16, 2**16])
        interpreter.allocate_tensors()


def test_options_that_share_their_vectors():
    """Each of 41 vectors holds the one before it twice."""
    untyped = 10 << 2
    data = b"k\0\0" + bytes([2, 1, 2, untyped, untyped]) + bytes([2, 5, 6, untyped, untyped]) * 40
    data += bytes([1, len(data) + 1, 1, 1, 1, 9, untyped, 2, 9 << 2, 1])
    with pytest.raises(ValueError, match="not a valid FlexBuffer") as caught:
        read_flexbuffer(data)
    assert "limit" in str(caught.value.__cause__)


def sum_of_filled(count):
    graph = Graph()
    x = graph.op("FILL", [Const([count]), Const(np.int32(1))], np.int32)
    for _ in range(4):
        x = graph.op("ADD", [x, x], np.int32)
    return build_model(graph.returns(graph.op("REDUCE_MAX", [x, Const([0])], np.int32)))


def test_large_constants_are_left_for_the_run():
    model = sum_of_filled(2**26)
    allocate(nested(0))
    with little_time_and_memory(seconds=5, megabytes=600):  # The arena, which is reserved but not touched.
        allocate(model)


def test_a_large_reduction_of_nothing_is_not_computed_at_load():
    model = one_operator("L2_NORMALIZATION", [declared(2**28, 0)], F32)
    allocate(nested(0))
    with little_time_and_memory():
        allocate(model)


@pytest.mark.parametrize("budget", [0, 3000])
def test_results_do_not_depend_on_the_folding_budget(rng, monkeypatch, target, budget):
    monkeypatch.setattr(limits, "max_folding_work", lambda _: budget)
    graph = Graph()
    count = graph.op("RANGE", [Const(0), Const(600 + 30 * bool(budget)), Const(1)], np.int32)
    rows = graph.op("RESHAPE", [graph.op("CAST", [count], F32), Const([-1, 30])], F32)
    steps = graph.op("QUANTIZE", [rows], Output(np.int8, 3.0, -100))
    weights = Const(rng.integers(-9, 9, (20, 30), np.int8), 0.1)
    assert_matches_litert(
        build_model(graph.returns(graph.op("FULLY_CONNECTED", [steps, weights], Output(np.int8, 20.0))))
    )


@pytest.mark.parametrize("name", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("size", [9, 10, 11, 12, 30_000])
def test_a_window_far_larger_than_its_input(rng, name, size):
    x = rng.random((1, 5, 4, 2), F32)
    assert_matches_litert(one_operator(name, [x], F32, filter_height=size, filter_width=size, stride_w=3))


@pytest.mark.parametrize(("name", "function"), [("TANH", np.tanh), ("NEG", np.negative)])
def test_long_chains_do_not_exhaust_the_stack(name, function):
    x = expected = F32([0.5, -2])
    for _ in range(1001):
        expected = function(expected)
    assert_same(run_litejit(repeated(one_operator(name, [x], F32), 1001), [x])[0], expected, 1e-4)


def test_crowded_buffers_do_not_overlap(rng):
    firsts, lengths, sizes = rng.integers(1, 300, (3, 3 * CROWD))
    buffers = [Buffer(*map(int, row)) for row in zip(sizes, firsts, firsts + lengths, strict=True)]
    starts, total = pack_buffers(buffers)
    ends = starts + sizes
    meet = (firsts[:, None] <= firsts + lengths) & (np.array(starts)[:, None] < ends)
    assert (meet & meet.T).sum() == len(buffers) and ends.max() <= total
