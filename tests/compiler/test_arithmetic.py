"""The arithmetic that the compiler substitutes: polynomials, 16-bit floats and cheaper requantisation."""

import math

import ml_dtypes
import numpy as np
import pytest
from support import Const, Input, Output, one_operator, run_litejit
from support.elementwise import side_by_side

TINY = np.finfo(np.float32).tiny
FUNCTIONS = {"EXP": np.exp, "LOG": np.log, "TANH": np.tanh, "FlexErf": np.vectorize(math.erf)}
WAVES = {"SIN": np.sin, "COS": np.cos}


@pytest.mark.cases(1)
def test_elementary_functions_keep_their_bounds(rng, target):
    """4 units in the last place, or 2e-7 for sin and cos. Subnormal numbers count as zero."""
    any_bits = rng.integers(2**32, size=100_000, dtype=np.uint32).view(np.float32)
    spans = [rng.uniform(-span, span, 50_000) for span in (1, 5, 110)]
    x = np.concatenate([any_bits, *spans, rng.normal(1, 1e-3, 9999), [0, np.inf, -np.inf, np.nan]], dtype=np.float32)
    x = Input(x[~(abs(x) < TINY) | (x == 0)])
    results = run_litejit(side_by_side((name, [x], np.float32) for name in FUNCTIONS | WAVES))
    for (name, function), actual in zip((FUNCTIONS | WAVES).items(), results, strict=True):
        with np.errstate(all="ignore"):
            exact = function(x.example.astype(np.float64))
            rounded = exact.astype(np.float32)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(actual[~finite], rounded[~finite], name)
        size = abs(rounded[finite])
        allowed = 2e-7 if name in WAVES else np.where(size < TINY, TINY, 4 * np.spacing(size).astype(np.float64))
        excess = abs(actual[finite] - exact[finite]) / allowed
        assert excess.max() <= 1, f"{name} of {x.example[finite][excess.argmax()]}"


@pytest.mark.cases(1)
def test_waves_peak_at_exactly_one(target):
    near = np.linspace(-1e-3, 1e-3, 40_001)
    sines, cosines = run_litejit(
        side_by_side([("SIN", [np.float32(near + np.pi / 2)], np.float32), ("COS", [np.float32(near)], np.float32)])
    )
    assert sines.max() == cosines.max() == sines[20_000] == cosines[20_000] == 1


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_convert_exactly(target, dtype):
    """Every value is widened. Each midpoint and its two neighbours are narrowed."""
    narrow = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        wide = narrow.astype(np.float32)
        middle = wide[:-1] / 2 + wide[1:] / 2
        x = np.concatenate([wide, middle, np.nextafter(middle, np.inf), np.nextafter(middle, -np.inf), [65520, 1e30]])
        x = x.astype(np.float32)
        widened, narrowed = run_litejit(side_by_side([("CAST", [narrow], np.float32), ("CAST", [x], dtype)]))
        np.testing.assert_array_equal(widened, wide)
        np.testing.assert_array_equal(narrowed.astype(np.float32), x.astype(dtype).astype(np.float32))


@pytest.mark.cases(2)
@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED"])
def test_requantization_of_every_sum(rng, check, name):
    """The two operators round differently. Each channel sees 16,384 consecutive sums around a step of its output."""
    count, zero = 16, int(rng.choice([-128, rng.integers(-128, 128)]))
    x = np.int8(np.stack(np.meshgrid(range(64), range(-128, 128)), -1))[None]
    # Powers of two and small fractions make ties. One channel that cannot be proved keeps the layer exact.
    factors = rng.choice([np.ones(count), rng.integers(5, 10, count) / 10, *rng.uniform(0.5, 1, (2, count))])
    scales = np.float32(factors * 2.0 ** -rng.integers(0, rng.choice([10, 16, 23]), count))
    bias = Const(np.int32((rng.integers(-128, 128, count) - zero + 0.5) / scales), scales)
    weights = np.tile(np.int8([1, 64]), (count, 1, 1, 1) if name == "CONV_2D" else (count, 1))
    model = one_operator(name, [Input(x, 1.0), Const(weights, scales), bias], Output(np.int8, 1.0, zero))
    check(model, [x])


@pytest.mark.cases(1)
def test_fitted_functions_keep_their_bounds(rng, target):
    x = np.float32(np.concatenate([rng.uniform(-span, span, 30_000) for span in (1e-3, 1, 7, 80)]))
    positive = abs(rng.integers(1 << 23, 254 << 23, x.size, np.int32).view(np.float32))
    cases = [("GELU", [x], np.float32, {"approximate": flag}) for flag in (False, True)]
    *gelus, logistic, rsqrt = run_litejit(
        side_by_side([*cases, ("LOGISTIC", [x], np.float32), ("RSQRT", [positive], np.float32)])
    )
    wide = x.astype(np.float64)
    shares = FUNCTIONS["FlexErf"](wide / 2**0.5), np.tanh((2 / np.pi) ** 0.5 * (wide + 0.044715 * wide**3))
    for actual, share in zip(gelus, shares, strict=True):
        assert (
            abs(actual - wide * (1 + share) / 2) <= 7e-7 * np.minimum(abs(x), 1) + abs(np.spacing(actual)) / 2
        ).all()
    assert (abs(logistic * (1 + np.exp(-wide)) - 1) <= 4e-7 + 1e-7 * np.maximum(-x, 0)).all()
    assert (abs(rsqrt - positive.astype(np.float64) ** -0.5) <= 2 * np.spacing(rsqrt)).all()


@pytest.mark.cases(4)
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_quantising_rounds_each_tie_as_a_division_does(rng, check, dtype):
    scale, limits = np.float32(rng.choice([2.0**-5, 0.05, *10 ** rng.uniform(-6, 3, 4)])), np.iinfo(dtype)
    zero = 0 if dtype == np.int16 else int(rng.integers(limits.min, limits.max))
    ties = np.float32((np.arange(limits.min - 2, limits.max + 2) - zero + 0.5) * scale)
    x = (ties.view(np.int32)[:, None] + np.arange(-3, 4, dtype=np.int32)).view(np.float32)
    x = np.append(x, np.float32([np.nan, np.inf, -np.inf, 3e38, -0.0]))
    check(one_operator("QUANTIZE", [x], Output(dtype, scale, zero)), [x])
