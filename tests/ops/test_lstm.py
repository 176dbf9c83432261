"""LSTM, UNIDIRECTIONAL_SEQUENCE_LSTM and BIDIRECTIONAL_SEQUENCE_LSTM. Calls repeat, so that the states matter."""

import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Input,
    Output,
    Sparse,
    Variable,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)

STEPS, BATCH, DEPTH, CELLS = 4, 2, 5, 6
SEQUENCE, BOTH_WAYS = "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"
CLIPS = {"cell_clip": 0.6, "proj_clip": 0.4}
FEATURES = ["", "cifg peephole", "peephole projection bias norm", "cifg projection", "cifg norm"]
PLACES = [("LSTM", {}), (SEQUENCE, {"time_major": True}), (SEQUENCE, {"time_major": False})]
each_place = pytest.mark.parametrize(("name", "layout"), PLACES, ids=["step", "time_major", "batch_major"])


def input_shape(layout, batch=BATCH, depth=DEPTH, steps=STEPS):
    if not layout:
        return batch, depth
    return (steps, batch, depth) if layout["time_major"] else (batch, steps, depth)


class Layer:
    """Random tensors for one direction. `kind` is "float", "int8", or "dynamic" with float states."""

    def __init__(self, rng, features="", kind="float", batch=BATCH, cells=CELLS, outputs=3, cell_scale=2**-11):
        self.rng, self.kind, self.has = rng, kind, features.split().__contains__
        outputs = outputs if self.has("projection") else cells
        self.parameters = [
            *self.per_gate(self.weights, cells, DEPTH),
            *self.per_gate(self.weights, cells, outputs),
            *self.per_gate(self.peephole, cells, wanted=self.has("peephole"))[:3],
            *self.per_gate(self.bias, cells),
            self.weights(outputs, cells) if self.has("projection") else None,
            self.bias(outputs) if self.has("bias") else None,
        ]
        self.norms = self.per_gate(self.vector, cells, wanted=self.has("norm"))
        self.states = [Variable((batch, outputs)), Variable((batch, cells))]
        if kind == "int8":
            self.states = [
                Variable((batch, outputs), np.int8, 0.007, -9),
                Variable((batch, cells), np.int16, cell_scale),
            ]

    @property
    def inputs(self):
        return self.parameters + self.states + self.norms

    def per_gate(self, make, *shape, wanted=True):
        return [make(*shape) if wanted and (gate or not self.has("cifg")) else None for gate in range(4)]

    def weights(self, *shape):
        if self.kind == "float":
            return Const(random_array(self.rng, shape))
        return Const(random_array(self.rng, shape, np.int8, -127), self.rng.uniform(0.003, 0.008))

    def vector(self, size):
        if self.kind != "int8":
            return Const(random_array(self.rng, size))
        return Const(random_array(self.rng, size, np.int16), self.rng.uniform(2e-5, 5e-5))

    def peephole(self, size):
        return self.vector(size) if self.kind == "int8" else self.weights(size)

    def bias(self, size):
        return Const(random_array(self.rng, size, np.int32, -9000, 9000)) if self.kind == "int8" else self.vector(size)


def real_model(name, x, inputs, activation="TANH", **options):
    return one_operator(name, [x, *inputs], np.float32, fused_activation_function=activation, **options)


def integer_model(rng, name, shape, layer, intermediates=None, **options):
    if intermediates is None:
        intermediates = [Output(np.int16, rng.uniform(1e-4, 4e-4)) for _ in range(4)] + [Output(np.int8, 0.007, -9)]
    inputs = [Input(random_array(rng, shape, np.int8), 0.011, 7), *layer.inputs]
    output = Output(np.int8, 0.007, -9)
    return one_operator(name, inputs, output, intermediates=intermediates, fused_activation_function="TANH", **options)


def assert_matches_on_random_calls(rng, model, count=3):
    calls = [[random_array(rng, x.shape, x.dtype) for x in model.examples[None]] for _ in range(count)]
    return assert_matches_litert(model, *calls)


