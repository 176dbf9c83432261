"""Operators that reshape, reorder, slice, join and pad."""

from typing import NamedTuple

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

from litejit import Interpreter

X = "the tensor that is moved"


class Case(NamedTuple):
    name: str
    shape: tuple
    inputs: tuple
    outputs: int
    options: dict


def name_of(value):
    return value.name if isinstance(value, Case) else ""


def case(name, shape, *inputs, outputs=1, **options):
    """A list or number among the inputs is a constant. X is the first input unless it is placed elsewhere."""
    inputs = inputs if any(item is X for item in inputs) else (X, *inputs)
    return Case(name, shape, inputs, outputs, options)


def add_operator(graph, description, x):
    name, _, inputs, outputs, options = description
    tensors = [x if item is X else item if isinstance(item, Input | Const) else Const(item) for item in inputs]
    return graph.op(name, tensors, [Output(x.type, x.scale, x.zero_point) for _ in range(outputs)], **options)


def model_of(description, *tensors):
    """Applies the operator to each tensor."""
    graph = Graph()
    return build_model(graph.returns(*(y for x in tensors for y in add_operator(graph, description, x))))


def floats(rng, shape):
    values = random_array(rng, shape)
    values.reshape(-1)[::5][:3] = [np.nan, np.inf, -np.inf][: (values.size + 4) // 5]
    return values


ORDINARY = [
    case("RESHAPE", (2, 3, 4), [4, -1]),
    case("RESHAPE", (2, 3, 4), new_shape=[-1, 2, 2]),
    case("RESHAPE", (1, 1), new_shape=[0]),
    case("RESHAPE", (2, 3), [[6]], new_shape=[3, 2]),
    case("RESHAPE", (2, 3), Input([3, -1])),
    case("SQUEEZE", (1, 3, 1, 2)),
    case("SQUEEZE", (1, 3, 1, 2), squeeze_dims=[-2, 2]),
    case("EXPAND_DIMS", (2, 3), -1),
    case("EXPAND_DIMS", (2, 3), Input([1])),
    case("TRANSPOSE", (2, 3, 4, 5), [2, 0, -1, 1]),
    case("TRANSPOSE", (19, 35), Input([1, 0])),
    case("BROADCAST_TO", (3, 1), np.int64([2, 3, 4])),
    case("TILE", (2, 1, 3), [2, 3, 2]),
    case("REVERSE_V2", (2, 3, 4), [1, -1]),
    case("REVERSE_SEQUENCE", (3, 5, 2), Input([5, 0, 3]), seq_dim=1, batch_dim=0),
    case("REVERSE_SEQUENCE", (4, 2, 3), np.int64([3, 1, 2]), seq_dim=0, batch_dim=2),
    case("SLICE", (4, 5, 6), [1, 0, 2], [2, -1, -1]),
    case("SLICE", (4, 5), Input(np.int64([2, 1])), np.int64([2, 3])),
    case("SLICE", (4, 5), Input([2, 1]), Input([-1, 3])),
    case("STRIDED_SLICE", (6, 7), [-100, 5], [100, -100], [2, -3]),
    case("STRIDED_SLICE", (6, 7, 2), [1, 1], [3, 3], [-1, 2], begin_mask=1, end_mask=2),
    case("STRIDED_SLICE", (4, 3, 5), [-1, 0], [0, 2], [1, 1], shrink_axis_mask=1),
    case("STRIDED_SLICE", (4, 3, 5), [0, 0, 1], [0, 0, 4], [1, 1, 2], new_axis_mask=1, ellipsis_mask=2),
    case("STRIDED_SLICE", (4, 3), [1, 0, 0], [3, 0, 0], [1, 1, 1], new_axis_mask=6, ellipsis_mask=2),
    case("STRIDED_SLICE", (6, 7), Input([1, 5]), Input([4, 1]), Input([1, -2])),
    case("STRIDED_SLICE", (6, 7), Input([1, 5]), [3, -5], [2, -2], offset=True),
    case("STRIDED_SLICE", (2, 3), [0, -1], [2, -3], [1, -1], end_mask=2, offset=True),
    case("SPLIT", (2, 6), -1, X, outputs=3, num_splits=3),
    case("SPLIT_V", (7, 2), [2, -1, 1], 0, outputs=3, num_splits=3),
    case("UNPACK", (2, 3, 4), outputs=3, num=3, axis=-2),
    case("PACK", (2, 3), X, X, X, values_count=3, axis=-1),
    case("PACK", (), X, X, values_count=2),
    case("CONCATENATION", (2, 3, 4), X, X, axis=-2),
    case("PAD", (1, 3, 4, 2), [[0, 0], [1, 2], [2, 0], [0, 1]]),
    case("PAD", (3, 4), Input(np.int64([[1, 0], [0, 2]]))),
    case("MIRROR_PAD", (3, 4, 2), [[2, 1], [0, 3], [0, 0]], mode="REFLECT"),
    case("MIRROR_PAD", (3, 4), [[3, 1], [2, 4]], mode="SYMMETRIC"),
    case("SPACE_TO_DEPTH", (2, 4, 6, 3), block_size=2),
    case("DEPTH_TO_SPACE", (2, 2, 3, 18), block_size=3),
    case("SPACE_TO_BATCH_ND", (2, 3, 5, 2), [2, 3], [[1, 0], [2, 2]]),
    case("SPACE_TO_BATCH_ND", (2, 5, 3), [2], [[0, 1]]),
    case("BATCH_TO_SPACE_ND", (12, 2, 3, 2), [2, 3], [[1, 0], [2, 1]]),
    case("BATCH_TO_SPACE_ND", (4, 3, 2), [2], [[0, 1]]),
]


@pytest.mark.parametrize("description", ORDINARY, ids=name_of)
def test_floats_and_integers_match_litert(rng, description):
    shape = description.shape
    quantized = Input(random_array(rng, shape, np.uint8), 0.5, 7)
    model = model_of(description, Input(floats(rng, shape)), quantized, Input(random_array(rng, shape, np.int32)))
    assert_matches_litert(model, tolerance=0)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int16, np.uint32, np.int64, np.float16, np.complex64, object])
