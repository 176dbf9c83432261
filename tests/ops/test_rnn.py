"""RNN, its two sequence forms, and SVDF. Calls repeat, so that the states matter."""

import numpy as np
import pytest
from support import (
    Const,
    Input,
    Output,
    Variable,
    assert_matches_litert,
    assert_same,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)

STEPS, BATCH, DEPTH, UNITS, MEMORY = 4, 2, 5, 6, 3
SEQUENCE, BOTH_WAYS = "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"
each_weight_type = pytest.mark.parametrize(
    ("dtype", "asymmetric"), [(np.float32, False), (np.int8, False), (np.int8, True), (np.uint8, False)]
)


def weights(rng, dtype, *shape):
    if dtype == np.float32:
        return Const(random_array(rng, shape))
    return Const(random_array(rng, shape, np.int8, -127).view(dtype), rng.uniform(0.003, 0.008))


def rnn_layer(rng, dtype=np.float32, batch=BATCH, units=UNITS):
    matrices = [weights(rng, dtype, units, columns) for columns in (DEPTH, units)]
    return [*matrices, weights(rng, np.float32, units), Variable((batch, units))]


def svdf_layer(rng, dtype=np.float32, rank=1, batch=BATCH, memory=MEMORY):
    matrices = [weights(rng, dtype, UNITS * rank, columns) for columns in (DEPTH, memory)]
    return [*matrices, weights(rng, np.float32, UNITS), Variable((batch, UNITS * rank * memory))]


def random_calls(rng, shape, dtype=np.float32):
    return [[random_array(rng, shape, dtype)] for _ in range(MEMORY + 2)]


@each_weight_type
@pytest.mark.parametrize(
    ("name", "shape", "layout"),
    [
        ("RNN", (BATCH, DEPTH), {}),
        (SEQUENCE, (STEPS, BATCH, DEPTH), {"time_major": True}),
        (SEQUENCE, (BATCH, STEPS, DEPTH), {"time_major": False}),
    ],
)
def test_rnn(rng, name, shape, layout, dtype, asymmetric):
    calls = random_calls(rng, shape)
    options = {"fused_activation_function": "TANH", "asymmetric_quantize_inputs": asymmetric, **layout}
    assert_matches_litert(one_operator(name, calls[0] + rnn_layer(rng, dtype), np.float32, **options), *calls)


@pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU6", "RELU_N1_TO_1", "SIGN_BIT"])
def test_rnn_activations(rng, activation):
    inputs = [random_array(rng, (BATCH, DEPTH), low=-9, high=9), *rnn_layer(rng)]
    assert_matches_litert(one_operator("RNN", inputs, np.float32, fused_activation_function=activation), repeat=2)


def both_ways_model(inputs, merge_outputs=False, **options):
    outputs = [np.float32] * (1 if merge_outputs else 2)
    options = {"merge_outputs": merge_outputs, "fused_activation_function": "TANH", **options}
    return one_operator(BOTH_WAYS, inputs, outputs, **options)


def both_ways_inputs(rng, dtype, second, second_depth=DEPTH):
    """With the batch as long as the sequence, so that either may come first."""
    x, y = (random_array(rng, (STEPS, STEPS, depth)) for depth in (DEPTH, second_depth))
    auxiliary = [weights(rng, dtype, units, second_depth) if second == "auxiliary" else None for units in (UNITS, 3)]
    layers = rnn_layer(rng, dtype, STEPS) + rnn_layer(rng, dtype, STEPS, 3)
    return [x, *layers, None if second == "absent" else y, *auxiliary]


@pytest.mark.parametrize("second", ["absent", "auxiliary"])
@pytest.mark.parametrize(("dtype", "time_major"), [(np.float32, True), (np.float32, False), (np.int8, False)])
def test_bidirectional_rnn(rng, dtype, time_major, second):
    options = {"merge_outputs": second != "absent", "asymmetric_quantize_inputs": second == "auxiliary"}
    model = both_ways_model(both_ways_inputs(rng, dtype, second), time_major=time_major, **options)
    assert_matches_litert(model, repeat=2)


@pytest.mark.parametrize("time_major", [True, False])
def test_second_input_without_weights_goes_backward(rng, time_major):
    """Batch-major LiteRT ignores such an input, so the oracle is the same layer on it alone."""
    inputs = both_ways_inputs(rng, np.float32, "backward")
    forward, backward = run_litejit(both_ways_model(inputs, time_major=time_major))
    on_first, on_second = (
        run_litert(both_ways_model([x, *inputs[1:9], None, None, None], time_major=time_major))
        for x in (inputs[0], inputs[9])
    )
    assert_same(forward, on_first[0])
    assert_same(backward, on_second[1])


