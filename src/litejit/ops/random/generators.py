"""Philox-4x32-10 and Threefry-2x32-20 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3") as formulas.

Each turns uint64 inputs, among them a counter, into a block of uint32 words.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from litejit import trace
from litejit.format.limits import check_shape
from litejit.graph import scalar
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr

Generator: TypeAlias = Callable[[Expr, Expr, Expr], Sequence[Expr]]
Conversion: TypeAlias = Callable[[Expr, Expr, Expr], Expr]
"""Makes a result of (first, second, is_second): the pair of words in which it starts, and where."""


def philox(key: Expr, counter: Expr, stream: Expr) -> Sequence[Expr]:
    key0, key1 = _halves(key)
    words = [*_halves(counter), *_halves(stream)]
    for _ in range(10):
        low0, high0 = _halves(words[0].cast(np.uint64) * 0xD2511F53)
        low1, high1 = _halves(words[2].cast(np.uint64) * 0xCD9E8D57)
        words = [high1 ^ words[1] ^ key0, low1, high0 ^ words[3] ^ key1, low0]
        key0, key1 = key0 + 0x9E3779B9, key1 + 0xBB67AE85
    return words


def threefry(key: Expr, counter: Expr, stream: Expr) -> Sequence[Expr]:
    """It has only one stream."""
    key0, key1 = _halves(key)
    keys = key0, key1, key0 ^ key1 ^ 0x1BD11BDA
    a, b = (word + part for word, part in zip(_halves(counter), keys, strict=False))
    for injection in range(1, 6):
        for bits in (13, 15, 26, 6) if injection % 2 else (17, 29, 16, 24):
            a = a + b
            b = ((b << bits) | (b >> (32 - bits))) ^ a
        a, b = a + keys[injection % 3], b + keys[(injection + 1) % 3] + injection
    return a, b


_WORDS_IN_BLOCK: dict[Generator, int] = {philox: 4, threefry: 2}


def generate(
    generator: Generator, inputs: Sequence[Value], shape: Sequence[int], convert: Conversion, words: int
) -> tuple[Value, int]:
    """Results that use up 1 or 2 words each, and the number of blocks that they take."""
    block_size, count = _WORDS_IN_BLOCK[generator], math.prod(shape)
    check_shape(shape)

    def result(position: Expr, key: Expr, counter: Expr, stream: Expr) -> Expr:
        word = position * words
        block = generator(key, counter + (word >> (block_size.bit_length() - 1)).cast(np.uint64), stream)
        first, second = (scalar.select(scalar.equal(word & 2, 0), block[i], block[i - 2]) for i in (0, 1))
        return convert(first, second, scalar.equal(word & 1, 1))

    results = trace.elementwise(result, trace.arange(count, np.uint32), *inputs)
    return trace.reshape(results, shape), -(-count * words // block_size)


def _halves(x: Expr) -> tuple[Expr, Expr]:
    return x.cast(np.uint32), (x >> 32).cast(np.uint32)
