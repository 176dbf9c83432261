"""Turns inputs into rows with one compiled model. Each worker, local or on Ray, has one."""

import functools
import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from litejit.batch.job import Job, Part, Scored
from litejit.batch.tables import NpyTable, ParquetTable
from litejit.media.inputs import Example, InputReader, kind_of
from litejit.media.loaded_model import LoadedModel
from litejit.media.outputs import OutputReader
from litejit.media.tensors import Array

Row = dict[str, Any]

_INPUT_ERRORS = (OSError, ValueError, RuntimeError, MemoryError)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Scorer:
    def __init__(self, job: Job) -> None:
        self._job, self.model = job, LoadedModel(job.model)
        inputs = self.model.inputs
        if not any(-1 in (tensor.shape_signature[1:] or tensor.shape_signature) for tensor in inputs):
            self.model.compile([tensor.shape for tensor in inputs])
        self.inputs, self.outputs = InputReader(self.model, job.options), OutputReader(self.model, job.options)
        self._open_table: tuple[str, NpyTable | ParquetTable] | None = None

    def refusal(self, kind: str) -> str | None:
        """Return why the model can take no file of this kind, if so."""
        try:
            if kind not in ("npz", "parquet"):
                self.inputs.require_count(1)
            if kind == "picture":
                self.inputs.picture_input()
            if kind == "sound":
                self.inputs.sound_input()
        except ValueError as error:
            return str(error)
        return None

    def count_rows(self, path: str) -> int:
        """Return 0 for a file that is one example."""
        return self._table(path).row_count if stat.S_ISREG(os.stat(path).st_mode) else 0

    def score_parts(self, parts: Iterable[Part]) -> list[Scored]:
        return [self._score_part(part) for part in parts]

    def score_file(self, path: str) -> Iterator[Row]:
        """The windows of one recording share the model's state."""
        return self._score(lambda: self._read_file(path), {})

    def score_arrays(self, prepare: Callable[[], list[Array]], place: Row) -> Iterator[Row]:
        return self._score(lambda: [Example(place, prepare())], place)

    def _score_part(self, part: Part) -> Scored:
        path = os.path.join(self._job.folder, os.fsdecode(part.path))
        name, lines, error_count = part.path.decode(errors="backslashreplace"), [], 0
        for row in self._score_rows(path, part) if part.row_count else self.score_file(path):
            lines.append(_encode({"path": name, **row}))
            error_count += row["error"] is not None
        return Scored(part, lines, error_count)

    def _score(self, read: Callable[[], Iterable[Example]], place_of_error: Row) -> Iterator[Row]:
        self.model.interpreter.reset_all_variables()
        try:
            for place, arrays in read():
                yield {**place, **self.outputs.read(self.model.run(arrays)), "error": None}
        except _INPUT_ERRORS as error:
            yield {**place_of_error, "error": _describe(error)}

    def _read_file(self, path: str) -> Iterator[Example]:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ValueError("not a regular file")  # Opening a pipe could wait for ever.
        if kind_of(path) == "parquet":
            if self._table(path).row_count:
                raise ValueError("is a table, not one example")
            return iter(())
        return self.inputs.read_file(path)

    def _score_rows(self, path: str, part: Part) -> Iterator[Row]:
        row, end = part.first_row, part.first_row + part.row_count
        try:
            for cells in self._table(path).rows(row, part.row_count):
                yield from self.score_arrays(functools.partial(self.inputs.fit, cells), {"row": row})
                row += 1
            problem = "the file has become shorter"
        except _INPUT_ERRORS as error:
            problem, self._open_table = _describe(error), None
        yield from ({"row": unread, "error": problem} for unread in range(row, end))

    def _table(self, path: str) -> NpyTable | ParquetTable:
        if not self._open_table or self._open_table[0] != path:
            is_npy = kind_of(path) == "npy"
            table = NpyTable(path, self.model) if is_npy else ParquetTable(path, self.model, self._job.columns)
            self._open_table = path, table
        return self._open_table[1]


def _describe(error: BaseException) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.splitlines()).encode(errors="backslashreplace").decode()
