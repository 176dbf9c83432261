"""Operators that read or write at indices."""

import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Input,
    Output,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litejit,
)

TYPES = [np.float32, np.int8, np.int64, bool]
SPECIAL = np.float32([[np.nan, 1], [np.inf, -np.inf], [2, 3]])
NO_INDICES = np.zeros((0, 1), np.int32)


@pytest.mark.parametrize(
    ("dtype", "index_type", "index_shape", "axis", "batch_dims"),
    [
        (np.float32, np.int32, (5,), 0, 0),
        (np.float16, np.int16, (2, 2), 1, 0),
        (np.int8, np.int64, (), -1, 0),
        (bool, np.int32, (3, 2), 2, 1),
        (np.int64, np.int32, (3, 4, 6), 2, -1),
        (np.int16, np.int32, (3, 4), 2, 2),
    ],
)
def test_gather(rng, dtype, index_type, index_shape, axis, batch_dims):
    inputs = [random_array(rng, (3, 4, 5), dtype), random_array(rng, index_shape, index_type, 0, 2)]
    assert_matches_litert(one_operator("GATHER", inputs, dtype, axis=axis, batch_dims=batch_dims), tolerance=0)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("index_shape", [(4, 1), (2, 3, 2), (3,)])
def test_gather_nd(rng, dtype, index_shape):
    inputs = [random_array(rng, (3, 4, 5), dtype), random_array(rng, index_shape, np.int64, 0, 2)]
    assert_matches_litert(one_operator("GATHER_ND", inputs, dtype), tolerance=0)


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("GATHER", [SPECIAL, [1, 0]], SPECIAL[[1, 0]]),
        ("GATHER", [SPECIAL, np.int32([])], SPECIAL[:0]),
        ("GATHER", [Const([b"a", b"bc"]), [1, 1, 0]], np.array([b"bc", b"bc", b"a"], object)),
        ("GATHER_ND", [SPECIAL, [[1], [0]]], SPECIAL[[1, 0]]),
        ("GATHER_ND", [SPECIAL, np.zeros((2, 0), np.int32)], np.stack([SPECIAL, SPECIAL])),
        ("GATHER_ND", [SPECIAL[:0], NO_INDICES], SPECIAL[:0]),
        ("GATHER_ND", [Const([[b"a", b"bc"]]), [[0, 1]]], np.array([b"bc"], object)),
        ("EMBEDDING_LOOKUP", [[1, 0], SPECIAL], SPECIAL[[1, 0]]),
        ("EMBEDDING_LOOKUP", [np.int32([]), Const(np.int8([[1, 2], [3, 4]]), [1, 2])], SPECIAL[:0]),
        ("SCATTER_ND", [[[2], [0], [1]], SPECIAL, Const([3, 2])], SPECIAL[[1, 2, 0]]),
        ("SCATTER_ND", [[[0], [0]], SPECIAL[1], Const([1])], np.float32([np.nan])),
        ("SCATTER_ND", [NO_INDICES, SPECIAL[:0], Const([3, 2])], np.zeros((3, 2), np.float32)),
        ("SPARSE_TO_DENSE", [NO_INDICES, Const([2]), 1.0, np.inf], np.float32([np.inf, np.inf])),
        ("WHERE", [np.float32([np.nan, -0.0, np.inf])], np.int64([[0], [2]])),
        ("WHERE", [np.zeros((2, 3), bool)], np.zeros((0, 2), np.int64)),
    ],
)
def test_special_values_strings_and_empty_tensors(name, inputs, expected):
    assert_same(run_litejit(one_operator(name, inputs, expected.dtype))[0], expected, 0)


@pytest.mark.parametrize("dtype", TYPES)
def test_where(rng, dtype):
    calls = [[random_array(rng, (3, 4, 2), bool).astype(dtype)] for _ in range(2)]
    assert_matches_litert(one_operator("WHERE", calls[0], np.int64), *calls)


@pytest.mark.parametrize("output", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("type_name", "limit", "scales", "block_size"),
    [
        ("INT8", 127, (), 0),
        ("INT8", 127, (5,), 0),
        ("INT4", 7, (5,), 0),
        ("INT2", 1, (), 0),
        ("INT4", 7, (5, 2), 32),
    ],
)
def test_embedding_lookup_dequantizes(rng, type_name, limit, scales, block_size, output):
    values, scale = random_array(rng, (5, 64), np.int8, -limit - 1, limit), rng.uniform(0.1, 1, scales)
    table = Const(values, scale, type=type_name, block_size=block_size)
    assert_matches_litert(one_operator("EMBEDDING_LOOKUP", [[4, 0, 4, 2], table], output), tolerance=0)


