"""Einsum, as views, sums and one matrix product."""

import math
import re
from collections.abc import Sequence
from typing import TypeAlias

from litejit import trace
from litejit.graph.layout import Layout, broadcast_shapes
from litejit.graph.nodes import Value, require
from litejit.ops.arithmetic.elements import working_type
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.layers.batch_matmul import matrix_product

Label: TypeAlias = str | int
"""A letter, or for an axis of the ellipsis its negative index there."""

_TYPES = "float32, float16, float64, complex64, int32, int64"
_TERM = r"([a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?)"


@flex_operator("Einsum", types=_TYPES)
def einsum(op: Context, first: Tensor, second: Tensor | None = None, *, equation: str) -> Value:
    inputs = [first, second] if second else [first]
    require_dtype(first, *_TYPES.split(", "))
    require_dtype(inputs[-1], first.dtype)
    misfit = f"the equation {equation!r} does not fit shapes {[list(x.shape) for x in inputs]}"
    match = re.fullmatch(f"{','.join([_TERM] * len(inputs))}->{_TERM}", equation.replace(" ", ""))
    if not match:
        raise ValueError(misfit)
    *terms, last = match.groups()
    labels = [_labels(term, x.rank - len(term.replace("...", ""))) for term, x in zip(terms, inputs, strict=True)]
    extents: dict[Label, int] = {}
    for own, x in zip(labels, inputs, strict=True):
        require(len(own) == x.rank, misfit)
        for label, n in zip(own, x.shape, strict=True):
            require(extents.setdefault(label, n) == n or isinstance(label, int), misfit)
            (extents[label],) = broadcast_shapes((extents[label],), (n,))
    kept = _labels(last, sum(isinstance(label, int) for label in extents))
    require(len(extents.keys() & kept) == len(kept), f"the output of {equation!r} has a new or repeated label")

    def grouped(position: int, *groups: Sequence[Label]) -> Value:
        """An input with an axis for each group of labels, summed over its other labels."""
        x, own, order = inputs[position], labels[position], [label for group in groups for label in group]
        strides = dict.fromkeys(order + own, 0)
        for label, n, stride in zip(own, x.shape, Layout.dense(x.shape).strides, strict=True):
            strides[label] += stride * (n > 1)
        layout = Layout(tuple(extents[label] for label in strides), tuple(strides.values()))
        sums = trace.reduce(
            "add", trace.view(trace.cast(x, working_type(x.dtype)), layout), range(len(order), len(strides))
        )
        return trace.reshape(sums, [math.prod(extents[label] for label in group) for group in groups])

    if not second:
        return trace.cast(grouped(0, *([label] for label in kept)), first.dtype)
    shared = [label for label in extents if label in labels[0] and label in labels[1]]
    batch, depth = [label for label in kept if label in shared], [label for label in shared if label not in kept]
    rows, columns = ([label for label in kept if label in own and label not in shared] for own in labels)
    zero, order = working_type(first.dtype).type(0), batch + rows + columns
    product = matrix_product(grouped(0, batch, rows, depth), grouped(1, batch, columns, depth), zero)
    result = trace.reshape(trace.cast(product, first.dtype), [extents[label] for label in order])
    return trace.transpose(result, [order.index(label) for label in kept])


def _labels(term: str, ellipsis_rank: int) -> list[Label]:
    before, ellipsis, after = term.partition("...")
    return [*before, *range(-ellipsis_rank if ellipsis else 0, 0), *after]
