"""Reads the tables of a flatbuffer into dicts, as the schema declares them, checking every offset and length.

The walk uses `struct`, one call for all the fields of a table. The flatbuffers runtime makes several Python calls for
each field and checks no bounds.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from litejit.format.limits import MAX_OPERATORS, MAX_SUBGRAPHS, MAX_TENSORS, check_count
from litejit.format.schema import ENUMS, UNIONS, fields_of

Table = dict[str, Any]

_SCALARS = {"bool": "?", "byte": "b", "ubyte": "B", "ushort": "H", "int": "i", "uint": "I", "long": "q", "ulong": "Q"}
_SCALARS["float"] = "f"
_OUT_OF_BOUNDS = "it is cut short or damaged: an offset or a length reaches outside the file"
_MOST_TABLES = {"SubGraph": MAX_SUBGRAPHS, "Operator": MAX_OPERATORS, "Tensor": MAX_TENSORS}
_signed = struct.Struct("<i").unpack_from
_unsigned = struct.Struct("<I").unpack_from


class Allowance:
    """How many more bytes may be read. Without it, tables that share their parts could take for ever."""

    def __init__(self, size: int) -> None:
        self._left = size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ValueError("it is damaged: it refers to the same data more often than litejit's limit allows")


class _Names(dict[int, str]):
    """The names of an enum's values or a union's members."""

    def __init__(self, kind: str, names: str) -> None:
        super().__init__(enumerate(names.split()))
        self.kind = kind

    def __missing__(self, value: int) -> str:
        raise ValueError(f"{value} is not a known {self.kind}")


@cache
def _names(kind: str) -> _Names:
    return _Names(kind, ENUMS[kind][1] if kind in ENUMS else f"NONE {UNIONS[kind]}")


def _struct_code(kind: str) -> str:
    """How a field is stored in its table. All but scalars and enums are offsets."""
    return _SCALARS.get(ENUMS[kind][0] if kind in ENUMS else kind, "I")


def _absent_value(kind: str, default: int) -> Any:
    if kind in ENUMS:
        return _names(kind)[default]
    if kind in _SCALARS:
        return {"bool": bool, "float": float}.get(kind, int)(default)
    if kind[0] == "{":
        return np.frombuffer(b"", _SCALARS[kind[1:-1]])
    return () if kind[0] == "[" else {"string": "", "bytes": b""}.get(kind)


@cache
def _defaults(table: str) -> Table:
    return {name: _absent_value(kind, default) for _, name, kind, default in fields_of(table)}


class _Layout(NamedTuple):
    """How to read the tables that share one vtable. Only the fields that are present are listed."""

    unpack: Callable[[bytes, int], tuple[Any, ...]]
    names: list[str]
    enums: list[tuple[str, _Names]]
    references: list[tuple[str, int, Callable[[int], Any]]]
    unions: list[tuple[str, int, str, _Names]]


class _Walk:
    """Makes a function from position to value for each type, once."""

    def __init__(self, content: bytes, spend: Callable[[int], None]) -> None:
        self.content, self.spend = content, spend
        self.readers: dict[str, Callable[[int], Any]] = {}

    def reader(self, kind: str) -> Callable[[int], Any]:
        if kind not in self.readers:
            is_vector = kind[0] in "[{" or kind in ("string", "bytes", "view")
            self.readers[kind] = self._vector_reader(kind) if is_vector else self._table_reader(kind)
        return self.readers[kind]

    def _table_reader(self, table: str) -> Callable[[int], Table]:
        content, defaults = self.content, _defaults(table)
        layouts: dict[int, _Layout] = {}

        def read(position: int) -> Table:
            vtable = position - _signed(content, position)[0]
            if vtable not in layouts:
                layouts[vtable] = self._layout(table, vtable)
            unpack, names, enums, references, unions = layouts[vtable]
            fields = defaults.copy()
            if names:
                fields.update(zip(names, unpack(content, position)))  # noqa: B905 (a keyword makes zip twice as slow)
            for name, values in enums:
                fields[name] = values[fields[name]]
            for name, offset, read_field in references:
                fields[name] = read_field(position + offset + fields[name])
            for name, offset, tag, members in unions:
                member = fields[tag]
                fields[name] = self.reader(members[member])(position + offset + fields[name]) if member else None
            return fields

        return read

    def _layout(self, table: str, vtable: int) -> _Layout:
        if vtable < 0:
            raise ValueError(_OUT_OF_BOUNDS)
        (size,) = struct.unpack_from("<H", self.content, vtable)
        offsets = struct.unpack_from(f"<{size // 2}H", self.content, vtable)[2:]
        self.spend(size)
        present = [
            (offsets[slot], name, kind) for slot, name, kind, _ in fields_of(table) if any(offsets[slot : slot + 1])
        ]
        codes = "<4x"
        for offset, _, kind in sorted(present):
            gap = offset - struct.calcsize(codes)
            if gap < 0:
                raise ValueError(f"it is damaged: the fields of a {table} overlap")
            codes += f"{gap}x{_struct_code(kind)}"
        layout = _Layout(struct.Struct(codes).unpack_from, [name for _, name, _ in sorted(present)], [], [], [])
        for offset, name, kind in present:
            if kind in ENUMS:
                layout.enums.append((name, _names(kind)))
            elif kind in UNIONS:
                layout.unions.append((name, offset, f"{name}_type", _names(kind)))
            elif kind not in _SCALARS:
                layout.references.append((name, offset, self.reader(kind)))
        return layout

    def _vector_reader(self, kind: str) -> Callable[[int], Any]:
        content, whole, size = self.content, memoryview(self.content), len(self.content)
        spend = self.spend
        element = kind[1:-1] if kind[0] in "[{" else "ubyte"
        code = _struct_code(element)
        dtype = np.dtype(f"<{code}")
        unpacker = cache(lambda count: struct.Struct(f"<4x{count}{code}").unpack_from)

        def numbers(position: int) -> tuple[Any, ...]:
            values = unpacker(_unsigned(content, position)[0])(content, position)
            spend(4 * len(values))
            return values

        def view(position: int) -> memoryview:
            end = position + 4 + _unsigned(content, position)[0] * dtype.itemsize
            if end > size:
                raise ValueError(_OUT_OF_BOUNDS)
            spend(0 if kind == "view" else end - position)
            return whole[position + 4 : end]

        def string(position: int) -> str:
            end = position + 4 + _unsigned(content, position)[0]
            if end >= size:  # A zero byte follows the text.
                raise ValueError(_OUT_OF_BOUNDS)
            spend(end - position)
            return content[position + 4 : end].decode("utf-8", "replace")

        def tables(position: int) -> list[Table]:
            read, count = self.reader(element), _unsigned(content, position)[0]
            if element in _MOST_TABLES and position + 4 * count < size:
                check_count(f"{element.lower()}s", count, _MOST_TABLES[element])
            return [read(position + 4 * index + offset) for index, offset in enumerate(numbers(position), 1)]

        if kind == "string":
            return string
        if kind == "view":
            return view
        if kind == "bytes":
            return lambda position: bytes(view(position))
        if kind[0] == "{":
            return lambda position: np.frombuffer(view(position), dtype)
        if element in ENUMS:
            return lambda position: tuple(_names(element)[value] for value in numbers(position))
        return numbers if element in _SCALARS else tables


def read_root(content: bytes, table: str, spend: Callable[[int], None]) -> Table:
    """The root table and all that it refers to. An absent table, union or view is None; other vectors are empty."""
    walk = _Walk(content, spend)
    try:
        root: Table = walk.reader(table)(_unsigned(content)[0])
    except struct.error:
        raise ValueError(_OUT_OF_BOUNDS) from None
    finally:
        walk.readers.clear()  # They refer back to the walk, and the cycle would keep the file in memory.
    return root


def read_span(content: bytes, offset: int, size: int) -> memoryview | None:
    """Bytes stored after the flatbuffer. Offsets 0 and 1 mean that there are none."""
    if offset <= 1:
        return None
    if offset + size > len(content):
        raise ValueError(_OUT_OF_BOUNDS)
    return memoryview(content)[offset : offset + size]