@pytest.mark.parametrize(("dtype", "output"), [(np.int8, Output(np.int8, 0.5)), (np.uint8, np.float32)])
def test_embedding_lookup_in_a_table_of_rank_3(rng, dtype, output):
    table = Const(random_array(rng, (3, 2, 4), dtype), 0.5)
    assert_matches_litert(one_operator("EMBEDDING_LOOKUP", [[2, 0], table], output), tolerance=0)


def test_embedding_lookup_subtracts_zero_points():
    table = Const(np.uint8([[0, 200], [10, 255]]), [0.5, 2], [100, 5])
    assert run_litejit(one_operator("EMBEDDING_LOOKUP", [[1, 0], table], np.float32))[0].tolist() == [
        [10, 500],
        [-50, 50],
    ]


@pytest.mark.parametrize("combiner", ["SUM", "MEAN", "SQRTN"])
def test_embedding_lookup_sparse(rng, combiner):
    indices = [[0, 0, 0], [1, 0, 0], [1, 0, 2], [2, 1, 1]]
    weights, table = random_array(rng, (4,), low=0.5, high=2), Const(random_array(rng, (5, 2, 3)))
    inputs = [[1, 3, 0, 4], indices, Const([3, 2, 3]), weights, table]
    assert_matches_litert(one_operator("EMBEDDING_LOOKUP_SPARSE", inputs, np.float32, combiner=combiner))


@pytest.mark.parametrize("dtype", TYPES)
def test_scatter_nd_adds_updates_at_one_index(rng, dtype):
    updates = random_array(rng, (2, 2, 5), dtype)
    distinct, repeated = np.int32([[[0, 1], [2, 3]], [[1, 0], [2, 2]]]), np.int32([[[0, 1], [2, 3]], [[0, 1], [0, 1]]])
    model = one_operator("SCATTER_ND", [distinct, updates, Const([3, 4, 5])], dtype)
    assert_matches_litert(model, None, [repeated, updates], None, tolerance=0)


@pytest.mark.parametrize("dtype", [*TYPES, np.float16])
@pytest.mark.parametrize("width", [1, 3, 23, 151, 531])
def test_scatter_nd_applies_each_update_once_and_in_order(rng, dtype, width):
    rows, updates = rng.integers(0, 4, 19, np.int32), random_array(rng, (19, width), dtype)
    expected = np.zeros((5, width), dtype)
    for row, update in zip(rows, updates, strict=True):
        expected[row] += update
    [y] = run_litejit(one_operator("SCATTER_ND", [rows[:, None], updates, Const([5, width])], dtype))
    assert_same(y, expected, tolerance=0)


@pytest.mark.parametrize(
    ("indices", "shape", "values"),
    [
        (2, [4], np.float32(1.5)),
        ([3, 0, 3], [5], np.int8([1, 2, 3])),
        (np.int64([[0, 1, 2], [1, 0, 0]]), [2, 2, 3], np.int64([4, 5])),
        ([[0, 1], [1, 0]], [2, 3], np.uint8(9)),
    ],
)
def test_sparse_to_dense(indices, shape, values):
    inputs = [indices, Const(shape), values, values.dtype.type(7)]
    assert_matches_litert(one_operator("SPARSE_TO_DENSE", inputs, values.dtype))


@pytest.mark.parametrize(
    ("dtype", "index_shape", "vector_axis", "offset_dims", "collapsed", "index_map", "sizes"),
    [
        (np.float32, (2, 3, 2), 2, [2, 3], [0], [1, 0], [1, 2, 2]),
        (np.int8, (2, 4), 0, [0, 2], [1], [2, 1], [3, 1, 1]),
        (np.int64, (5, 1), 1, [0, 1, 3], [], [1], [2, 3, 2]),
        (np.float32, (4, 3), 1, [], [0, 1, 2], [0, 1, 2], [1, 1, 1]),
    ],
)
def test_stablehlo_gather_clamps(rng, dtype, index_shape, vector_axis, offset_dims, collapsed, index_map, sizes):
    rank = len(offset_dims) + len(index_shape) - 1
    model = one_operator(
        "STABLEHLO_GATHER",
        [random_array(rng, (3, 4, 2), dtype), random_array(rng, index_shape, np.int64, -1, 4)],
        Output(dtype, shape=(1,) * rank),
        offset_dims=offset_dims,
        collapsed_slice_dims=collapsed,
        start_index_map=index_map,
        index_vector_dim=vector_axis,
        slice_sizes=sizes,
    )
    assert_matches_litert(model, tolerance=0)


