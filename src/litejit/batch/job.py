"""What a worker is told, and what it answers."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from litejit.media.labels import read_labels
from litejit.media.loaded_model import LoadedModel, ModelSource
from litejit.media.options import Options


@dataclass(frozen=True)
class Job:
    model: bytes = dataclasses.field(repr=False)
    options: Options
    columns: tuple[str, ...]
    """Of Parquet inputs."""
    folder: str
    """That relative paths start from."""

    def fingerprint(self) -> str:
        """Of all that decides the rows, besides the inputs."""
        labels = self.options.labels
        settings = dataclasses.replace(self.options, labels=None), labels and labels.names, self.columns
        return hashlib.sha256(hashlib.sha256(self.model).digest() + ascii(settings).encode()).hexdigest()


def make_job(model: ModelSource, columns: Sequence[str], options: Mapping[str, Any]) -> Job:
    """Read the model and the labels, so that workers need neither file."""
    labels = options.get("labels")
    settings = Options(**{**options, "labels": None if labels is None else read_labels(Path(labels))})
    return Job(
        LoadedModel(model).content, settings, (columns,) if isinstance(columns, str) else tuple(columns), os.getcwd()
    )


class Part(NamedTuple):
    """The unit of work and of resuming: a file, or some rows of a table."""

    path: bytes
    first_row: int
    row_count: int
    """Zero for a whole file."""
    size: int
    modified: int


class Scored(NamedTuple):
    part: Part
    lines: list[str]
    """A JSON object for each row."""
    error_count: int
