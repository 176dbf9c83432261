"""N-grams of a sentence's words."""

import re
from collections.abc import Iterator

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator


@operator("SKIP_GRAM", types="string", runs="python")
def skip_gram(op: Context, text: Tensor, *, ngram_size: int, max_skip_size: int, include_all_ngrams: bool) -> Value:
    require(text.info.type == "STRING" and text.size, f"it needs a string, not {text.info.type}{list(text.shape)}")
    require(ngram_size > 0, f"ngram_size must be positive, not {ngram_size}")
    words = _words(trace.known(text).item(0))

    count = len(words) * (len(words) >= ngram_size)

    def columns(prefixes: Array, last: int, size: int) -> Iterator[Array]:
        """Grams of one pattern of skips, by their first word. Each pattern comes after those that extend it."""
        if size < ngram_size:
            spaced = prefixes + np.array(b" ", object)
            for following in range(last + 1, min(last + 2 + max_skip_size, count)):
                yield from columns(spaced[: count - following] + words[following:], following, size + 1)
        if size == ngram_size or include_all_ngrams:
            yield prefixes

    found = list(columns(words[:count], 0, 1))
    lengths = [len(column) for column in found]
    grams, whole = np.empty(sum(lengths), object), min(lengths, default=0)
    # The last words begin fewer grams than the others.
    tail = np.empty((count - whole, len(found)), object)
    for position, column in enumerate(found):
        grams[position : whole * len(found) : len(found)] = column[:whole]
        tail[: len(column) - whole, position] = column[whole:]
    grams[whole * len(found) :] = tail[np.arange(whole, count)[:, None] < lengths]
    return trace.constant(grams)


def _words(text: bytes) -> Array:
    """As in LiteRT, the first byte separates nothing: a word that it begins with a space counts only if last."""
    if not text[:1].isspace():
        return np.fromiter(text.split(), object)
    first = re.match(rb"(?s).\S*", text)
    assert first is not None
    return np.fromiter(text[first.end() :].split() if first.end() < len(text) else [text], object)