def test_every_type_moves_as_its_position_does(rng, dtype):
    """LiteRT takes other types for each operator, so it moves the positions and they look the elements up."""
    chain = [
        case("TRANSPOSE", (), [1, 0]),
        case("TILE", (), [1, 2]),
        case("MIRROR_PAD", (), [[1, 1], [0, 2]], mode="REFLECT"),
        case("STRIDED_SLICE", (), [5, 1], [0, 8], [-2, 1]),
        case("SLICE", (), Input([1, 2]), [2, 4]),
        case("PACK", (), X, X, values_count=2, axis=1),
        case("RESHAPE", (), [-1]),
    ]

    def moved(array):
        graph, x = Graph(), Input(array)
        for link in chain:
            [x] = add_operator(graph, link, x)
        return build_model(graph.returns(x))

    elements = random_array(rng, (3, 4), dtype)
    [positions] = assert_matches_litert(moved(np.arange(12, dtype=np.int32).reshape(3, 4)))
    assert_same(run_litejit(moved(elements))[0], elements.ravel()[positions], 0)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (case("RESHAPE", (2, 0), [-1, 4]), (0, 4)),
        (case("SQUEEZE", (1, 0)), (0,)),
        (case("EXPAND_DIMS", (0,), 0), (1, 0)),
        (case("TRANSPOSE", (2, 0), [1, 0]), (0, 2)),
        (case("BROADCAST_TO", (1, 2), [0, 2]), (0, 2)),
        (case("TILE", (2, 3), [0, 2]), (0, 6)),
        (case("REVERSE_V2", (0, 2), [0]), (0, 2)),
        (case("REVERSE_SEQUENCE", (2, 0), [0, 0], seq_dim=1), (2, 0)),
        (case("SLICE", (2, 3), Input([2, 0]), [0, 3]), (0, 3)),
        (case("STRIDED_SLICE", (4, 3), [3], [1], [1]), (0, 3)),
        (case("SPLIT", (0, 2), 1, X, outputs=2, num_splits=2), (0, 1)),
        (case("SPLIT_V", (3,), [0, -1], 0, outputs=2, num_splits=2), (0,)),
        (case("UNPACK", (2, 0), outputs=2, num=2), (0,)),
        (case("PACK", (0,), X, X, values_count=2), (2, 0)),
        (case("CONCATENATION", (0, 2), X, np.zeros((1, 2), np.float32)), (1, 2)),
        (case("PAD", (0, 2), [[1, 1], [0, 1]]), (2, 3)),
        (case("MIRROR_PAD", (0, 3), [[0, 0], [1, 1]]), (0, 5)),
        (case("DILATE", (0, 2), [2, 2], 1.0), (0, 3)),
        (case("SPACE_TO_DEPTH", (0, 2, 2, 1), block_size=2), (0, 1, 1, 4)),
        (case("DEPTH_TO_SPACE", (0, 1, 1, 4), block_size=2), (0, 2, 2, 1)),
        (case("SPACE_TO_BATCH_ND", (1, 0, 1), [2], [[1, 1]]), (2, 1, 1)),
        (case("BATCH_TO_SPACE_ND", (2, 1, 1), [2], [[1, 1]]), (1, 0, 1)),
    ],
    ids=name_of,
)
def test_empty_tensors(description, expected):
    result = run_litejit(model_of(description, Input(np.ones(description.shape, np.float32))))[0]
    assert_same(result, np.zeros(expected, np.float32))


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (case("RESHAPE", (2, 3), [4, -1]), r"cannot be reshaped to \[4, -1\]"),
        (case("RESHAPE", (2, 3), Input([-1, -1])), r"cannot be reshaped to \[-1, -1\]"),
        (case("SQUEEZE", (2, 1), squeeze_dims=[0]), "do not have length 1"),
        (case("EXPAND_DIMS", (2,), 2), "axis 2"),
        (case("TRANSPOSE", (2, 2), [0, 0]), "not a permutation"),
        (case("BROADCAST_TO", (2,), [3]), "cannot be broadcast"),
        (case("TILE", (2,), [-1]), "negative"),
        (case("REVERSE_V2", (2, 2), [1, -1]), "must differ"),
        (case("REVERSE_SEQUENCE", (2, 3), Input([1, 4]), seq_dim=1), "length 4"),
        (case("SLICE", (4,), [-1], [2]), "index -1"),
        (case("SLICE", (4,), Input([3]), [2]), "index 3"),
        (case("SLICE", (4,), Input(np.int64([2**32])), np.int64([2])), "index 4294967296"),
        (case("SLICE", (4,), [0], [-2]), "length -2"),
        (case("STRIDED_SLICE", (4,), [0], [4], [0]), "stride"),
        (case("STRIDED_SLICE", (4,), [0, 0], [1, 1], [1, 1]), "rank 1"),
        (case("STRIDED_SLICE", (4,), Input([4]), [5], [1], shrink_axis_mask=1), "index 4"),
        (case("STRIDED_SLICE", (4,), Input([2]), [3], [1], offset=True), "index 2"),
        (case("SPLIT", (3,), 0, X, outputs=2, num_splits=2), "2 equal parts"),
        (case("SPLIT_V", (3,), [4, -1], 0, outputs=2, num_splits=2), r"sizes \[4, -1\]"),
        (case("UNPACK", (3,), outputs=2, num=2), "length 3"),
        (case("PACK", (2,), [1.0], values_count=2), "cannot be joined"),
        (case("CONCATENATION", (2,), [1]), "one type"),
        (case("PAD", (2,), [[-1, 0]]), "negative"),
        (case("PADV2", (2,), [[1, 0]], [1.0, 2.0]), "one value"),
        (case("MIRROR_PAD", (2,), [[2, 0]], mode="REFLECT"), "too short"),
        (case("DILATE", (2,), [0], 0.0), "positive"),
        (case("STABLEHLO_PAD", (2,), 0.0, edge_padding_low=[1]), "rank 1"),
        (case("SPACE_TO_DEPTH", (1, 3, 2, 1), block_size=2), "length 3"),
        (case("DEPTH_TO_SPACE", (1, 1, 1, 4), block_size=0), "blocks of 0"),
        (case("SPACE_TO_BATCH_ND", (1, 3, 1), [2], [[0, 0]]), "length 3"),
        (case("BATCH_TO_SPACE_ND", (2, 1, 1), [2], [[2, 1]]), "cropped"),
        (case("DYNAMIC_UPDATE_SLICE", (2,), [1.0, 2.0, 3.0], [0]), "does not fit"),
    ],
    ids=name_of,
)
def test_bad_arguments_are_named(description, message):
    with pytest.raises(RuntimeError, match=f"{description.name}.*{message}"):
        run_litejit(model_of(description, Input(np.ones(description.shape, np.float32))))