@pytest.mark.parametrize(("dtype", "second_depth"), [(np.int8, DEPTH), (np.float32, 2)])
def test_time_major_is_batch_major_transposed(rng, dtype, second_depth):
    """Time-major LiteRT repeats a dynamic-range sequence, and misreads an auxiliary input of another width."""
    inputs = both_ways_inputs(rng, dtype, "auxiliary", second_depth)
    batch_major, time_major = (both_ways_model(inputs, True, time_major=flag) for flag in (False, True))
    [actual] = run_litejit(time_major, [x.swapaxes(0, 1) for x in batch_major.examples[None]])
    assert_same(actual.swapaxes(0, 1), run_litert(batch_major)[0])


@each_weight_type
@pytest.mark.parametrize(("rank", "activation"), [(1, "RELU"), (3, "TANH")])
def test_svdf(rng, dtype, asymmetric, rank, activation):
    calls = random_calls(rng, (BATCH, DEPTH))
    options = {"rank": rank, "fused_activation_function": activation, "asymmetric_quantize_inputs": asymmetric}
    assert_matches_litert(one_operator("SVDF", calls[0] + svdf_layer(rng, dtype, rank), np.float32, **options), *calls)


def test_svdf_without_bias_or_past(rng):
    calls, (features, times, _, state) = random_calls(rng, (BATCH, DEPTH)), svdf_layer(rng, rank=2, memory=1)
    assert_matches_litert(one_operator("SVDF", [*calls[0], features, times, None, state], np.float32, rank=2), *calls)


@pytest.mark.parametrize(("rank", "state_scale"), [(1, 1e-4), (2, 1e-5)])
def test_int8_svdf(rng, rank, state_scale):
    calls = random_calls(rng, (BATCH, DEPTH), np.int8)
    inputs = [
        Input(calls[0][0], 0.01, -20),
        weights(rng, np.int8, UNITS * rank, DEPTH),
        Const(random_array(rng, (UNITS * rank, MEMORY), np.int16, -9000, 9000), 1e-4),
        Const(random_array(rng, UNITS, np.int32, -(10**8), 10**8)),
        Variable((BATCH, UNITS * rank * MEMORY), np.int16, state_scale),
    ]
    model = one_operator("SVDF", inputs, Output(np.int8, 0.01, 5), rank=rank, fused_activation_function="RELU")
    assert_matches_litert(model, *calls)


each_step_operator = pytest.mark.parametrize(
    ("name", "layer", "options"), [("RNN", rnn_layer, {}), ("SVDF", svdf_layer, {"rank": 1})]
)


@each_step_operator
def test_nan_and_infinity(rng, name, layer, options):
    x, tensors = np.zeros((BATCH, DEPTH), np.float32), layer(rng)
    x[:, 0] = np.nan, np.inf
    [y] = run_litejit(one_operator(name, [x, *tensors], np.float32, fused_activation_function="RELU", **options))
    gain = tensors[0].values[:, 0] * (tensors[1].values[:, -1] if name == "SVDF" else 1)
    assert_same(y, np.maximum(x[:, :1] * gain, 0))


@each_step_operator
def test_empty_batch(rng, name, layer, options):
    model = one_operator(name, [np.zeros((0, DEPTH), np.float32), *layer(rng, batch=0)], np.float32, **options)
    assert run_litejit(model)[0].shape == (0, UNITS)


@each_step_operator
@pytest.mark.parametrize(
    ("shape", "message"),
    [((BATCH, 9), r"weights must have shape \[any, 9\]"), ((3, DEPTH), "state must have shape"), ((DEPTH,), "input")],
)
def test_wrong_input_shape(rng, name, layer, options, shape, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(one_operator(name, [random_array(rng, shape), *layer(rng)], np.float32, **options))


@pytest.mark.parametrize("rank", [0, -1, 4])
def test_wrong_svdf_rank(rng, rank):
    model = one_operator("SVDF", [random_array(rng, (BATCH, DEPTH)), *svdf_layer(rng)], np.float32, rank=rank)
    with pytest.raises(RuntimeError, match=f"rank {rank} does not divide 6 filters"):
        run_litejit(model)


def test_auxiliary_weights_need_an_input(rng):
    inputs = both_ways_inputs(rng, np.float32, "auxiliary")
    inputs[9] = None
    with pytest.raises(RuntimeError, match="no auxiliary input"):
        run_litejit(both_ways_model(inputs))
