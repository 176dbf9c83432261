import numpy as np
import pytest
from support import Input, Output, assert_matches_litert, assert_same, one_operator, random_array, run_litejit
from support.layers import zeros

POOLS = ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]
QUANTIZATION = {np.float32: (), np.int8: (0.1, -3), np.uint8: (0.1, 120), np.int16: (0.001, 0)}


def pool(name, x, window, **options):
    quantization = QUANTIZATION.get(x.dtype.type, ())
    options |= {"filter_height": window[0], "filter_width": window[1]}
    return one_operator(name, [Input(x, *quantization)], Output(x.dtype, *quantization), **options)


@pytest.mark.parametrize(
    ("window", "options"),
    [
        ((3, 4), {"padding": "SAME", "stride_h": 2}),
        ((2, 3), {"padding": "VALID", "stride_w": 3, "fused_activation_function": "RELU6"}),
        ((12, 20), {"padding": "SAME", "stride_h": 3, "stride_w": 4}),
    ],
)
@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name in POOLS[:2] for dtype in QUANTIZATION] + [("L2_POOL_2D", np.float32)]
)
def test_pools(rng, name, dtype, window, options):
    assert_matches_litert(pool(name, random_array(rng, (2, 9, 10, 5), dtype), window, **options))


@pytest.mark.parametrize("window", [(254, 258), (255, 257), (300, 300)])
def test_large_averages_beside_a_tie(window):
    count = window[0] * window[1]
    raised = np.arange(count)[:, np.newaxis] < count // 2 + np.array([-1, 0, 1])
    x = (raised + np.uint8(254)).reshape(1, *window, 3)
    assert_matches_litert(pool("AVERAGE_POOL_2D", x, window, padding="VALID"))


def test_int16_average_does_not_wrap():
    x = np.full((1, 300, 300, 1), 32000, np.int16)
    assert run_litejit(pool("AVERAGE_POOL_2D", x, (300, 300), padding="VALID"))[0].item() == 32000


@pytest.mark.parametrize("name", POOLS)
def test_nan_and_infinity(name):
    x = np.float32([1, np.nan, np.nan, 1, np.inf, 1, 2, 2, -np.inf]).reshape(1, 1, 9, 1)
    [y] = run_litejit(pool(name, x, (1, 2), padding="SAME", stride_w=2))
    assert_same(y.ravel(), np.float32([np.nan, np.nan, np.inf, 2, np.inf if name == "L2_POOL_2D" else -np.inf]))


@pytest.mark.parametrize(("shape", "result"), [((0, 4, 4, 2), (0, 2, 2, 2)), ((1, 2, 4, 2), (1, 0, 2, 2))])
@pytest.mark.parametrize("name", POOLS)
def test_empty(name, shape, result):
    assert run_litejit(pool(name, zeros(*shape), (3, 3), padding="VALID"))[0].shape == result


@pytest.mark.parametrize(
    ("x", "window", "message"),
    [
        (zeros(4, 4, 2), (2, 2), "rank 4"),
        (zeros(1, 4, 4, 2), (0, 2), r"window size .* \[0, 2\]"),
        (np.zeros((1, 4, 4, 2), np.int32), (2, 2), "int32"),
    ],
)
def test_errors(x, window, message):
    with pytest.raises(RuntimeError, match=f"MAX_POOL_2D.*{message}"):
        run_litejit(pool("MAX_POOL_2D", x, window))
