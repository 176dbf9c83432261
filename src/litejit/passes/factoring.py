"""Takes work out of products by the distributive law."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Value
from litejit.graph.primitives import Assemble, Contract, Map
from litejit.graph.scalar import Expr, argument
from litejit.passes.rebuild import Producers, rebuild

_PRODUCT = Map(argument(0, np.float32) * argument(1, np.float32))


def factor_products(graph: Graph) -> Graph:
    def rule(node: Node, producers: Producers) -> Sequence[Value] | None:
        if not isinstance(node.primitive, Contract):
            return None
        x = node.inputs[0]
        source, layout = producers.unview(x)
        is_rows = source.shape[-1:] == x.shape[-1:] and set(x.shape[-node.primitive.depth : -1]) <= {1}
        if not (is_rows and layout.is_contiguous and x.size == source.size > 0 and (maker := producers(source))):
            return None
        return _scale_afterwards(node, maker, producers) or _repeated_part_once(node, node.primitive, maker, producers)

    return rebuild(graph, rule)


def _scale_afterwards(node: Node, maker: Node, producers: Producers) -> Sequence[Value] | None:
    """In attention, the rows of a softmax are longer than those of their product with the values."""
    (x, weights, start), (output,) = node.inputs, node.outputs
    if maker.primitive != _PRODUCT or start.constant is None or start.constant.any() or output.size >= x.size:
        return None
    powers, shares = maker.inputs
    match producers(powers):
        case Node(primitive=Map(Expr(op="exp2"))) if shares.shape == (*powers.shape[:-1], 1):
            (sums,) = trace.emit(node.primitive, trace.reshape(powers, x.shape), weights, start)
            return trace.emit(_PRODUCT, sums, trace.reshape(shares, (*output.shape[:-1], 1)))
    return None


def _repeated_part_once(node: Node, product: Contract, maker: Node, producers: Producers) -> Sequence[Value] | None:
    """Channels that are joined on with the same values in every row, such as pooled ones, join the bias."""
    (x, weights, start), (output,) = node.inputs, node.outputs
    parts, whole = list(maker.inputs), Layout.dense(maker.outputs[0].shape)
    if not isinstance(maker.primitive, Assemble) or weights.rank != product.depth + 1 or start.rank > 1:
        return None
    edges = list(itertools.accumulate((part.shape[-1] if part.rank else 0 for part in parts), initial=0))
    joined = [Layout((*whole.shape[:-1], end - at), whole.strides, at) for at, end in itertools.pairwise(edges)]
    if list(maker.primitive.places) != joined or edges[-1] != x.shape[-1]:
        return None
    for position, (first, last) in enumerate(itertools.pairwise(edges)):
        source, layout = producers.unview(parts[position])
        row_runs = Layout(layout.shape[:-1], layout.strides[:-1]).runs()
        is_repeated = [stride for _, stride in row_runs] == [0]
        if is_repeated and 0 < last - first < edges[-1]:
            columns = functools.partial(trace.slice_axis, trace.reshape(weights, (-1, edges[-1])), 1)
            contract = functools.partial(trace.contract, x_zero=product.x_zero, weight_zero=product.weight_zero)
            row = trace.view(source, Layout(layout.shape[-1:], layout.strides[-1:], layout.offset))
            rows = trace.reshape(
                trace.concatenate(parts[:position] + parts[position + 1 :], -1), (*output.shape[:-1], -1)
            )
            rest = trace.concatenate([columns(0, first), columns(last, None)], 1)
            return [contract(rows, rest, contract(row, columns(first, last), start))]
    return None