@pytest.mark.parametrize(
    "description",
    [
        case("SLICE", (5, 3), Input([1, 0]), [2, 3]),
        case("STRIDED_SLICE", (5, 3), Input([1, 0]), [2, 3], [1, 1], offset=True),
        case(
            "STRIDED_SLICE",
            (5, 3),
            Input([-2, 0]),
            Input([-1, 0]),
            [1, 1],
            begin_mask=2,
            end_mask=2,
            shrink_axis_mask=1,
        ),
    ],
)
def test_a_run_time_start_keeps_the_shape_static(rng, description):
    model = model_of(description, Input(floats(rng, description.shape)))
    [result] = assert_matches_litert(model, tolerance=0)
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    assert tuple(interpreter.get_output_details()[0]["shape"]) == result.shape


def test_concatenation_rescales_uint8():
    values = np.arange(256, dtype=np.uint8)
    parts = [Input(values, 0.3, 100), Input(values, 0.2, 128), Input(values, 0.05, 3), Input(values, 0.1, 128)]
    assert_matches_litert(one_operator("CONCATENATION", parts, Output(np.uint8, 0.2, 128)))


def test_constant_scalars_are_concatenated():
    assert_matches_litert(one_operator("CONCATENATION", [Const(3), Const(4)], np.int32))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.int64, bool])
