"""Reads what a model says of its inputs and outputs: its TFLITE_METADATA flatbuffer, and the files zipped after it.

Fields are read by their slots in the TFLite Support library's metadata_schema.fbs.
"""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from flatbuffers import number_types
from flatbuffers.table import Table

from litejit.format import Model

_NORMALISATION_OPTIONS = 1
_AUDIO_PROPERTIES = 4
_LABEL_FILE_TYPES = (2, 3)


@dataclass(frozen=True)
class TensorMetadata:
    """Zero or empty where the model does not say."""

    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    sample_rate: int = 0
    channels: int = 0
    label_file: str = ""


def read_metadata(model: Model) -> tuple[list[TensorMetadata], list[TensorMetadata]]:
    """Return an entry for each input and for each output. Damaged metadata is a ValueError."""
    main, content = model.subgraphs[0], bytes(model.metadata.get("TFLITE_METADATA", b""))
    inputs, outputs = list[TensorMetadata](), list[TensorMetadata]()
    try:
        root = _Fields(content, struct.unpack_from("<I", content)[0]) if content else None
        if root and (subgraph := next(root.tables(3), None)):
            inputs, outputs = ([*map(_tensor_metadata, subgraph.tables(slot))] for slot in (2, 3))
    except (struct.error, TypeError, ValueError) as error:
        raise ValueError("the model's metadata is damaged") from error
    return (
        inputs if len(inputs) == len(main.inputs) else [TensorMetadata()] * len(main.inputs),
        outputs if len(outputs) == len(main.outputs) else [TensorMetadata()] * len(main.outputs),
    )


def read_packed_file(model: Model, name: str) -> bytes | None:
    """Return None if the file is not there: tools that rewrite a model keep its metadata and drop its files."""
    try:
        return zipfile.ZipFile(io.BytesIO(model.content)).read(name)
    except (KeyError, zipfile.BadZipFile, zlib.error):
        return None


def _tensor_metadata(tensor: "_Fields") -> TensorMetadata:
    content = tensor.table(3)
    audio = content.union(_AUDIO_PROPERTIES) if content else None
    scaling = next(filter(None, (unit.union(_NORMALISATION_OPTIONS) for unit in tensor.tables(4))), None)
    return TensorMetadata(
        mean=scaling.floats(0) if scaling else (),
        std=scaling.floats(1) if scaling else (),
        sample_rate=audio.number(0, number_types.Uint32Flags) if audio else 0,
        channels=audio.number(1, number_types.Uint32Flags) if audio else 0,
        label_file=next((file.text(0) for file in tensor.tables(6) if file.number(2) in _LABEL_FILE_TYPES), ""),
    )


class _Fields:
    """A flatbuffer table's fields, by slot."""

    def __init__(self, content: bytes, position: int) -> None:
        self._table = Table(content, position)

    def _offset(self, slot: int) -> int:
        return int(self._table.Offset(4 + 2 * slot))

    def _follow(self, position: int) -> "_Fields":
        return _Fields(self._table.Bytes, self._table.Indirect(position))

    def number(self, slot: int, kind: object = number_types.Uint8Flags) -> int:
        return int(self._table.GetSlot(4 + 2 * slot, 0, kind))

    def text(self, slot: int) -> str:
        offset = self._offset(slot)
        return str(self._table.String(self._table.Pos + offset), "utf-8") if offset else ""

    def floats(self, slot: int) -> tuple[float, ...]:
        offset = self._offset(slot)
        return tuple(self._table.GetVectorAsNumpy(number_types.Float32Flags, offset).tolist()) if offset else ()

    def table(self, slot: int) -> "_Fields | None":
        offset = self._offset(slot)
        return self._follow(self._table.Pos + offset) if offset else None

    def tables(self, slot: int) -> Iterator["_Fields"]:
        offset = self._offset(slot)
        for index in range(self._table.VectorLen(offset) if offset else 0):
            yield self._follow(self._table.Vector(offset) + 4 * index)

    def union(self, member: int) -> "_Fields | None":
        """The union in the first two slots, if it holds that member."""
        return self.table(1) if self.number(0) == member else None
