"""What an object file that stands alone needs beyond kernels: data, symbols, and jumps."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from litejit.codegen.language.function import current
from litejit.codegen.language.vector import Vec


def data_text(symbol: str, data: memoryview) -> str:
    """Defines constant bytes that start on a cache line. There must be some."""
    escaped = data.hex("\\")
    return f'@{symbol} = internal constant [{len(data)} x i8] c"\\{escaped}", align 64'


def address_of(thing: str) -> Vec:
    """The address of a symbol of this object, "@name", or of a pointer."""
    return Vec(np.int64, 0, *current().effect(f"ptrtoint ptr {thing} to i64"))


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """A stretch of code that is reached only by jumps. All but a function's last must end in one."""
    with current().scope(may_be_skipped=True):
        current().begin_block(label)
        yield


def jump(label: str) -> None:
    current().write(f"br label %{label}")


def branch(condition: Vec, if_true: str, if_false: str) -> None:
    current().write(f"br {condition}, label %{if_true}, label %{if_false}")
