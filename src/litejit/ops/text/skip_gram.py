"""N-grams of a sentence's words."""

import re
from collections.abc import Iterator

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator


@operator("SKIP_GRAM", types="string", runs="python")
def skip_gram(op: Context, text: Tensor, *, ngram_size: int, max_skip_size: int, include_all_ngrams: bool) -> Value:
    require(text.info.type == "STRING" and text.size, f"it needs a string, not {text.info.type}{list(text.shape)}")
    require(ngram_size > 0, f"ngram_size must be positive, not {ngram_size}")
    words = _words(trace.known(text).item(0))

    def grams(prefix: list[bytes], candidates: range) -> Iterator[bytes]:
        """Each gram comes after those that extend it."""
        for position in candidates:
            gram = [*prefix, words[position]]
            if len(gram) < ngram_size:
                yield from grams(gram, range(position + 1, min(position + 2 + max_skip_size, len(words))))
            if len(gram) == ngram_size or include_all_ngrams:
                yield b" ".join(gram)

    return trace.constant(list(grams([], range(len(words)))) if len(words) >= ngram_size else [], object)


def _words(text: bytes) -> list[bytes]:
    """As in LiteRT, the first byte separates nothing: a word that it begins with a space counts only if last."""
    *leading, last = re.split(rb"(?s)(?<=.)\s", text)
    return [word for word in leading if word[:1].strip()] + [last] * bool(last)
