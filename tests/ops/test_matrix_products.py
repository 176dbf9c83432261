import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Input,
    Output,
    Sparse,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litejit,
)
from support.layers import KINDS, layer_operands, zeros


@pytest.mark.parametrize("options", [{"keep_num_dims": True}, {"fused_activation_function": "RELU_N1_TO_1"}])
@pytest.mark.parametrize("kind", KINDS)
def test_fully_connected(rng, kind, options):
    x, weights, bias, output = layer_operands(rng, kind, (3, 20, 24), (19, 24))
    inputs = [x, weights, bias if "keep_num_dims" in options else None]
    assert_matches_litert(one_operator("FULLY_CONNECTED", inputs, output, **options, **KINDS[kind].options))


@pytest.mark.parametrize("kind", ["float32", "int8", "uint8", "16x8"])
def test_weights_at_run_time_and_rows_that_span_axes(rng, kind):
    x, weights, bias, output = layer_operands(rng, kind, (4, 3, 4), (5, 12), weights_as=Input)
    model = one_operator("FULLY_CONNECTED", [x, weights, bias], output)
    assert_matches_litert(model, None, [x.example, -weights.example])


@pytest.mark.parametrize("activation", ["NONE", "TANH", "SIGN_BIT"])
@pytest.mark.parametrize("asymmetric", [False, True])
def test_dynamic_range_rows(rng, asymmetric, activation):
    x, weights, bias, output = layer_operands(rng, "dynamic per channel", (5, 16), (6, 16))
    rows = x.example
    rows[0], rows[1], rows[2], rows[3, :2] = 0, abs(rows[1]), -abs(rows[2]), (-1, 1)
    options = {"asymmetric_quantize_inputs": asymmetric, "fused_activation_function": activation}
    assert_matches_litert(one_operator("FULLY_CONNECTED", [x, weights, bias], output, **options))


def test_dynamic_range_weights_declared_as_unsigned(rng):
    weights = Const(random_array(rng, (4, 8), np.uint8), 0.01)
    assert_matches_litert(one_operator("FULLY_CONNECTED", [random_array(rng, (2, 8)), weights], np.float32))


@pytest.mark.parametrize("kind", ["float32", "int8", "int8 per channel", "dynamic"])
def test_sparse(rng, kind):
    x, weights, bias, output = layer_operands(rng, kind, (40, 64), (24, 64))
    weights.values *= (rng.random((24, 4)) < 0.6).repeat(16, axis=1)
    weights.sparse = Sparse("ds", {1: 16})
    assert_matches_litert(one_operator("FULLY_CONNECTED", [x, weights, bias], output))


@pytest.mark.parametrize("weights_format", ["DEFAULT", "SHUFFLED4x16INT8"])
def test_bytes_to_int16(rng, weights_format):
    x, weights = random_array(rng, (4, 32), np.uint8), random_array(rng, (8, 32), np.uint8)
    inputs = [Input(x, 0.01, 128), Const(weights, 0.02, 128), Const(random_array(rng, 8, np.int32), 0.0002)]
    outputs = [Output(np.int16, 0.0013)] + [Output(np.uint8, shape=x.shape)] * (weights_format != "DEFAULT")
    graph = Graph()
    results = graph.op("FULLY_CONNECTED", inputs, outputs, weights_format=weights_format)
    assert_matches_litert(build_model(graph.returns(results[0])))


def test_16x8_sums_do_not_wrap():
    inputs = [Input(np.full((1, 4096), -32768, np.int16), 1.0), Const(np.full((1, 4096), 100, np.int8), 1.0)]
    model = one_operator("FULLY_CONNECTED", inputs, Output(np.int16, 2.0**27), quantized_bias_type=np.int32)
    assert run_litejit(model)[0].tolist() == [[-100]]


def test_huge_multiplier_saturates():
    inputs = [Input(np.int8([[100], [-100]]), 1.0), Const(np.int8([[100]]), 1.0)]
    assert run_litejit(one_operator("FULLY_CONNECTED", inputs, Output(np.int8, 1e-8, 5)))[0].tolist() == [[127], [-128]]


SHAPES = [((5, 7), (7, 3)), ((2, 1, 5, 7), (3, 7, 4)), ((5, 7), (2, 7, 3)), ((2, 1, 2, 5, 7), (1, 3, 2, 7, 3))]


def matrices(rng, shapes, dtypes, adj_x=False, adj_y=False):
    pairs = zip(shapes, dtypes, (adj_x, adj_y), strict=True)
    arrays = [(random_array(rng, shape, dtype), adjoint) for shape, dtype, adjoint in pairs]
    return [array.swapaxes(-1, -2).copy() if adjoint else array for array, adjoint in arrays]


