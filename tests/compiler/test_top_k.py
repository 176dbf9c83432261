"""TOPK_V2 on rows that are full of ties and extreme values, against a stable sort."""

import numpy as np
import pytest
from support import Const, one_operator, run_litejit


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.int32])
@pytest.mark.parametrize(("shape", "k"), [((2, 3, 17), 17), ((3, 129), 5)])
def test_top_k(rng, dtype, shape, k):
    if np.dtype(dtype).kind == "f":
        values = [np.nan, np.inf, -np.inf, 0, -0.0, 1, 1 + np.finfo(dtype).eps, -1]
    else:
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
    x = rng.choice(np.array(values, dtype), shape)
    largest, indices = run_litejit(one_operator("TOPK_V2", [x, Const(k)], [dtype, np.int32]))
    wanted = np.argsort(-x.astype(np.float64), kind="stable")[..., :k]
    np.testing.assert_array_equal(indices, wanted)
    np.testing.assert_array_equal(largest, np.take_along_axis(x, wanted, -1))
