"""Locality-sensitive hashing."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.text.fingerprint import fingerprint

_KEYS_AT_ONCE = 1 << 14
"""Keeps the hash's temporary arrays in the cache."""


@operator("LSH_PROJECTION", runs="python")
def lsh_projection(op: Context, seeds: Tensor, items: Tensor, weights: Tensor | None = None, *, type: str) -> Value:
    """A bit for each seed. SPARSE packs each row of bits into a number, and gives each row a range of its own."""
    require(type in ("SPARSE", "DENSE"), f"the projection type {type} does not exist")
    require_dtype(seeds, np.float32)
    require(seeds.rank == 2 and seeds.shape[1] <= 32, f"seeds must be [functions, bits <= 32], not {list(seeds.shape)}")
    require(items.rank and items.shape[0], f"an input of shape {list(items.shape)} has no items")
    factors = trace.constant(np.ones(items.shape[0], np.float32)) if weights is None else weights
    require(factors.shape == items.shape[:1], f"weights of {list(factors.shape)} do not fit {items.shape[0]} items")
    (bits,) = trace.host(_signs, [seeds, items, factors], [(seeds.shape, np.int32)])
    if type == "DENSE":
        return trace.reshape(bits, [seeds.size])
    functions, width = seeds.shape
    places = np.arange(width, dtype=np.int32)[::-1]
    packed = trace.reduce("add", trace.elementwise(lambda bit, place: bit << place, bits, places), [1])
    return trace.elementwise(lambda x, start: x + start, packed, (np.arange(functions) << width).astype(np.int32))


def _signs(seeds: Array, items: Array, weights: Array) -> Sequence[Array]:
    """Whether the weighted sum over the items is positive, of the signed hash of a seed's bytes and an item's."""
    stored = np.frombuffer(_stored_bytes(items), np.uint8)
    keys = np.zeros((len(items), 4 + stored.size // len(items)), np.uint8)
    keys[:, 4:] = stored[: keys[:, 4:].size].reshape(keys[:, 4:].shape)

    def scores(prefixes: Array) -> Array:
        def fetch(offset: int, width: int) -> Array:
            word = keys[:, offset : offset + width].view(f"<u{width}").T.astype(np.uint64)
            return word | (prefixes[:, None] >> 8 * offset) if offset < 4 else word

        return np.asarray(fingerprint(fetch, keys.shape[1]).view(np.int64) @ weights.astype(np.float64))

    prefixes = seeds.ravel().view(np.uint32).astype(np.uint64)
    batches = np.array_split(prefixes, 1 + min(seeds.size * len(items) // _KEYS_AT_ONCE, seeds.size))
    return [np.concatenate([scores(batch) for batch in batches]) > 0]


def _stored_bytes(x: Array) -> bytes:
    """LiteRT hashes equal shares of a tensor's memory, which for strings begins with their count and offsets."""
    if not x.dtype.hasobject:
        return x.tobytes()
    offsets = np.cumsum([4 * (x.size + 2), *map(len, x.flat)])
    return np.array([x.size, *offsets], "<i4").tobytes() + b"".join(x.flat)
