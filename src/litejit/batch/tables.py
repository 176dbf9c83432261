"""Reads files that hold many examples: a .npy file's first axis, or a Parquet file's rows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litejit.batch.extras import import_extra
from litejit.media.arrays import fitted_shape, match_names, open_npy
from litejit.media.loaded_model import LoadedModel
from litejit.media.tensors import Array

if TYPE_CHECKING:
    import pyarrow as pa

_ROWS_PER_READ = 256
_BUFFER_BYTES = 1 << 20


class NpyTable:
    def __init__(self, path: str, model: LoadedModel) -> None:
        self._path, shape = path, open_npy(path).shape
        holds_many = len(model.inputs) == 1 and shape and fitted_shape(shape[1:], model.inputs[0]) is not None
        self.row_count = shape[0] if holds_many else 0

    def rows(self, first: int, count: int) -> Iterator[Sequence[Array]]:
        # Mapped anew each time, so that the pages of earlier rows are let go.
        return ([np.asarray(row)] for row in open_npy(self._path)[first : first + count])


class ParquetTable:
    def __init__(self, path: str, model: LoadedModel, columns: Sequence[str]) -> None:
        arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
        try:
            self._file = parquet.ParquetFile(arrow.OSFile(path), buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except arrow.ArrowException as error:
            raise ValueError(f"cannot read it as a Parquet file: {error}") from error
        schema = self._file.schema_arrow
        arrays = [field.name for field in schema if field.type.num_fields or hasattr(field.type, "storage_type")]
        self._columns = choose_columns(schema.names, arrays, columns, model)
        self._input_count = len(model.inputs)
        self.row_count: int = self._file.metadata.num_rows
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._batch: pa.RecordBatch | None = None
        self._start = self._end = self._group_end = 0

    def rows(self, first: int, count: int) -> Iterator[Sequence[Array]]:
        for row in range(first, first + count):
            batch = self._batch_with(row)
            yield joined([_cell(batch.column(name)[row - self._start]) for name in self._columns], self._input_count)

    def _batch_with(self, row: int) -> "pa.RecordBatch":
        """A row group can only be read from its start, so the reader stays where it is for the next rows."""
        if not self._start <= row < self._group_end:
            self._group_end = 0
            for group in range(self._file.num_row_groups):
                self._start = self._end = self._group_end
                self._group_end += self._file.metadata.row_group(group).num_rows
                if row < self._group_end:
                    self._batches = self._file.iter_batches(_ROWS_PER_READ, [group], self._columns, use_threads=False)
                    break
        while row >= self._end:
            if (batch := next(self._batches, None)) is None:
                raise ValueError(f"the table ends before row {row}")
            self._batch, self._start, self._end = batch, self._end, self._end + len(batch)
        return self._batch


def choose_columns(names: Sequence[str], arrays: Sequence[str], given: Sequence[str], model: LoadedModel) -> list[str]:
    """Return those given, else those named as the inputs, else the only column of arrays for a model's only input."""
    if given:
        if len(model.inputs) not in (1, len(given)):
            raise ValueError(f"got {len(given)} column(s), but the model takes {len(model.inputs)} inputs")
        if missing := [name for name in given if name not in names]:
            raise ValueError(f"has no column {missing[0]!r}, only {', '.join(map(repr, names))}")
        return list(given)
    try:
        return match_names(names, model.input_names)
    except ValueError as error:
        if len(arrays) == len(model.inputs) == 1:
            return list(arrays)
        raise ValueError(f"{error}; choose with --column") from error


def joined(cells: list[Array], input_count: int) -> list[Array]:
    """Several columns for one input are laid end to end."""
    return [np.concatenate([cell.ravel() for cell in cells])] if len(cells) > input_count else cells


def _cell(scalar: Any) -> Array:
    """A cell that is null, ragged or holds nulls becomes an array of objects, which no numeric input takes."""
    if scalar.is_valid and hasattr(scalar, "to_numpy"):  # A tensor.
        return np.asarray(scalar.to_numpy())
    values = getattr(scalar, "values", None)
    if values is not None and not values.type.num_fields and not values.null_count:
        return np.asarray(values.to_numpy(zero_copy_only=False))
    try:
        return np.array(scalar.as_py())
    except ValueError:
        return np.array(None)
