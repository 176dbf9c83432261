"""What code needs beyond loops on its operands: data, symbols, imports, and jumps."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from litejit.codegen.language.function import current
from litejit.codegen.language.vector import Vec


def data_text(symbol: str, data: memoryview) -> str:
    """Defines constant bytes that start on a cache line. There must be some."""
    escaped = data.hex("\\")
    return f'@{symbol} = internal constant [{len(data)} x i8] c"\\{escaped}", align 64'


def variable_text(symbol: str, words: int) -> str:
    """Defines 64-bit words that whoever loads the object may write."""
    return f"@{symbol} = dso_local global [{words} x i64] zeroinitializer, align 64"


def address_of(thing: str) -> Vec:
    """The address of a symbol of this object, "@name", or of a pointer."""
    return Vec(np.int64, 0, *current().effect(f"ptrtoint ptr {thing} to i64"))


def call_imported(symbol: str, *operands: Vec) -> Vec:
    """As `invoke`, for one of `protocol.IMPORTS`. The module must have the `declaration` of it."""
    return Vec(np.int64, 0, *current().effect(f"call i64 @{symbol}({', '.join(map(str, operands))})"))


def declaration(symbol: str) -> str:
    return f"declare i64 @{symbol}()"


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


def jump_if(condition: Vec, label: str) -> None:
    branch(condition, label, onward := current().fresh())
    current().begin_block(onward)


def leave(result: Vec) -> None:
    """Returns from the function. What is written next is reached only by way of a label."""
    current().write(f"ret {result}")
    current().begin_block(current().fresh())
