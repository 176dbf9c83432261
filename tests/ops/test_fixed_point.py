"""Fixed-point functions beside the real ones. The operators that use them are compared bit for bit elsewhere."""

import numpy as np
import pytest
from support.elementwise import every_value

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.ops.core import fixed_point


def evaluate(function, *arrays):
    return evaluate_formula(function(*(scalar.argument(i, x.dtype) for i, x in enumerate(arrays))), arrays)


def away_from_zero(x):
    return np.trunc(x + np.copysign(0.5, x))


@pytest.mark.parametrize(("dtype", "error"), [(np.int16, 5e-4), (np.int32, 5e-7)])
@pytest.mark.parametrize("integer_bits", [0, 3, 6])
@pytest.mark.parametrize(
    ("function", "real_function", "highest"),
    [
        (fixed_point.exp_on_negative_values, np.exp, 0),
        (fixed_point.logistic, lambda x: 1 / (1 + np.exp(-x)), 32767),
        (fixed_point.tanh, np.tanh, 32767),
    ],
)
def test_functions(function, real_function, highest, integer_bits, dtype, error):
    steps, bits = np.arange(-32768, highest + 1), np.iinfo(dtype).bits
    result = evaluate(lambda x: function(x, integer_bits), (steps << (bits - 16)).astype(dtype))
    np.testing.assert_allclose(result / 2 ** (bits - 1), real_function(steps / 2 ** (15 - integer_bits)), 0, error)


@pytest.mark.parametrize("shift", [0, 1, 7, 15])
def test_shifts(shift):
    x = every_value(np.int16)
    assert (evaluate(lambda v: fixed_point.rounding_shift_right(v, shift), x) == away_from_zero(x / 2**shift)).all()
    expected = np.clip(x * 2.0**shift, -32768, 32767)
    assert (evaluate(lambda v: fixed_point.saturating_shift_left(v, shift), x) == expected).all()


def test_sums_and_products_do_not_wrap():
    b = np.int16([-32768, -32767, -3, -1, 0, 1, 2, 32767])
    a, wide = b[:, None], b[:, None].astype(float)
    assert (evaluate(fixed_point.rounding_half_sum, a, b) == away_from_zero((wide + b) / 2)).all()
    assert (evaluate(fixed_point.saturating_add, a, b) == np.clip(wide + b, -32768, 32767)).all()
    assert (evaluate(fixed_point.high_multiply, a, b) == np.minimum(np.floor(wide * b / 32768 + 0.5), 32767)).all()


def test_reciprocal_and_inverse_square_root():
    x = np.geomspace(1, 2**31 - 1, 500).astype(np.int32)
    for function, expected in [
        (lambda v: fixed_point.reciprocal(v, 31), 1 / x),
        (fixed_point.inverse_sqrt_multiplier, x**-0.5),
    ]:
        significand, shift = (evaluate_formula(part, [x]) for part in function(scalar.argument(0, np.int32)))
        np.testing.assert_allclose(significand / 2.0 ** (31 + shift), expected, rtol=1e-5)