@each_place
@pytest.mark.parametrize("features", FEATURES)
def test_float(rng, name, layout, features):
    x, clips = random_array(rng, input_shape(layout)), CLIPS if "projection" in features else {}
    assert_matches_on_random_calls(rng, real_model(name, x, Layer(rng, features).inputs, **layout, **clips))


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize(("place", "features"), list(zip(PLACES * 2, FEATURES, strict=False)))
def test_dynamic_range(rng, place, features, asymmetric):
    name, layout = place
    x, layer = random_array(rng, input_shape(layout)), Layer(rng, features, "dynamic")
    assert_matches_on_random_calls(
        rng, real_model(name, x, layer.inputs, asymmetric_quantize_inputs=asymmetric, **layout)
    )


@pytest.mark.parametrize("activation", ["RELU", "RELU6", "RELU_N1_TO_1"])
def test_activations_with_20_inputs(rng, activation):
    model = real_model("LSTM", random_array(rng, (BATCH, DEPTH), low=-9, high=9), Layer(rng).inputs[:19], activation)
    assert_matches_litert(model, repeat=3)


def test_no_activation_is_the_identity(rng):
    x, layer = random_array(rng, (BATCH, DEPTH)), Layer(rng)
    i, _, g, o = (x @ w.values.T + b.values for w, b in zip(layer.inputs[:4], layer.inputs[11:15], strict=True))
    assert_same(run_litejit(real_model("LSTM", x, layer.inputs, "NONE"))[0], g / (1 + np.exp(-i)) / (1 + np.exp(-o)))


@pytest.mark.parametrize(("kind", "diagonal"), [("float", range(4)), ("dynamic", range(4)), ("float", [1, 3])])
def test_diagonal_recurrence(rng, kind, diagonal):
    layer = Layer(rng, "peephole", kind)
    for gate in diagonal:
        layer.parameters[4 + gate] = layer.vector(CELLS)
    x = random_array(rng, (BATCH, STEPS, DEPTH))
    assert_matches_on_random_calls(rng, real_model(SEQUENCE, x, layer.inputs, diagonal_recurrent_tensors=True))


@pytest.mark.parametrize("kind", ["float", "dynamic"])
def test_weights_that_are_inputs(rng, kind):
    inputs = [Input(t.values, t.scale) if isinstance(t, Const) else t for t in Layer(rng, FEATURES[2], kind).inputs]
    assert_matches_litert(real_model(SEQUENCE, random_array(rng, (BATCH, STEPS, DEPTH)), inputs), repeat=2)


@pytest.mark.parametrize("time_major", [True, False])
def test_sequence_of_one_step(rng, time_major):
    x = random_array(rng, input_shape({"time_major": time_major}, steps=1))
    assert_matches_on_random_calls(rng, real_model(SEQUENCE, x, Layer(rng).inputs, time_major=time_major))


@pytest.mark.parametrize(("batch", "steps"), [(0, STEPS), (BATCH, 0)])
def test_empty_sequence(rng, batch, steps):
    model = real_model(SEQUENCE, np.zeros((batch, steps, DEPTH), np.float32), Layer(rng, batch=batch).inputs)
    assert run_litejit(model)[0].shape == (batch, steps, CELLS)


@pytest.mark.parametrize("kind", ["float", "dynamic"])
def test_nan_stays_in_its_batch_entry_from_its_step_on(rng, kind):
    x = random_array(rng, (BATCH, STEPS, DEPTH))
    model = real_model(SEQUENCE, x, Layer(rng, "projection", kind).inputs, **CLIPS)
    [expected] = run_litert(model)
    x[1, 2, 0] = expected[1, 2:] = np.nan
    assert_same(run_litejit(model, [x])[0], expected)


def test_infinity_saturates_the_gates(rng):
    x = random_array(rng, (BATCH, STEPS, DEPTH))
    x[:, 1, 0] = 1e30, -1e30
    model = real_model(SEQUENCE, x, Layer(rng).inputs)
    [expected] = run_litert(model)
    x[:, 1, 0] = np.inf, -np.inf
    assert_same(run_litejit(model, [x])[0], expected)


@each_place
@pytest.mark.parametrize("features", [*FEATURES, "peephole projection"])
def test_int8(rng, name, layout, features):
    layer, clips = Layer(rng, features, "int8"), CLIPS if "cifg" in features else {}
    assert_matches_on_random_calls(rng, integer_model(rng, name, input_shape(layout), layer, **layout, **clips), 6)


