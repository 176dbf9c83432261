"""Reads the inputs that act as an operator's options."""

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Tensor


def require_integers(x: Value, what: str) -> None:
    require(x.dtype.kind in "iu", f"{what} must be of an integer type, not {x.dtype}")


def single(x: Value, what: str) -> Value:
    """The only element of x, as a scalar."""
    require(x.size == 1, f"{what} must be one value, not of shape {list(x.shape)}")
    return trace.reshape(x, ())


def known_integer(x: Value, what: str) -> int:
    require_integers(x, what)
    return int(trace.option(single(x, what)))


def known_integers(x: Value, what: str, count: int | None = None) -> list[int]:
    require_integers(x, what)
    require(x.rank <= 1, f"{what} must be a vector, not of shape {list(x.shape)}")
    require(count in (None, x.size), f"{what} must have {count} entries, not {x.size}")
    return list(trace.option(x).ravel().tolist())


def known_shape(x: Value) -> tuple[int, ...]:
    shape = known_integers(x, "the shape")
    require(min(shape, default=0) >= 0, f"shape {shape} has a negative dimension")
    return tuple(shape)


def known_margins(x: Value, count: int) -> list[tuple[int, int]]:
    """An amount before and after each of `count` axes."""
    require(x.dtype.kind in "iub", f"the margins must be of an integer type, not {x.dtype}")
    require(x.shape == (count, 2), f"the margins must have shape {[count, 2]}, not {list(x.shape)}")
    margins = [(int(before), int(after)) for before, after in trace.option(x)]
    require(all(min(pair) >= 0 for pair in margins), f"the margins {margins} must not be negative")
    return margins


def zero_of(x: Value) -> Value:
    """The scalar zero of x's type: for strings, the empty one."""
    return trace.constant(b"" if x.dtype.hasobject else 0, x.dtype)


def real_zero(x: Tensor) -> Value:
    """The stored scalar that stands for 0."""
    return trace.constant(x.zero_point, x.dtype) if x.dtype.kind in "iu" and x.dtype.itemsize <= 2 else zero_of(x)
