"""Random operators. With seeds, they give the same numbers as LiteRT."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import Array, Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.random.generators import Conversion, generate, philox, threefry

_UINT64 = np.dtype(np.uint64)


@operator("RANDOM_UNIFORM", types="float32", runs="mixed")
def random_uniform(op: Context, shape: Tensor, *, seed: int = 0, seed2: int = 0) -> Value:
    return _draw(op, (seed, seed2), _extents(shape), lambda *pair: _fraction(_own_word(*pair)))


@operator("RANDOM_STANDARD_NORMAL", types="float32", runs="mixed")
def random_standard_normal(op: Context, shape: Tensor, *, seed: int = 0, seed2: int = 0) -> Value:
    def box_muller(first: Expr, second: Expr, is_second: Expr) -> Expr:
        radius = scalar.sqrt(-2 * scalar.log(scalar.maximum(_fraction(first), 1e-7)))
        angle = 2 * math.pi * _fraction(second)
        return radius * scalar.select(is_second, scalar.cos(angle), scalar.sin(angle))

    return _draw(op, (seed, seed2), _extents(shape), box_muller)


@operator("MULTINOMIAL", types="float32 to int32, int64", runs="python")
def multinomial(op: Context, logits: Tensor, count: Tensor, *, seed: int = 0, seed2: int = 0) -> Sequence[Value]:
    require_dtype(logits, np.float32)
    require_dtype(op.output, np.int32, np.int64)
    require(logits.rank == 2 and logits.shape[1], f"logits must be [batch, classes], not {list(logits.shape)}")
    require(count.size == 1, f"the number of samples must be one number, not {count.size}")
    shape = logits.shape[0], *_extents(count)

    def fraction(high: Expr, low: Expr, _: Expr) -> Expr:
        return (_long(low, high & 0xFFFFF) | 1023 << 52).bitcast(np.float64) - 1

    # TensorFlow sets this many blocks aside for a call, and LiteRT follows it.
    reserved = shape[0] * -(-shape[1] // 4) * 2048
    fractions = _draw(op, (seed, seed2), shape, fraction, 2, reserved)
    return trace.host(_categories, [logits, fractions], [(shape, op.output.dtype)])


@operator("STABLEHLO_RNG_BIT_GENERATOR", types="int32, int64, uint32, uint64")
def rng_bit_generator(op: Context, state: Tensor, *, algorithm: str = "DEFAULT") -> Sequence[Value]:
    """The state is a key, a counter and, for Philox, a stream, for which the key stands in."""
    require_dtype(state, np.uint64)
    generator, shapes = (threefry, [(2,)]) if algorithm == "THREEFRY" else (philox, [(2,), (3,)])
    require(state.shape in shapes, f"{algorithm} cannot have a state of shape {list(state.shape)}")
    _, output = op.outputs
    require_dtype(output, np.int32, np.int64, np.uint32, np.uint64)
    words = output.dtype.itemsize // 4

    def bits(first: Expr, second: Expr, is_second: Expr) -> Expr:
        return (_long(first, second) if words == 2 else _own_word(first, second, is_second)).bitcast(output.dtype)

    key, counter, stream = (trace.slice_axis(state, 0, i, i + 1) for i in (0, 1, 2 % state.size))
    results, blocks = generate(generator, (key, counter, stream), output.shape, bits, words)
    advanced = [key, trace.elementwise(lambda n: n + blocks, counter), stream]
    return trace.concatenate(advanced[: state.size], 0), results


def _draw(
    op: Context, seeds: tuple[int, int], shape: Sequence[int], convert: Conversion, words: int = 1, reserved: int = 0
) -> Value:
    """The next numbers of this operator's own stream."""
    name = f"random {op.subgraph}.{op.output.index}"
    counter = trace.read(f"{name} counter", Variable((), _UINT64, 0))
    given = np.array(seeds).astype(np.int32).astype(_UINT64)  # LiteRT keeps 32 bits of each, and the sign.
    key, stream = map(trace.constant, given) if given.any() else _own_seeds(name, counter)
    results, blocks = generate(philox, (key, counter, stream), shape, convert, words)
    trace.write(f"{name} counter", trace.elementwise(lambda n: n + max(blocks, reserved), counter))
    return results


def _own_seeds(name: str, counter: Value) -> Sequence[Value]:
    """They are drawn in the first run and not when compiling, since interpreters share compiled programs."""
    keys = f"{name} key", f"{name} stream"

    def choose() -> Sequence[Value]:
        for key, seed in zip(keys, trace.host(_entropy, [counter], [((), _UINT64)] * 2), strict=True):
            trace.write(key, seed)
        return []

    trace.branch(trace.elementwise(lambda n: scalar.equal(n, 0), counter), choose, lambda: [])
    return [trace.read(key, Variable((), _UINT64, 0)) for key in keys]


def _entropy(_counter: Array) -> Sequence[Array]:
    """The argument only keeps the call from being folded."""
    return list(np.random.SeedSequence().generate_state(2, np.uint64))


def _extents(shape: Tensor) -> list[int]:
    require_dtype(shape, np.int32, np.int64)
    extents: list[int] = trace.option(shape).ravel().tolist()
    require(shape.rank <= 1 and min(extents, default=0) >= 0, f"{extents} is not a shape")
    return extents


def _own_word(first: Expr, second: Expr, is_second: Expr) -> Expr:
    return scalar.select(is_second, second, first)


def _long(low: Expr, high: Expr) -> Expr:
    return low.cast(np.uint64) | high.cast(np.uint64) << 32


def _fraction(word: Expr) -> Expr:
    """The low 23 bits as a float32 in [0, 1)."""
    return (word & 0x7FFFFF | 127 << 23).bitcast(np.float32) - 1


def _categories(logits: Array, fractions: Array) -> Sequence[list[Array]]:
    """Where each fraction falls in its row's cumulative distribution. A logit that is not finite has no share."""
    usable = np.where(np.isfinite(logits), logits, -np.inf).astype(np.float64)
    sums = np.exp(usable - usable.max(1, keepdims=True, initial=np.finfo(np.float32).min)).cumsum(1)
    return [[row.searchsorted(draws * row[-1], "right") for row, draws in zip(sums, fractions, strict=True)]]