@pytest.mark.parametrize("exponent", [-15, -13, -9])
def test_int8_cell_scales(rng, exponent):
    layer = Layer(rng, "peephole norm", "int8", cells=37, cell_scale=2.0**exponent)
    assert_matches_on_random_calls(rng, integer_model(rng, SEQUENCE, (BATCH, 20, DEPTH), layer))


@pytest.mark.parametrize("exponent", [-16, -19])
def test_int8_cell_scales_finer_than_litert_handles(exponent):
    """A clip keeps the cell within the finer scale, so a coarser one must give nearly the same."""
    results = []
    for scale in 2.0**exponent, 2.0**-15:
        rng = np.random.default_rng(0)
        layer, clip = Layer(rng, "", "int8", cells=37, cell_scale=scale), 2.0 ** (exponent + 14)
        results += run_litejit(integer_model(rng, SEQUENCE, (BATCH, 4, DEPTH), layer, cell_clip=clip))
    assert np.ptp(results[0]) > 2
    np.testing.assert_allclose(*np.int32(results), atol=1)


def test_a_state_that_a_float16_model_dequantises_carries_on(rng):
    graph, layer = Graph(), Layer(rng)
    for state in layer.states:
        graph.op("DEQUANTIZE", [Const(random_array(rng, state.shape, np.float16))], state)
    outputs = graph.op(
        SEQUENCE,
        [random_array(rng, (BATCH, STEPS, DEPTH)), *layer.inputs],
        np.float32,
        fused_activation_function="TANH",
    )
    assert_matches_litert(build_model(graph.returns(outputs)), repeat=3)


def test_int8_layer_norm_without_variance(rng):
    model = integer_model(rng, "LSTM", (BATCH, DEPTH), Layer(rng, "norm", "int8"))
    assert_matches_litert(model, [np.full((BATCH, DEPTH), 7, np.int8)], repeat=2)


@pytest.mark.parametrize(("features", "clips"), [("cifg", {}), ("cifg", CLIPS), ("peephole", {"cell_clip": 1.5})])
def test_int8_with_narrow_products(rng, features, clips):
    layer = Layer(rng, f"{features} projection bias norm", "int8", cells=20, outputs=9, cell_scale=2**-15)
    intermediates = []
    for _ in range(4):
        products = [Output(np.int8, rng.uniform(0.005, 0.02), rng.integers(-20, 20)) for _ in range(2)]
        intermediates += [Output(np.int16, rng.uniform(1e-4, 4e-4)), *products]
    assert_matches_on_random_calls(rng, integer_model(rng, "LSTM", (BATCH, DEPTH), layer, intermediates, **clips), 12)


def both_ways_model(x, forward, backward, second=None, auxiliary=(None,) * 8, merge_outputs=False, **options):
    inputs = [x, *forward.parameters, *backward.parameters, *forward.states, *backward.states, second, *auxiliary]
    outputs = [np.float32] * (1 if merge_outputs else 2)
    options = {"merge_outputs": merge_outputs, "fused_activation_function": "TANH", **options}
    return one_operator(BOTH_WAYS, inputs, outputs, **options)


@pytest.mark.parametrize("kind", ["float", "dynamic"])
@pytest.mark.parametrize("second", ["absent", "auxiliary", "backward"])
@pytest.mark.parametrize(("time_major", "features"), [(True, "cifg peephole"), (False, "projection bias")])
def test_bidirectional(rng, kind, second, time_major, features):
    layout, layers = {"time_major": time_major}, [Layer(rng, features, kind) for _ in range(2)]
    is_weighted = second == "auxiliary"
    auxiliary = [w for layer in layers for w in layer.per_gate(layer.weights, CELLS, 3, wanted=is_weighted)]
    x, y = (random_array(rng, input_shape(layout, depth=depth)) for depth in (DEPTH, 3 if is_weighted else DEPTH))
    options = {"merge_outputs": time_major, "asymmetric_quantize_inputs": is_weighted, **layout, **CLIPS}
    assert_matches_on_random_calls(
        rng, both_ways_model(x, *layers, None if second == "absent" else y, auxiliary, **options)
    )


def test_merged_batch_major_outputs_are_the_separate_ones_joined(rng):
    arguments = random_array(rng, (BATCH, STEPS, DEPTH)), Layer(rng), Layer(rng)
    [actual] = run_litejit(both_ways_model(*arguments, time_major=False, merge_outputs=True))
    assert_same(actual, np.concatenate(run_litert(both_ways_model(*arguments, time_major=False)), -1))


