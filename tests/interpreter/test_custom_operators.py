"""Custom operators in Python."""

import numpy as np
import pytest
from support import SHARED, Const, Graph, Input, assert_same, build_model, needs_shared, one_operator
from support.control import repeat

import litejit
import litejit.ops
from litejit.ops.core import REGISTRY

X = np.float32([1, -2, 3])


@pytest.fixture(autouse=True)
def _forget_registrations(monkeypatch):
    before = dict(REGISTRY)
    monkeypatch.setattr("litejit.runtime.custom._names", set())
    yield
    REGISTRY.clear()
    REGISTRY.update(before)


@needs_shared
def test_sinh():
    model = litejit.load(SHARED / "beyond/custom_sinh.tflite")
    with pytest.raises(RuntimeError, match="Sinh"):
        model(X)
    litejit.custom_operator("Sinh")(np.sinh)
    assert_same(model(X), np.sinh(X))


def test_options_several_outputs_and_shapes_from_data(target):
    @litejit.custom_operator("Above")
    def above(x, unused=None, *, limit, step=1):
        kept = x[x > limit][::step]
        x[...] = 0  # The model's own tensor stays as it was.
        return kept, len(kept)

    graph, x = Graph(), Input(X)
    kept, count = graph.op("Above", [x], [np.float32, np.int32], limit=0.5)
    model = litejit.load(build_model(graph.returns(graph.op("CONCATENATION", [kept, x], np.float32), count)))
    assert [y.tolist() for y in model(X).values()] == [[1, 3, 1, -2, 3], 2]
    assert [y.tolist() for y in model(-X).values()] == [[2, -1, 2, -3], 1]


def test_inside_a_loop():
    litejit.custom_operator("Double")(lambda x: 2 * x)
    graph = Graph()
    results = repeat(graph, Const(3), lambda body, _, x: [body.op("Double", [x], np.float32)], Input(X))
    assert_same(litejit.load(build_model(graph.returns(*results)))(X), 8 * X)


def test_no_stored_program_outlives_a_registration():
    """The operator's input is a constant, which would be folded into the program."""
    graph = Graph()
    content = build_model(graph.returns(graph.op("ADD", [graph.op("Scale", [Const(X)], np.float32), X], np.float32)))
    for factor in 2, 3:
        litejit.custom_operator("Scale")(lambda x, factor=factor: factor * x)
        model = litejit.load(content)
        for _ in range(300):  # Enough for the later stage to be compiled.
            assert_same(model(X), (factor + 1) * X)


def test_a_registration_replaces_a_compiled_custom_operator():
    content = one_operator("FlexAddV2", [X, X], np.float32)
    REGISTRY["FlexAddV2"] = REGISTRY["MAXIMUM"]
    assert_same(litejit.load(content)(X, -X), abs(X))
    litejit.custom_operator("FlexAddV2")(np.subtract)
    assert_same(litejit.load(content)(X, -X), 2 * X)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda x: (x, x), "returned 2"), (lambda x: x / 2, "Cannot cast"), (lambda x, y: x, r"input 1 \(y\)")],
)
def test_a_misfit_is_named(function, cause):
    litejit.custom_operator("Odd")(function)
    with pytest.raises(RuntimeError, match=rf"Odd \(node 0\).*{cause}"):
        litejit.load(one_operator("Odd", [np.int32([1])], np.int32))([1])


def test_builtins_stay():
    with pytest.raises(ValueError, match="builtin"):
        litejit.custom_operator("ADD")
