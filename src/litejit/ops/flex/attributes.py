"""Reads a Flex operator's options: a FlexBuffer vector of its name and its NodeDef, a protocol buffer."""

import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from litejit.graph.nodes import require
from litejit.ops.core.registry import Function, Runs, operator

_VARINT, _DELIMITED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_NODE_ATTRIBUTE, _ENTRY_KEY, _ENTRY_VALUE = 5, 1, 2
_LIST, _STRING, _INT, _FLOAT, _BOOL, _TYPE = range(1, 7)
"""The fields of an AttrValue, and but for the first those of its list."""


def flex_operator(*names: str, types: str = "any", runs: Runs = "compiled") -> Callable[[Function], Function]:
    """As `operator`, for TensorFlow's names. The options are the NodeDef's attributes."""
    return operator(*(f"Flex{name}" for name in names), types=types, runs=runs, decode=read_attributes)


@lru_cache(256)
def read_attributes(options: bytes) -> dict[str, Any]:
    """Strings, numbers, types (as TensorFlow numbers them) and lists of these. Other attributes are left out."""
    from flatbuffers import flexbuffers  # Few models need it.

    try:
        node = bytes(flexbuffers.GetRoot(options).AsVector[1].AsStringBytes)
        entries = [dict(_fields(entry)) for number, entry in _fields(node) if number == _NODE_ATTRIBUTE]
        return {entry[_ENTRY_KEY].decode(): value for entry in entries for value in _values(entry[_ENTRY_VALUE])}
    except Exception as error:  # The library does not validate, so damage surfaces as any kind of error.
        raise ValueError("the options do not hold a valid NodeDef") from error


def _values(message: bytes) -> Iterator[Any]:
    """Packed numbers are stored as single ones are, one after another."""
    for number, data in _fields(message):
        if number == _LIST:
            yield tuple(_values(data))
        elif number == _STRING:
            yield data.decode(errors="replace")
        elif number == _FLOAT:
            yield from struct.unpack(f"<{len(data) // 4}f", data)
        elif number in (_INT, _BOOL, _TYPE):
            position = 0
            while position < len(data):
                value, position = _varint(data, position)
                yield bool(value) if number == _BOOL else value - (value >> 63 << 64)


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the stored bytes of each field."""
    position = 0
    while position < len(message):
        tag, start = _varint(message, position)
        if tag & 7 == _VARINT:
            _, position = _varint(message, start)
        else:
            size, start = _varint(message, start) if tag & 7 == _DELIMITED else (_FIXED_SIZES[tag & 7], start)
            position = start + size
        require(position <= len(message), "a field is cut short")
        yield tag >> 3, message[start:position]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at a position, and the position after it."""
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("a number is cut short")