@pytest.mark.parametrize("has_variables", [False, True])
@pytest.mark.parametrize("is_real", [True, False])
def test_basic_kernel(rng, is_real, has_variables):
    forms = [(np.uint8, 1 / 128, 128), (np.int16, 2**-11), (np.uint8, 0.02, 120), (np.int32, 0.02 / 128)]
    activation, state, weights, bias = [(np.float32,)] * 4 if is_real else forms

    def make(kind, shape, dtype, *quantization):
        if kind is Variable:
            return Variable(shape, dtype, *quantization)
        return kind(random_array(rng, shape, dtype), *quantization)

    carried = Variable if has_variables else Input
    inputs = [
        make(Input, (BATCH, DEPTH), *activation),
        make(carried, (BATCH, CELLS), *activation),
        make(Const, (4 * CELLS, DEPTH + CELLS), *weights),
        make(Const, (4 * CELLS,), *bias),
        make(carried, (BATCH, CELLS), *state),
    ]
    outputs = [Output(*form) for form in (activation, state, activation, state)]
    model = one_operator("LSTM", inputs, outputs, kernel_type="BASIC", fused_activation_function="TANH")
    assert_matches_on_random_calls(rng, model, 5)


@pytest.mark.parametrize(
    ("position", "tensor", "message"),
    [
        (0, None, "input gate's weights is absent"),
        (1, Const(np.zeros((CELLS, 9), np.float32)), r"forget gate's weights must have shape \[6, 5\], not \[6, 9\]"),
        (6, Const(np.zeros((CELLS, CELLS), np.int8), 1.0), "must be float32, not int8"),
        (9, Const(np.zeros(CELLS, np.float32)), "peephole is absent"),
        (16, Const(np.zeros(CELLS, np.float32)), "no projection"),
        (17, Variable((1, CELLS)), "does not fit a batch of 2"),
        (18, Const(np.zeros((BATCH, CELLS), np.float32)), "must be a variable"),
        (18, None, "state is absent"),
        (20, Const(np.zeros(CELLS, np.float32)), "layer norm is absent"),
    ],
)
def test_wrong_tensor(rng, position, tensor, message):
    inputs = Layer(rng).inputs
    inputs[position] = tensor
    with pytest.raises(RuntimeError, match=message):
        run_litejit(real_model("LSTM", random_array(rng, (BATCH, DEPTH)), inputs))


def test_wrong_operator(rng):
    x, layer, integers = random_array(rng, (BATCH, DEPTH)), Layer(rng), Layer(rng, kind="int8")
    models = {
        "20 or 24 inputs": real_model("LSTM", x, layer.inputs[:-1]),
        "rank 3": real_model(SEQUENCE, x, layer.inputs),
        "negative": real_model("LSTM", x, layer.inputs, cell_clip=-1.0),
        "5 or 12 intermediates, not 0": integer_model(rng, "LSTM", x.shape, integers, []),
        "projection and layer norms": integer_model(rng, "LSTM", x.shape, integers, [np.int8] * 12),
        "power of two": integer_model(rng, "LSTM", x.shape, Layer(rng, kind="int8", cell_scale=0.001)),
        "auxiliary input of shape": both_ways_model(x[np.newaxis], layer, layer, x),
    }
    for message, model in models.items():
        with pytest.raises(RuntimeError, match=message):
            run_litejit(model)


@pytest.mark.parametrize("kind", ["float", "dynamic"])
def test_sparse_weights(rng, kind):
    """The oracle stores the weights densely: LiteRT's sparse kernel gives the state the input's scale by mistake."""
    layer, x = Layer(rng, "projection", kind, cells=32, outputs=16), random_array(rng, (BATCH, STEPS, 32))
    layer.parameters[:4] = layer.per_gate(layer.weights, 32, 32)
    matrices = [*layer.parameters[:8], layer.parameters[15]]
    for weights in matrices:
        rows, columns = weights.shape
        weights.values *= (rng.random((rows, columns // 16)) < 0.6).repeat(16, axis=1)
    expected = run_litert(real_model(SEQUENCE, x, layer.inputs))
    for weights in matrices:
        weights.sparse = Sparse("ds", {1: 16})
    assert_same(run_litejit(real_model(SEQUENCE, x, layer.inputs))[0], expected[0])
