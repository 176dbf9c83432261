"""The same calls on LiteRT and on litejit give the same values, or exceptions of the same type."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import SHARED, Const, Graph, Input, Output, Variable, build_model, needs_shared, one_operator
from support.models import dense, index_of

import litejit

DEMO = Path(litejit.__file__).parent / "cli/demo_files/model.tflite"
DENSE, _ = dense(4)
X = np.float32([[1, -2, 3, 4]])
REFERENCE = {"experimental_op_resolver_type": litert.OpResolverType.BUILTIN_REF}


def plain(value):
    """Makes types, key order and dtypes count in a comparison."""
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return type(value), value


def outcome(action, *arguments):
    try:
        return plain(action(*arguments))
    except Exception as error:
        return type(error)


def assert_alike(action, model, allocate=True, **options):
    outcomes = []
    for runtime in litejit, litert:
        interpreter = runtime.Interpreter(model_content=bytes(model), **REFERENCE, **options)
        if allocate:
            interpreter.allocate_tensors()
        outcomes.append(outcome(action, interpreter))
    assert outcomes[0] == outcomes[1]
    return outcomes[0]


def descriptions(it):
    runners = [it.get_signature_runner(key) for key in it.get_signature_list()]
    return [
        [it.get_input_details(), it.get_output_details(), it._get_ops_details(), it._get_tensor_details(0, 0)],
        [it.get_tensor_details(subgraph) for subgraph in range(it.num_subgraphs())],
        [it.get_signature_list(), it._get_full_signature_list(), it.experimental_compress_quantization_zero_points],
        [(runner.get_input_details(), runner.get_output_details()) for runner in runners],
    ]


def test_methods_and_their_parameters():
    for ours, theirs in (litejit.Interpreter, litert.Interpreter), (litejit.SignatureRunner, litert.SignatureRunner):
        for name, method in vars(theirs).items():
            if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
                assert list(inspect.signature(getattr(ours, name)).parameters) == [
                    *inspect.signature(method).parameters
                ]


@pytest.mark.parametrize("allocate", [False, True])
@pytest.mark.parametrize("compress", [False, True])
def test_details(allocate, compress):
    options = {"experimental_compress_quantization_zero_points": compress}
    assert assert_alike(descriptions, DEMO.read_bytes(), allocate, **options)[0] is list


@needs_shared
@pytest.mark.parametrize(
    "name", ["mediapipe_pose_detection_sparse", "toy_transformer_blockwise_int4", "vocabulary_lookup", "gru_while_f32"]
)
def test_details_of_real_models(name):
    assert assert_alike(descriptions, (SHARED / f"models/{name}.tflite").read_bytes(), allocate=False)[0] is list


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"model_path": DEMO},
        {"model_path": str(DEMO), "num_threads": 2},
        {"model_path": "missing.tflite"},
        {"model_path": str(DEMO), "model_content": DENSE},
        {"model_content": b""},
        {"model_content": b"not a model at all"},
        {"model_content": bytearray(DENSE)},
        {"model_content": memoryview(DENSE)},
        {"model_content": "text"},
        {"model_content": DENSE, "num_threads": 0},
        {"model_content": DENSE, "num_threads": 1.0},
        {"model_content": DENSE, "experimental_op_resolver_type": "AUTO"},
        {"model_content": DENSE, "experimental_op_resolver_type": 7},
        {"model_content": DENSE, "experimental_delegates": [], "experimental_disable_delegate_clustering": True},
        {"model_content": DENSE, "custom_op_registerers": ["no_such_symbol"]},
        {"model_content": DENSE, "custom_op_registerers": [lambda resolver: None]},
    ],
    ids=lambda arguments: "-".join(arguments),
)
def test_construction(arguments):
    name = "InterpreterWithCustomOps" if "custom_op_registerers" in arguments else "Interpreter"
    ours, theirs = (outcome(lambda r: getattr(r, name)(**arguments).num_subgraphs(), r) for r in (litejit, litert))
    assert ours == theirs


@pytest.mark.parametrize("resolver", [*litert.OpResolverType, *litejit.OpResolverType, 2])
def test_any_resolver_is_accepted(resolver):
    assert litejit.Interpreter(model_content=DENSE, experimental_op_resolver_type=resolver).num_subgraphs() == 1


def run(it, x=X):
    return it.set_tensor(0, x), it.invoke(), it.get_tensor(3)


def write_through_a_view(it):
    it.tensor(0)()[...] = X
    it.invoke()
    return it.tensor(3)().copy()


CALLS = {
    "run": run,
    "strided input": lambda it: run(it, np.repeat(X, 2, 1)[:, ::2]),
    "list of float32": lambda it: run(it, [list(X[0])]),
    "numpy index": lambda it: (it.set_tensor(np.int32(0), X), it.get_tensor(np.int64(0))),
    "float64": lambda it: run(it, X.tolist()),
    "wrong rank": lambda it: run(it, X[0]),
    "wrong shape": lambda it: run(it, X[:, :3]),
    "set an output": lambda it: (it.set_tensor(3, X), it.get_tensor(3)),
    "set text index": lambda it: it.set_tensor("0", X),
    "get constant": lambda it: it.get_tensor(1),
    "get negative index": lambda it: it.get_tensor(-1),
    "get text index": lambda it: it.get_tensor("3"),
    "get far subgraph": lambda it: it.get_tensor(0, 1),
    "details of far subgraph": lambda it: it.get_tensor_details(1),
    "details of far tensor": lambda it: it._get_tensor_details(9, 0),
    "view": write_through_a_view,
    "resize": lambda it: (it.resize_tensor_input(0, [2, 4]), it.allocate_tensors(), run(it, np.tile(X, (2, 1)))),
    "shapes after resize": lambda it: (it.resize_tensor_input(0, (2, 4)), it.allocate_tensors(), descriptions(it)),
    "resize to the same": lambda it: (it.resize_tensor_input(0, [1, 4]), run(it)),
    "invoke after resize": lambda it: (it.resize_tensor_input(0, [2, 4]), it.invoke()),
    "resize strictly": lambda it: it.resize_tensor_input(0, [2, 4], strict=True),
    "resize far index": lambda it: it.resize_tensor_input(9, [2, 4]),
    "resize to a matrix": lambda it: it.resize_tensor_input(0, [[2, 4]]),
    "reset": lambda it: it.reset_all_variables(),
    "signature": lambda it: it.get_signature_runner()(x=np.tile(X, (3, 1))),
    "signature constructor": lambda it: type(it.get_signature_runner())(it, "run")(x=X),
    "unknown signature": lambda it: it.get_signature_runner("walk"),
    "wrong name": lambda it: it.get_signature_runner("run")(y=X),
    "extra name": lambda it: it.get_signature_runner("run")(x=X, y=X),
    "no name": lambda it: it.get_signature_runner("run")(),
    "positional": lambda it: it.get_signature_runner("run")(X),
    "signature float64": lambda it: it.get_signature_runner("run")(x=X.astype(float)),
}


@pytest.mark.parametrize("allocate", [False, True])
@pytest.mark.parametrize("call", CALLS)
def test_calls(call, allocate):
    assert_alike(CALLS[call], DENSE, allocate)


@pytest.mark.parametrize(
    "text", [np.array([b"a", b"bc"]), np.array(["é", "漢字"]), np.array([b"x\0", "y"], object), np.array([b"a"] * 3)]
)
def test_strings(text):
    model = one_operator("RESHAPE", [Input(np.array([b"", b""], object)), Const([-1, 1])], "STRING")

    def reshape(it):
        it.resize_tensor_input(0, text.shape)
        it.allocate_tensors()
        it.set_tensor(0, text)
        it.invoke()
        return it.get_tensor(2), it.get_output_details()[0]["dtype"]

    assert assert_alike(reshape, model)[0] is tuple


def test_a_scalar_is_a_numpy_scalar():
    model = one_operator("NEG", [np.float32(1)], np.float32)
    assert_alike(lambda it: (it.set_tensor(0, np.float32(2)), it.invoke(), it.get_tensor(1)), model)


def test_all_tensors_can_be_preserved():
    assert_alike(lambda it: (run(it), it.get_tensor(2)), DENSE, experimental_preserve_all_tensors=True)


@pytest.mark.parametrize("state_is_input", [False, True])
def test_variable_tensors_are_read_set_and_restarted(state_is_input, target):
    x, state = Input(np.float32([[1, 2]])), Variable((1, 2), np.float32, name="state")
    graph, identity = Graph(x), Const(np.eye(2, dtype=np.float32))
    graph.inputs += [state] * state_is_input
    state.example = None
    y = graph.op("RNN", [x, identity, identity, Const(np.float32([0, 0])), state], Output(np.float32))

    def steps(it):
        index, seen = index_of(it, "state"), []
        for action in (
            lambda: None,
            lambda: None,
            lambda: it.set_tensor(index, np.float32([[10, 20]])),
            it.allocate_tensors,
            it.reset_all_variables,
            lambda: [it.resize_tensor_input(0, shape) for shape in ([2, 2], [1, 2])] + [it.allocate_tensors()],
        ):
            action()
            it.set_tensor(0, x.example)
            it.invoke()
            seen += [it.get_tensor(index), it.get_tensor(it.get_output_details()[0]["index"])]
        return seen

    assert assert_alike(steps, build_model(graph.returns(y)))[0] is list
