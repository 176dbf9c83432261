import os

import numpy as np
import pytest
from support import random_array

import litejit
from litejit.native import available_targets


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    """Here the evaluator is the oracle, so only the targets that generate code are tested."""
    if "target" in metafunc.fixturenames:
        metafunc.definition.add_marker(pytest.mark.parametrize("target", available_targets()[1:], indirect=True))


def _results(model, calls, threads):
    interpreter = litejit.Interpreter(model_content=model, num_threads=threads)
    interpreter.allocate_tensors()
    results = []
    for inputs in calls:
        pairs = list(zip(interpreter.get_input_details(), inputs, strict=True))
        for details, array in pairs:
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        results += [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]
        for details, array in pairs:
            np.testing.assert_array_equal(interpreter.get_tensor(details["index"]), array, "an input was overwritten")
    return results


@pytest.fixture
def check(target, rng, monkeypatch):
    """Compares a model's generated code with the evaluator, on one thread and on two, over several calls.

    Floats may differ by `tolerance` of the largest result, or of 1. Half the runs on two threads have guard pages.
    """
    monkeypatch.setattr("litejit.runtime.session.CYCLES_PER_THREAD", 1e-3)  # So that small kernels are shared too.

    def compare(model, *calls, tolerance=1e-5):
        examples = model.examples[None]
        calls = calls or [examples, [random_array(rng, x.shape, x.dtype) for x in examples]]
        guards = os.environ.get("LITEJIT_GUARD_PAGES") or str(rng.choice(["", "", "1", "start"]))
        with monkeypatch.context() as patch:
            runs = {"one thread": _results(model, calls, 1)}
            patch.setenv("LITEJIT_GUARD_PAGES", guards)
            runs["two threads"] = _results(model, calls, 2)
            patch.setenv("LITEJIT_TARGET", "numpy")
            wanted = _results(model, calls, 1)
        for name, results in runs.items():
            for position, (actual, expected) in enumerate(zip(results, wanted, strict=True)):
                details = {"err_msg": f"result {position} on {name}", "strict": True}
                if expected.dtype.kind == "f":
                    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
                    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest, **details)
                else:
                    np.testing.assert_array_equal(actual, expected, **details)

    return compare
