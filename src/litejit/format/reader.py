"""Turns the bytes of a .tflite file into a validated Model."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from litejit.format.limits import MAX_PARTS, check_count, max_bytes_read
from litejit.format.model import ABSENT, Model, Operator, Signature, Subgraph
from litejit.format.schema import BUILTIN_OPERATORS
from litejit.format.tables import Allowance, Table, read_root, read_span
from litejit.format.tensors import check_indices, read_tensor

_T = TypeVar("_T")

_BUILTIN_NAMES = BUILTIN_OPERATORS.split()
_SCHEMA_VERSION = 3
_SUBGRAPH_FIELD_ENDINGS = ("subgraph", "subgraph_index", "subgraph_indices", "called_computations")


class _OperatorCode(NamedTuple):
    name: str
    is_custom: bool
    version: int


def _read_each(kind: str, tables: Sequence[Table], read: Callable[..., _T], *context: Any) -> tuple[_T, ...]:
    """Reads each table, and says which one an error is about."""
    items: list[_T] = []
    try:
        for table in tables:
            items.append(read(table, *context))
    except ValueError as error:
        raise ValueError(f"{kind} {len(items)}: {error}") from None
    return tuple(items)


def _operator_code(table: Table) -> _OperatorCode:
    # Old files fill in only the one-byte field, and new ones cap it at 127.
    code = max(table["builtin_code"], table["deprecated_builtin_code"])
    if not 0 <= code < len(_BUILTIN_NAMES):
        raise ValueError(f"unknown builtin code {code}; the model may need a newer litejit")
    is_custom = _BUILTIN_NAMES[code] == "CUSTOM"
    if is_custom and not table["custom_code"]:
        raise ValueError("a custom operator has no name")
    return _OperatorCode(table["custom_code"] if is_custom else _BUILTIN_NAMES[code], is_custom, table["version"])


class _Reader:
    """Holds the parts of a model that its subgraphs and metadata refer to by index."""

    def __init__(self, content: bytes, root: Table, spend: Callable[[int], None]) -> None:
        self.content, self.spend = content, spend
        self.subgraph_count = len(root["subgraphs"])
        self.codes = _read_each("operator code", root["operator_codes"], _operator_code)
        self.buffers = [
            buffer["data"] or read_span(content, buffer["offset"], buffer["size"]) for buffer in root["buffers"]
        ]

    def subgraph(self, table: Table) -> Subgraph:
        count = len(table["tensors"])
        check_indices("tensor", table["inputs"] + table["outputs"], count)
        tensors = _read_each("tensor", table["tensors"], read_tensor, self.buffers, count)
        operators = _read_each("operator", table["operators"], self.operator, count)
        return Subgraph(table["name"], tensors, table["inputs"], table["outputs"], operators)

    def operator(self, table: Table, tensor_count: int) -> Operator:
        inputs, outputs, intermediates = table["inputs"], table["outputs"], table["intermediates"]
        check_count("inputs or outputs", max(len(inputs), len(outputs)), MAX_PARTS)
        check_indices("operator code", (table["opcode_index"],), len(self.codes))
        check_indices("tensor", inputs + intermediates, tensor_count, ABSENT)
        check_indices("tensor", outputs, tensor_count)
        name, is_custom, version = self.codes[table["opcode_index"]]
        options = table["builtin_options"] or table["builtin_options_2"] or {}
        for field, value in options.items():
            if field.endswith(_SUBGRAPH_FIELD_ENDINGS):
                check_indices("subgraph", value if isinstance(value, tuple) else (value,), self.subgraph_count)
        large = read_span(self.content, table["large_custom_options_offset"], table["large_custom_options_size"])
        custom = table["custom_options"] or bytes(large or b"")
        self.spend(len(custom))
        return Operator(name, is_custom, version, inputs, outputs, intermediates, MappingProxyType(options), custom)

    def metadata(self, table: Table) -> tuple[str, memoryview]:
        check_indices("buffer", (table["buffer"],), len(self.buffers))
        return table["name"], self.buffers[table["buffer"]] or memoryview(b"")


def _signature(table: Table, subgraphs: Sequence[Subgraph]) -> tuple[str, Signature]:
    index = table["subgraph_index"]
    check_indices("subgraph", (index,), len(subgraphs))

    def by_name(entries: Sequence[Table]) -> Mapping[str, int]:
        tensors = {entry["name"]: entry["tensor_index"] for entry in entries}
        check_indices("tensor", list(tensors.values()), len(subgraphs[index].tensors))
        return MappingProxyType(tensors)

    return table["signature_key"], Signature(index, by_name(table["inputs"]), by_name(table["outputs"]))


def _model(content: bytes) -> Model:
    if not content:
        raise ValueError("the file is empty")
    if len(content) < 8:
        raise ValueError(f"it is cut short or of another format: it has only {len(content)} bytes")
    if content[4:8] != b"TFL3":
        raise ValueError("it is of another format: bytes 4 to 7 are not 'TFL3'")
    spend = Allowance(max_bytes_read(len(content))).spend
    root = read_root(content, "Model", spend)
    if root["version"] != _SCHEMA_VERSION:
        raise ValueError(f"its schema version is {root['version']}, not {_SCHEMA_VERSION}")
    if not root["subgraphs"]:
        raise ValueError("it has no subgraphs")
    reader = _Reader(content, root, spend)
    subgraphs = _read_each("subgraph", root["subgraphs"], reader.subgraph)
    signatures = dict(_read_each("signature", root["signature_defs"], _signature, subgraphs))
    metadata = dict(_read_each("metadata", root["metadata"], reader.metadata))
    return Model(subgraphs, MappingProxyType(signatures), MappingProxyType(metadata), root["description"], content)


def read_model(content: bytes) -> Model:
    """Reads a whole .tflite file. Constants stay views of `content`. Any fault in the file is a ValueError."""
    try:
        return _model(content)
    except ValueError as error:
        raise ValueError(f"Cannot read the TFLite model: {error}") from None
