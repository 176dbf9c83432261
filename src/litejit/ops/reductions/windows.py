"""Reductions over sliding windows of any rank."""

from collections.abc import Sequence
from functools import partial

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner
from litejit.graph.scalar import BOOL
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integers, single
from litejit.ops.movement.padding import stablehlo_pad
from litejit.ops.reductions.axes import combiner_for

_DTYPES = "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"
_COMBINERS: dict[str, Combiner] = {"ADD": "add", "MUL": "mul", "MULTIPLY": "mul", "MINIMUM": "min", "MAXIMUM": "max"}
_LOGICAL_COMBINERS: dict[str, Combiner] = {"ALL": "min", "AND": "min", "ANY": "max", "OR": "max"}


@operator("REDUCE_WINDOW", types=", ".join(_DTYPES))
def reduce_window(
    op: Context,
    x: Tensor,
    start: Tensor,
    sizes: Tensor,
    strides: Tensor,
    dilations: Tensor,
    *,
    reduce_function: str = "UNSUPPORTED",
) -> Value:
    window = [known_integers(vector, "each of the window's vectors", x.rank) for vector in (sizes, strides, dilations)]
    return _reduce_windows(reduce_function, x, start, *window)


@operator("STABLEHLO_REDUCE_WINDOW", types=", ".join(_DTYPES))
def stablehlo_reduce_window(
    op: Context,
    x: Tensor,
    start: Tensor,
    *,
    window_dimensions: Sequence[int] = (),
    window_strides: Sequence[int] = (),
    base_dilations: Sequence[int] = (),
    window_dilations: Sequence[int] = (),
    padding: Sequence[int] = (),
    body_subgraph_index: int = 0,
) -> Value:
    require(0 <= body_subgraph_index < len(op.model.subgraphs), f"subgraph {body_subgraph_index} does not exist")
    body = op.model.subgraphs[body_subgraph_index].operators
    require(len(body) == 1, f"the body must be one operator, not {len(body)}")
    function = body[0].name.removeprefix("STABLEHLO_").removeprefix("LOGICAL_")
    strides, spacing, dilations = (list(v) or [1] * x.rank for v in (window_strides, base_dilations, window_dilations))
    margins, gaps = list(padding) or [0] * 2 * x.rank, [step - 1 for step in spacing]
    lows, highs = margins[::2], margins[1::2]
    padded = stablehlo_pad(op, x, start, edge_padding_low=lows, edge_padding_high=highs, interior_padding=gaps)
    return _reduce_windows(function, padded, start, window_dimensions, strides, dilations)


def _reduce_windows(
    function: str, x: Value, start: Value, sizes: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> Value:
    require_dtype(x, *_DTYPES)
    require_dtype(start, x.dtype)
    counts = [len(sizes), len(strides), len(dilations)]
    require(x.rank and counts == [x.rank] * 3, f"a window with {counts} entries does not fit rank {x.rank}")
    require(function in _COMBINERS | _LOGICAL_COMBINERS, f"{function} is not a known reduction")
    working = BOOL if function in _LOGICAL_COMBINERS else x.dtype
    combiner = combiner_for((_COMBINERS | _LOGICAL_COMBINERS)[function], x)
    windows = trace.windows(trace.reshape(trace.cast(x, working), (1, *x.shape, 1)), sizes, strides, dilations)
    totals = trace.reduce(combiner, windows, range(1 + x.rank, 1 + 2 * x.rank))
    start = trace.cast(single(start, "the initial value"), working)
    results = trace.elementwise(partial(scalar.apply, combiner), trace.reshape(totals, totals.shape[1:-1]), start)
    return trace.cast(results, x.dtype)