@pytest.mark.parametrize(("adj_x", "adj_y"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("shapes", SHAPES)
def test_batch_matmul(rng, shapes, adj_x, adj_y):
    inputs = matrices(rng, shapes, [np.float32] * 2, adj_x, adj_y)
    assert_matches_litert(one_operator("BATCH_MATMUL", inputs, np.float32, adj_x=adj_x, adj_y=adj_y))


@pytest.mark.parametrize("b_as", [Input, Const])
@pytest.mark.parametrize(
    ("dtypes", "zeros", "output"),
    [
        ((np.int8, np.int8), (3, -5), Output(np.int8, 0.031, 2)),
        ((np.int8, np.int8), (0, 0), Output(np.int32)),
        ((np.int16, np.int16), (0, 0), Output(np.int16, 11.3)),
        ((np.int16, np.int8), (0, 0), Output(np.int16, 0.037)),
    ],
)
def test_integer_batch_matmul(rng, dtypes, zeros, output, b_as):
    a, b = matrices(rng, ((2, 1, 25, 7), (3, 7, 24)), dtypes)
    assert_matches_litert(one_operator("BATCH_MATMUL", [Input(a, 0.011, zeros[0]), b_as(b, 0.013, zeros[1])], output))


@pytest.mark.parametrize(("adj_y", "scale"), [(False, 0.01), (False, [0.1, 0.2, 0.3]), (True, [0.1, 0.2, 0.3])])
@pytest.mark.parametrize("asymmetric", [False, True])
def test_dynamic_range_batch_matmul(rng, asymmetric, adj_y, scale):
    a, b = matrices(rng, ((2, 5, 7), (2, 7, 3)), (np.float32, np.int8), adj_y=adj_y)
    inputs = [a, Const(b, scale, axis=2 - adj_y)]
    assert_matches_litert(
        one_operator("BATCH_MATMUL", inputs, np.float32, adj_y=adj_y, asymmetric_quantize_inputs=asymmetric)
    )


def test_batch_matmul_beyond_rank_5(rng):
    a, b = matrices(rng, ((2, 1, 2, 1, 3, 4), (2, 1, 3, 4, 2)), [np.float32] * 2)
    assert_same(run_litejit(one_operator("BATCH_MATMUL", [a, b], np.float32))[0], a @ b)


@pytest.mark.parametrize("name", ["FULLY_CONNECTED", "BATCH_MATMUL"])
def test_nan_and_infinity_stay_in_their_rows(name):
    inputs = [np.float32([[np.nan, 1], [-np.inf, 1], [2, 1]]), Const(zeros(2, 2) + 1)]
    [y] = run_litejit(one_operator(name, inputs, np.float32))
    assert_same(y, np.float32([[np.nan] * 2, [-np.inf] * 2, [3, 3]]))


@pytest.mark.parametrize("asymmetric", [False, True])
def test_dynamic_range_keeps_nan(asymmetric):
    inputs = [np.float32([[np.nan, 1], [0, 2]]), Const(np.int8([[1, 1]]), 1.0)]
    [y] = run_litejit(one_operator("FULLY_CONNECTED", inputs, np.float32, asymmetric_quantize_inputs=asymmetric))
    assert_same(y, np.float32([[np.nan], [2]]))


@pytest.mark.parametrize(("rows", "depth", "units"), [(0, 3, 2), (2, 0, 3), (2, 3, 0)])
def test_empty(rows, depth, units):
    bias = np.arange(units, dtype=np.float32)
    [y] = run_litejit(one_operator("FULLY_CONNECTED", [zeros(rows, depth), zeros(units, depth), bias], np.float32))
    assert_same(y, zeros(rows, units) + bias)
    [y] = run_litejit(one_operator("BATCH_MATMUL", [zeros(2, rows, depth), zeros(depth, units)], np.float32))
    assert_same(y, zeros(2, rows, units))


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("FULLY_CONNECTED", [zeros(2, 5), zeros(3, 4)], r"\[2, 5\] does not fit"),
        ("FULLY_CONNECTED", [zeros(2, 4), zeros(1, 3, 4)], "rank 2"),
        ("FULLY_CONNECTED", [zeros(2, 4), zeros(3, 4), zeros(4)], "bias"),
        ("FULLY_CONNECTED", [zeros(2, 2), Const(np.int8([[1, 2], [3, 4]]), [1, 2], axis=1)], "along axis 1"),
        ("BATCH_MATMUL", [zeros(2, 5), zeros(4, 3)], "cannot be multiplied"),
        ("BATCH_MATMUL", [zeros(4), zeros(4, 3)], "cannot be multiplied"),
        ("BATCH_MATMUL", [zeros(2, 1, 4), zeros(3, 4, 1)], "cannot be broadcast"),
        ("BATCH_MATMUL", [zeros(1, 1), np.int16([[1]])], "int16"),
    ],
)
def test_errors(name, inputs, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, np.float32))