def test_stablehlo_gather_with_scalar_indices():
    """LiteRT crashes if the vectors' axis is the implicit one after the last."""
    options = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0], "slice_sizes": [1, 2]}
    model = one_operator("STABLEHLO_GATHER", [SPECIAL, [1, 9, 0]], np.float32, index_vector_dim=1, **options)
    assert_same(run_litejit(model)[0], SPECIAL[[1, 2, 0]], 0)


def stablehlo_scatter(x, indices, updates, computation):
    region = Graph(x.flat[0], x.flat[0])
    region.returns(region.op(computation, region.inputs, x.dtype) if computation else region.inputs[1])
    graph = Graph()
    result = graph.op(
        "STABLEHLO_SCATTER",
        [x, indices, updates],
        x.dtype,
        update_window_dims=[1, 2],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[1, 0],
        index_vector_dim=1,
        update_computation_subgraph_index=region,
    )
    return build_model(graph.returns(result))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize(
    "computation", [None, "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MINIMUM", "STABLEHLO_MAXIMUM"]
)
def test_stablehlo_scatter(rng, computation, dtype):
    x, updates = random_array(rng, (3, 4, 2), dtype, -9, 9), random_array(rng, (4, 2, 2), dtype, -9, 9)
    apart, overlapping = np.int64([[0, 0], [2, 0], [1, 1], [0, 2]]), np.int64([[0, 1], [1, 1], [1, 1], [2, 0]])
    outside = np.int64([[3, 0], [-1, 2], [0, 3], [2**32, 1]])
    calls = [[x, indices, updates] for indices in (apart, overlapping, outside)]
    assert_matches_litert(stablehlo_scatter(*calls[0], computation), *calls, tolerance=0)


@pytest.mark.parametrize("count", [1, 2])
def test_stablehlo_scatter_keeps_nan(count):
    x, updates = np.ones((1, 1, 1), np.float32), np.full((count, 1, 1), np.nan, np.float32)
    model = stablehlo_scatter(x, np.zeros((count, 2), np.int32), updates, "STABLEHLO_MAXIMUM")
    assert np.isnan(run_litejit(model)[0]).all()


@pytest.mark.parametrize(("name", "expected"), [("ADD", 10), ("MUL", 30), ("MINIMUM", 2), ("MAXIMUM", 5)])
def test_stablehlo_scatter_takes_the_builtins_that_converters_write(name, expected):
    model = stablehlo_scatter(np.float32([[[3]]]), np.zeros((2, 2), np.int32), np.float32([[[2]], [[5]]]), name)
    assert run_litejit(model)[0].item() == expected


def test_stablehlo_scatter_refuses_another_computation():
    x = np.ones((1, 1, 1), np.float32)
    with pytest.raises(RuntimeError, match=r"STABLEHLO_SCATTER.*not \['SUB'\]"):
        run_litejit(stablehlo_scatter(x, [[0, 0]], x, "SUB"))


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("GATHER", [SPECIAL, [0, 3]], "index 3"),
        ("GATHER", [SPECIAL, Const([-1])], "index -1"),
        ("GATHER", [SPECIAL, np.int64([2**32])], "index 4294967296"),
        ("GATHER", [SPECIAL, [0.0]], "integers"),
        ("GATHER_ND", [SPECIAL, [[0, 2]]], "index 2"),
        ("GATHER_ND", [SPECIAL, [[0, 0, 0]]], "3 entries"),
        ("EMBEDDING_LOOKUP", [[7], Const(np.int8([[1], [2]]), [1, 2])], "index 7"),
        ("EMBEDDING_LOOKUP", [[0], Input(np.int8([[1]]))], "no scale"),
        ("EMBEDDING_LOOKUP_SPARSE", [[3], [[0, 0]], Const([2, 2]), [1.0], SPECIAL], "index 3"),
        ("EMBEDDING_LOOKUP_SPARSE", [[0], [[5, 0]], Const([2, 2]), [1.0], SPECIAL], "index 5"),
        ("SCATTER_ND", [[[4]], [1.0], Const([4])], "index 4"),
        ("SCATTER_ND", [[[0]], [1.0, 2.0], Const([4])], r"shape \[1\]"),
        ("SPARSE_TO_DENSE", [[-2], Const([4]), 1.0, 0.0], "index -2"),
        ("SPARSE_TO_DENSE", [[0], Const([2, 2]), 1.0, 0.0], "do not fit"),
        ("STABLEHLO_GATHER", [SPECIAL, [[0]]], "do not fit"),
        ("WHERE", [True], "scalar"),
    ],
)
def test_bad_indices_are_named(name, inputs, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, np.float32))
