"""Runs a model on LiteRT and on litejit, and compares the results.

Inputs are a list in the model's order, and so are outputs. With a `signature` key, both are dicts by name. Inputs
default to the model's examples, and an input of another shape resizes the model.
"""

import numpy as np
from ai_edge_litert import interpreter as litert

import litejit


def _litert(model, resolver):
    return litert.Interpreter(model_content=model, experimental_op_resolver_type=litert.OpResolverType[resolver])


def _output(interpreter, details):
    if 0 in details["shape"]:  # LiteRT refuses to read an empty tensor.
        return np.empty(details["shape"], object if details["dtype"] is np.bytes_ else details["dtype"])
    return np.asarray(interpreter.get_tensor(details["index"]))


def _invoke(interpreter, inputs, is_first):
    pairs = list(zip(interpreter.get_input_details(), map(np.asarray, inputs), strict=True))
    resized = [(details, array) for details, array in pairs if tuple(details["shape"]) != array.shape]
    for details, array in resized:
        interpreter.resize_tensor_input(details["index"], array.shape)
    if is_first or resized:  # Allocating may reset variable tensors.
        interpreter.allocate_tensors()
    for details, array in pairs:
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [_output(interpreter, details) for details in interpreter.get_output_details()]


def _run(interpreter, model, calls, signature):
    calls = [model.examples[signature] if inputs is None else inputs for inputs in calls]
    if signature is None:
        return [_invoke(interpreter, inputs, index == 0) for index, inputs in enumerate(calls)]
    runner = interpreter.get_signature_runner(signature)
    return [runner(**inputs) for inputs in calls]


def run_litert(model, inputs=None, *, signature=None, resolver="BUILTIN_REF"):
    """The outputs of one call. `resolver` names a member of LiteRT's OpResolverType."""
    return _run(_litert(model, resolver), model, [inputs], signature)[0]


def run_litejit(model, inputs=None, *, signature=None):
    """The outputs of one call."""
    return _run(litejit.Interpreter(model_content=model), model, [inputs], signature)[0]


def assert_same(actual, expected, tolerance=1e-5, label="output"):
    """Shapes and dtypes are equal, and so are all values but finite floats: `tolerance` of the largest is allowed."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype == expected.dtype, f"{label} is {actual.dtype}, not {expected.dtype}"
    assert actual.shape == expected.shape, f"{label} has shape {actual.shape}, not {expected.shape}"
    if expected.dtype.kind in "biuOSU":
        np.testing.assert_array_equal(actual, expected, err_msg=label)
        return
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(wide), expected.astype(wide)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest, equal_nan=True, err_msg=label)


def assert_matches_litert(model, *calls, repeat=1, tolerance=1e-5, signature=None, resolver="BUILTIN_REF"):
    """Makes the calls in a row, `repeat` times over, keeping state between them. Returns litejit's last outputs."""
    calls = list(calls or [None]) * repeat
    expected_calls = _run(_litert(model, resolver), model, calls, signature)
    actual_calls = _run(litejit.Interpreter(model_content=model), model, calls, signature)
    for call, outputs in enumerate(zip(actual_calls, expected_calls, strict=True)):
        actual, expected = outputs if signature else (dict(enumerate(side)) for side in outputs)
        assert actual.keys() == expected.keys(), f"the outputs are {list(actual)}, not {list(expected)}"
        for key in expected:
            assert_same(actual[key], expected[key], tolerance, f"output {key} of call {call}")
    return actual_calls[-1]