@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("PADV2", [[[1, 2], [0, 3]]], {}),
        ("DILATE", [[2, 3]], {}),
        ("STABLEHLO_PAD", [], {"edge_padding_low": [1, 0], "edge_padding_high": [2, 1], "interior_padding": [0, 2]}),
        ("STABLEHLO_PAD", [], {"edge_padding_low": [-1, -3], "edge_padding_high": [0, -3], "interior_padding": [0, 2]}),
    ],
)
def test_padding_with_a_value(rng, name, arguments, options, dtype):
    inputs = [random_array(rng, (3, 5), dtype), *map(Const, arguments), random_array(rng, (), dtype)]
    assert_matches_litert(one_operator(name, inputs, dtype, **options), tolerance=0)


@pytest.mark.parametrize(("low", "high"), [(-1, -1), (-4, 2), (3, -8), (-9, 4), (-7, 0), (4, -9)])
def test_negative_padding_crops_the_spread_elements(low, high):
    options = {"edge_padding_low": [low], "edge_padding_high": [high], "interior_padding": [2]}
    [result] = run_litejit(one_operator("STABLEHLO_PAD", [[1, 2, 3], 9], np.int32, **options))
    spread = np.pad(np.int32([1, 9, 9, 2, 9, 9, 3]), 10, constant_values=9)
    assert_same(result, spread[10 - low : 17 + high])


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.int64, bool])
def test_dynamic_update_slice_clamps_its_start(rng, dtype):
    x, update = random_array(rng, (4, 5, 3), dtype), random_array(rng, (2, 3, 3), dtype)
    model = one_operator("DYNAMIC_UPDATE_SLICE", [x, update, np.int64([1, 1, 0])], dtype)
    assert_matches_litert(model, None, [x, update, np.int64([-3, 2**40, 1])], tolerance=0)


def test_an_empty_update_changes_nothing(rng):
    x = floats(rng, (3, 4))
    model = one_operator("DYNAMIC_UPDATE_SLICE", [x, np.ones((0, 2), np.float32), [1, 1]], np.float32)
    assert_same(run_litejit(model)[0], x, 0)
