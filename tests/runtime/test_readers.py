"""Large outputs reuse memory, but never any that the caller can still see."""

import pickle

import numpy as np
import pytest
from support import one_operator

import litejit

KEEPERS = {
    "array": lambda y: y,
    "view of a view": lambda y: y[1:][::2].T,
    "other type": lambda y: y.view(np.int32),
    "subclass": lambda y: y.view(np.recarray)[1:],
    "memoryview": memoryview,
    "from a buffer": lambda y: np.frombuffer(y.data, np.float32),
    "over a buffer": lambda y: np.ndarray(y.shape, y.dtype, y.data),
    "dlpack": np.from_dlpack,
    "pickled": lambda y: pickle.loads(pickle.dumps(y, protocol=5)),
}


@pytest.mark.parametrize("keep", KEEPERS.values(), ids=KEEPERS)
def test_what_is_kept_does_not_change(keep):
    x = np.ones(50_000, np.float32)
    model = litejit.load(bytes(one_operator("NEG", [x], np.float32)))
    kept = [keep(model(x * number)) for number in range(6)]
    for number, result in enumerate(kept):
        np.testing.assert_array_equal(result, keep(-x * number))


def test_a_dropped_output_is_reused():
    x = np.ones(50_000, np.float32)
    model = litejit.load(bytes(one_operator("NEG", [x], np.float32)))
    memory = model(x).base
    assert model(x).base is memory
