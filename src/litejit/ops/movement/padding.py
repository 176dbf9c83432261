"""Operators that add elements around or between those of a tensor."""

from collections.abc import Sequence

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.movement.arguments import known_integers, known_margins, real_zero, single


@operator("PAD", "PADV2", runs="mixed")
def pad(op: Context, x: Tensor, paddings: Tensor, value: Tensor | None = None) -> Value:
    fill = real_zero(op.output) if value is None else single(value, "the padding value")
    return trace.pad(x, known_margins(paddings, x.rank), fill)


@operator("MIRROR_PAD", runs="mixed")
def mirror_pad(op: Context, x: Tensor, paddings: Tensor, *, mode: str = "REFLECT") -> Value:
    require(mode in ("REFLECT", "SYMMETRIC"), f"the mode {mode} does not exist")
    edge = int(mode == "REFLECT")
    result: Value = x
    for axis, (before, after) in enumerate(known_margins(paddings, x.rank)):
        if before or after:
            extent = x.shape[axis]
            require(max(before, after) <= extent - edge, f"length {extent} is too short to mirror {max(before, after)}")
            backward = trace.slice_axis(result, axis, None, None, -1)
            head = trace.slice_axis(backward, axis, extent - edge - before, extent - edge)
            result = trace.concatenate([head, result, trace.slice_axis(backward, axis, edge, edge + after)], axis)
    return result


@operator("DILATE", runs="mixed")
def dilate(op: Context, x: Tensor, dilations: Tensor, value: Tensor) -> Value:
    steps = known_integers(dilations, "the dilations", x.rank)
    require(min(steps, default=1) > 0, f"the dilations {steps} must be positive")
    return _spread(x, [0] * x.rank, [0] * x.rank, steps, value)


@operator("STABLEHLO_PAD")
def stablehlo_pad(
    op: Context,
    x: Tensor,
    value: Tensor,
    *,
    edge_padding_low: Sequence[int] = (),
    edge_padding_high: Sequence[int] = (),
    interior_padding: Sequence[int] = (),
) -> Value:
    counts = [len(edge_padding_low), len(edge_padding_high), len(interior_padding)]
    require(counts == [x.rank] * 3, f"paddings with {counts} entries do not fit rank {x.rank}")
    require(min(interior_padding, default=0) >= 0, f"interior padding {list(interior_padding)} must not be negative")
    return _spread(x, edge_padding_low, edge_padding_high, [gap + 1 for gap in interior_padding], value)


def _spread(x: Value, lows: Sequence[int], highs: Sequence[int], steps: Sequence[int], value: Value) -> Value:
    """Puts element i at `low + i * step` along each axis. A negative margin crops."""
    shape, kept, places = [], [], []
    for extent, low, high, step in zip(x.shape, lows, highs, steps, strict=True):
        length = max(low + max((extent - 1) * step + 1, 0) + high, 0)
        first = max(-(low // step), 0)
        positions = range(low + first * step, min(length, low + extent * step), step)
        shape.append(length)
        kept.append(slice(first, first + len(positions)))
        places.append(slice(positions.start, max(positions.stop, 0), step))
    return trace.assemble(shape, [(trace.sliced(x, kept), places)], single(value, "the padding value"))