def hadamard(x, size):
    output = Output(np.float32, shape=x.shape)
    return one_operator("aeq.hadamard_rotation", [x], output, hadamard_size=size, random_binary_vector=[1, -1])


@pytest.mark.parametrize(
    ("shape", "size"), [((2, 3), 1), ((3, 8), 4), ((2, 2, 128), 64), ((3, 256), 128), ((1, 8192), 8192)]
)
def test_hadamard_rotation(rng, shape, size):
    assert_matches_litert(hadamard(random_array(rng, shape), size), resolver="BUILTIN")


def test_hadamard_rotation_of_nan_infinity_and_nothing():
    [y] = run_litejit(hadamard(np.float32([[np.nan, 1, 1, np.inf, 0, 0]]), 2))
    assert_same(y, np.float32([[np.nan, np.nan, np.inf, -np.inf, 0, 0]]))
    assert run_litejit(hadamard(zeros(0, 4), 4))[0].shape == (0, 4)


@pytest.mark.parametrize("size", [0, 3, 8])
def test_hadamard_size_that_does_not_fit(size):
    with pytest.raises(RuntimeError, match=f"hadamard_size {size}"):
        run_litejit(hadamard(zeros(2, 12), size))


def scales_that_round_up_to(product):
    """Two scales whose product is this number in float32, and a little less in double precision."""
    pairs = ((first, np.float32(product / float(first))) for first in np.float32(np.linspace(0.011, 0.012, 100)))
    return next((a, b) for a, b in pairs if a * b == product and float(a) * float(b) < product * (1 - 2e-8))


@pytest.mark.parametrize(
    ("name", "x_type", "weight_type", "form"),
    [
        ("BATCH_MATMUL", np.int8, np.int8, None),
        ("BATCH_MATMUL", np.int16, np.int16, None),
        ("BATCH_MATMUL", np.int16, np.int8, None),
        ("FULLY_CONNECTED", np.int8, np.int8, None),
        ("FULLY_CONNECTED", np.int8, np.int8, "sparse"),
        ("FULLY_CONNECTED", np.int16, np.int16, None),
        ("FULLY_CONNECTED", np.uint8, np.uint8, "shuffled"),
    ],
)
def test_precision_of_the_product_of_scales(rng, name, x_type, weight_type, form):
    """In float32 the multiplier puts odd sums on a tie. With 16-bit inputs, its own rounding to 16 bits is the tie."""
    is_wide, zero = x_type == np.int16, 128 * (x_type == np.uint8)
    x_scale, weight_scale = scales_that_round_up_to(2.0**-13 * (1 + 2.0**-15 * is_wide))
    x = Input((rng.integers(-3, 4, (4, 16)) * (500 if is_wide else 1) + zero).astype(x_type), x_scale, zero)
    weights = Const(rng.integers(0, 4, (16, 16)).astype(weight_type), weight_scale, zero)
    weights.sparse = Sparse("ds", {1: 16}) if form == "sparse" else None
    graph, output = Graph(), Output(np.int16 if zero else x_type, 2.0**-12)
    if form == "shuffled":
        inputs = [x, weights, Const(np.zeros(16, np.int32), 2.0**-13)]
        graph.op(name, inputs, [output, Output(np.uint8, shape=x.shape)], weights_format="SHUFFLED4x16INT8")
    else:
        graph.op(name, [x, weights], output)
    assert_matches_litert(build_model(graph.returns(output)))


def test_constant_matrix_times_one_with_a_zero_point(rng):
    a, b = matrices(rng, ((5, 7), (7, 4)), [np.int8] * 2)
    assert_matches_litert(
        one_operator("BATCH_MATMUL", [Const(a, 0.011, 3), Input(b, 0.013, -5)], Output(np.int8, 0.03))
    )


@pytest.mark.parametrize("asymmetric", [False, True])
def test_dynamic_range_rounds_ties_outward_and_keeps_infinity_visible(target, asymmetric):
    """The range makes one step 1, and the weights show each step."""
    ties = np.arange(-126, 126, dtype=np.float32) + 0.5
    rows = np.stack([np.nextafter(ties, np.float32(toward) * ties) for toward in (0, 1, 2)])
    x = np.hstack([rows, np.float32([[-127 - asymmetric, 127]] * 3)])
    weights = Const(np.eye(x.shape[1], dtype=np.int8), 1.0)
    model = one_operator("FULLY_CONNECTED", [x, weights, None], np.float32, asymmetric_quantize_inputs=asymmetric)
    assert_same(run_litejit(model)[0], np.trunc(x + np.copysign(0.5, x.astype(float))).astype(np.float32))
    x[:, 0] = np.inf, -np.inf, np.nan
    assert np.isnan(run_litejit(model, [x])[0]).all()
