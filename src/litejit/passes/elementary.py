"""Elementary float32 functions, and 16-bit floats, in terms of the operations that CPUs have.

Each function is within 4 units in the last place, except that sin and cos are within 2e-7. Infinities
and NaN give what C gives.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from litejit.graph import scalar
from litejit.graph.scalar import Expr, clamp, copysign, fma, polynomial, select

F32, I32, U32 = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.uint32)
LN2_HIGH = 0.693359375
LN2_LOW = math.log(2) - LN2_HIGH


def expand(formula: Expr) -> Expr:
    return scalar.rewrite(formula, _expand_step)


def is_expanded(part: Expr) -> bool:
    """Whether the part may become a long formula."""
    return part.op in _FUNCTIONS or (part.op == "cast" and part.dtype.itemsize == 2 and part.dtype.kind not in "iu")


def _expand_step(expr: Expr) -> Expr:
    if expr.op in _FUNCTIONS and expr.dtype == F32:
        return _FUNCTIONS[expr.op](*expr.args)
    if expr.op == "cast":
        (x,) = expr.args
        if x.dtype.name in _WIDENINGS:
            return _expand_step(_WIDENINGS[x.dtype.name](x.bitcast(np.uint16).cast(U32)).cast(expr.dtype))
        if expr.dtype.name in _NARROWINGS and (x.dtype == F32 or (x.dtype.kind in "iub" and x.dtype.itemsize <= 2)):
            return _NARROWINGS[expr.dtype.name](x.cast(F32)).cast(np.uint16).bitcast(expr.dtype)
    return expr


def _split_exp(x: Expr) -> tuple[Expr, Expr, Expr]:
    """Whole n, r and q with exp(x) = 2**n * (1 + r * q)."""
    n = scalar.round_even(x * math.log2(math.e))
    r = fma(n, -LN2_LOW, fma(n, -LN2_HIGH, x))
    return n, r, polynomial(r, EXP_COEFFICIENTS)


def _exp(x: Expr) -> Expr:
    n, r, q = _split_exp(clamp(x, -104.0, 89.0))
    return scalar.apply("ldexp", fma(r, q, 1.0), n)


def _exp2(x: Expr) -> Expr:
    bounded = clamp(x, -151.0, 129.0)
    n = scalar.round_even(bounded)
    return scalar.apply("ldexp", polynomial(bounded - n, EXP2_COEFFICIENTS), n)


def _expm1(x: Expr) -> Expr:
    """exp(x) - 1 for |x| < 80."""
    n, r, q = _split_exp(x)
    power = scalar.apply("ldexp", 1.0, n)
    return fma(r * q, power, power - 1.0)


def _tanh(x: Expr) -> Expr:
    grown = _expm1(scalar.minimum(abs(x), 10.0) * 2.0)
    return copysign(grown / (grown + 2.0), x)


def _erf(x: Expr) -> Expr:
    size = scalar.minimum(abs(x), 4.0)
    return copysign(_expm1(size * polynomial(size, LOG_ERFC_COEFFICIENTS)), x)


def _log(x: Expr) -> Expr:
    """With x = 2**n * m and m near 1, log(m) is an odd series in (m - 1) / (m + 1)."""
    n = (x.bitcast(I32) - int(np.float32(math.sqrt(0.5)).view(I32))) >> 23
    m = (x.bitcast(I32) - (n << 23)).bitcast(F32)
    s = (m - 1.0) / (m + 1.0)
    series = s * polynomial(s * s, [2 / k for k in (1, 3, 5, 7, 9)])
    result = fma(n.cast(F32), LN2_HIGH, fma(n.cast(F32), LN2_LOW, series))
    return select(x > 0.0, select(x < math.inf, result, x), select(scalar.equal(x, 0.0), -math.inf, x * math.nan))


@functools.cache
def _turn_words() -> list[int]:
    """The bits of 2**-54 / (2 pi) after the point, 32 at a time. The last place of a float near 2**-31 is 2**-54."""
    one = 1 << 320
    pi = sum(
        c * (-1) ** k * (one // ((2 * k + 1) * d ** (2 * k + 1))) for c, d in ((16, 5), (-4, 239)) for k in range(70)
    )
    return [(one << 32 * word) // (pi << 55) % 2**32 for word in range(1, 8)]


def _reduced_angle(x: Expr, start: Expr) -> Expr:
    """The angle within pi / 2 of 0 that has the sine of |x| + start, where `start` counts 2**-32 turns.

    `high` and `low` are 64 bits of the fraction of a turn that x's last place is worth. Whole turns drop out of
    their product with the significand, however large x is.
    """
    bits = scalar.maximum(abs(x).bitcast(I32), 96 << 23)
    words = np.array(_turn_words(), U32)
    a, b, c = (scalar.lookup(words[first : first + 5], (bits >> 28) - 3) for first in range(3))
    shift = bits.bitcast(U32) >> 23 & 31
    high, low = (upper << shift | lower >> 1 >> (shift ^ 31) for upper, lower in ((a, b), (b, c)))
    significand = bits & 0x7FFFFF | 0x800000
    # Adding 2**23 leaves half of significand * low / 2**32 in the float's last bits.
    carry = fma(significand.cast(F32) * 2.0**-32, (low >> 1).bitcast(I32).cast(F32), 2.0**23).bitcast(U32) << 1
    phase = significand.bitcast(U32) * high + carry + start - (150 << 24)
    # Doubling drops a half turn, which changes the sign.
    angle = fma((phase << 1).bitcast(I32).cast(F32), math.pi / 2**32, x - x)
    return (angle.bitcast(U32) ^ (phase + 2**30) & 2**31).bitcast(F32)


def _small_sine(x: Expr) -> Expr:
    return clamp(fma(x * x * x, polynomial(x * x, SINE_COEFFICIENTS), x), -1.0, 1.0)


def _sin(x: Expr) -> Expr:
    return _small_sine(select(abs(x) < 1.5, x, _reduced_angle(x, x.bitcast(U32) & 2**31)))


def _from_half(bits: Expr) -> Expr:
    size = bits & 0x7FFF
    normal = ((size << 13) + select(size >= 0x7C00, scalar.literal(224 << 23, U32), 112 << 23)).bitcast(F32)
    subnormal = size.bitcast(I32).cast(F32) * 2.0**-24
    return (select(size < 0x400, subnormal, normal).bitcast(U32) | (bits & 0x8000) << 16).bitcast(F32)


def _to_half(x: Expr) -> Expr:
    size = scalar.minimum(abs(x), 65536.0).bitcast(U32)
    normal = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13
    subnormal = (abs(x) + 0.5).bitcast(U32) & 0x7FF
    finite = select(abs(x) < 2.0**-14, subnormal, normal)
    return select(scalar.equal(x, x), finite, 0x7E00) | x.bitcast(U32) >> 16 & 0x8000


def _to_bfloat(x: Expr) -> Expr:
    bits = x.bitcast(U32)
    return select(scalar.equal(x, x), (bits + 0x7FFF + (bits >> 16 & 1)) >> 16, 0x7FC0)


EXP_COEFFICIENTS = (1.0, 0.500000006, 0.16666543, 0.041666282, 0.0083665856, 0.00139464506)
"""A fit of (exp(r) - 1) / r for |r| <= ln(2) / 2."""
EXP2_COEFFICIENTS = (1.0, 0.693146978, 0.240222421, 0.0555073375, 0.00967151287, 0.00132647273)
"""A fit of 2**r for |r| <= 1 / 2."""
SINE_COEFFICIENTS = (-0.166666571, 0.00833301726, -0.000198066126, 2.60004885e-06)
"""A fit of (sin(x) - x) / x**3 in x**2 for |x| <= pi / 2, weighted by its effect on the sine."""
LOG_ERFC_COEFFICIENTS = (
    -1.12837919,
    -0.636618163,
    -0.102792974,
    0.0192213038,
    1.62085029e-05,
    -0.00150865484,
    0.000540417663,
    -9.06775633e-05,
    6.18635801e-06,
)
"""A fit of log(erfc(x)) / x for 0 <= x <= 4, weighted by its effect on erf."""

_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "exp": _exp,
    "exp2": _exp2,
    "log": _log,
    "tanh": _tanh,
    "erf": _erf,
    "sin": _sin,
    "cos": lambda x: _small_sine(_reduced_angle(x, scalar.literal(2**30, U32))),
}
_WIDENINGS: dict[str, Callable[[Expr], Expr]] = {"float16": _from_half, "bfloat16": lambda b: (b << 16).bitcast(F32)}
_NARROWINGS = {"float16": _to_half, "bfloat16": _to_bfloat}
