"""Resource variables. A handle is a constant: the key of its variable."""

from collections.abc import Sequence

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator


@operator("VAR_HANDLE", types="-")
def var_handle(op: Context, *, container: str = "", shared_name: str = "") -> Value:
    return trace.constant(f"resource {(container, shared_name)}", object)


@operator("READ_VARIABLE")
def read_variable(op: Context, handle: Tensor) -> Value:
    return trace.read(key_of(handle))


@operator("ASSIGN_VARIABLE")
def assign_variable(op: Context, handle: Tensor, value: Tensor) -> Sequence[Value]:
    trace.write(key_of(handle), value)
    return []


def key_of(handle: Tensor) -> str:
    """Older models give an int32 in place of a handle."""
    require(handle.size == 1, f"a handle must be one element, not {handle.size}")
    name = trace.known(handle).item()
    return name if isinstance(name, str) else f"resource {name}"
