"""FarmHash's Fingerprint64, of many keys of one length at once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from litejit.graph.scalar import Array

Fetch: TypeAlias = Callable[[int, int], Array]
"""Gives the little-endian number at (offset, width in bytes) of every key, as uint64."""

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


def fingerprint(fetch: Fetch, length: int) -> Array:
    """The uint64 hashes of keys of at least 4 bytes."""
    factor = _K2 + 2 * length
    if length < 8:
        return _merge(length + (fetch(0, 4) << 3), fetch(length - 4, 4), factor)
    if length > 64:
        return _long_fingerprint(fetch, length)
    first, last = fetch(0, 8), fetch(length - 8, 8)
    if length <= 16:
        first = first + _K2
        return _merge(_rotate(last, 37) * factor + first, (_rotate(first, 25) + last) * factor, factor)

    def mix(a: Array, b: Array, c: Array, d: Array, salt: Array | int) -> tuple[Array, Array]:
        partial = _rotate(a + b, 43) + _rotate(c, 30) + d
        return partial, _merge(partial, a + _rotate(b + salt, 18) + c, factor)

    first = first * (_K1 if length <= 32 else _K2)
    partial, merged = mix(first, fetch(8, 8), last * factor, fetch(length - 16, 8) * _K2, _K2)
    if length <= 32:
        return merged
    tail = (partial + fetch(length - 32, 8)) * factor, (merged + fetch(length - 24, 8)) * factor
    return mix(fetch(16, 8) * factor, fetch(24, 8), *tail, first)[1]


def _long_fingerprint(fetch: Fetch, length: int) -> Array:
    """Absorbs 64 bytes at a time. The last block overlaps the one before, and is mixed with other factors."""
    x, y, v0, v1, w0, w1 = np.array([[81], [81], [0], [0], [0], [0]], np.uint64)
    x, y = x * _K2 + fetch(0, 8), y * _K1 + 113
    z = _fold(y * _K2 + 113) * _K2
    factor: Array | int = _K1
    weight = 1
    for start in [*range(0, length - 64, 64), length - 64]:
        if start == length - 64:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            w0 = w0 + (length - 1) % 64
            v0 = v0 + w0
            w0 = w0 + v0
        words = [fetch(start + offset, 8) for offset in range(0, 64, 8)]
        x = (_rotate(x + y + v0 + words[1], 37) * factor) ^ (w1 * weight)
        y = _rotate(y + v1 + words[6], 42) * factor + v0 * weight + words[5]
        z = _rotate(z + w0, 33) * factor
        v0, v1 = _absorb(words[:4], v1 * factor, x + w0)
        w0, w1 = _absorb(words[4:], z + w1, y + words[2])
        x, z = z, x
    return _merge(_merge(v0, w0, factor) + _fold(y) * _K0 + z, _merge(v1, w1, factor) + x, factor)


def _absorb(words: list[Array], a: Array, b: Array) -> tuple[Array, Array]:
    first = a + words[0]
    three = first + words[1] + words[2]
    return three + words[3], _rotate(b + first + words[3], 21) + _rotate(three, 44) + first


def _merge(a: Array, b: Array, factor: Array | int) -> Array:
    return _fold((b ^ _fold((a ^ b) * factor)) * factor) * factor


def _fold(x: Array) -> Array:
    return np.asarray(x ^ (x >> 47))


def _rotate(x: Array, bits: int) -> Array:
    return (x >> bits) | (x << (64 - bits))
