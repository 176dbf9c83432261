"""The scoring step alone, for a Ray Data pipeline of the user's own."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litejit.batch.extras import import_extra
from litejit.batch.job import make_job
from litejit.batch.scorer import Row, Scorer
from litejit.batch.tables import choose_columns, joined
from litejit.batch.writers import arrow_schema
from litejit.media.loaded_model import ModelSource
from litejit.media.tensors import Array

if TYPE_CHECKING:
    import pyarrow as pa


class Predictor:
    """A class for `Dataset.map_batches`. The keywords are those of `score` that decide the rows.

    It reads the column "image" (pixels) or else "path" (files) if there is one and `columns` is not given, and
    otherwise columns of arrays. It returns the rows as an Arrow table, with the batch's columns of single values.
    """

    def __init__(self, model: ModelSource, *, columns: Sequence[str] = (), **options: Any) -> None:
        job = make_job(model, columns, options)
        self._scorer, self._columns = Scorer(job), job.columns

    def __call__(self, batch: Mapping[str, Array]) -> "pa.Table":
        arrow, scorer = import_extra("pyarrow", "parquet"), self._scorer
        arrays = [name for name, column in batch.items() if len(column) and np.ndim(column[0])]
        count = len(next(iter(batch.values())))
        results = [(index, row) for index in range(count) for row in self._score(batch, arrays, index)]
        has_windows = "path" in batch and not arrays and not scorer.refusal("sound")
        schema = arrow_schema(["start", "end"] if has_windows else [], scorer.outputs)
        table, sources = arrow.Table.from_pylist([row for _, row in results], schema), [index for index, _ in results]
        for position, name in enumerate(name for name in batch if name not in (*arrays, *schema.names)):
            table = table.add_column(position, name, arrow.array(np.asarray(batch[name])[sources]))
        return table

    def _score(self, batch: Mapping[str, Array], arrays: list[str], index: int) -> Iterator[Row]:
        scorer = self._scorer
        if not self._columns and "image" in batch and not scorer.refusal("picture"):
            return scorer.score_arrays(lambda: [scorer.inputs.picture_input().from_pixels(batch["image"][index])], {})
        if not self._columns and "path" in batch and not arrays:
            return scorer.score_file(os.fspath(batch["path"][index]))
        names = choose_columns(list(batch), arrays, self._columns, scorer.model)
        cells = joined([np.asarray(batch[name][index]) for name in names], len(scorer.model.inputs))
        return scorer.score_arrays(functools.partial(scorer.inputs.fit, cells), {})
