"""Runs a whole job: lists the inputs, scores those that are not done, and writes the output."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from litejit.batch.job import Job, Part, make_job
from litejit.batch.journal import Journal
from litejit.batch.listing import Listing
from litejit.batch.local import score_locally
from litejit.batch.scorer import Scorer
from litejit.batch.writers import writer_for
from litejit.media.loaded_model import ModelSource

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]

_LOCAL_CHUNK, _RAY_CHUNK = 64, 256
"""The most files or table rows that a worker takes at once."""
_BYTES_PER_FILE = 1 << 17
"""A larger file counts as several."""
_PLACES = {"row": {"npy", "parquet"}, "start": {"sound"}, "end": {"sound"}}


@dataclass(frozen=True)
class Summary:
    inputs: int
    """Files, and rows of tables."""
    resumed: int
    """Inputs that an earlier run had done."""
    skipped: int
    """Files in folders and globs that the model cannot take."""
    rows: int
    errors: int
    first_error: str | None


def score(
    model: ModelSource,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    columns: Sequence[str] = (),
    progress: Progress = lambda done, total: None,
    **options: Any,
) -> Summary:
    """Write a row for each input, as `litejit batch` does. The keywords are its flags."""
    output, job = Path(output), make_job(model, columns, options)
    given = [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if workers is not None and workers < 1:
        raise ValueError(f"--workers must be at least 1, not {workers}")
    if output.exists() and any(os.path.exists(path) and output.samefile(path) for path in given):
        raise ValueError(f"{output} is both an input and the output")
    if not output.parent.is_dir():
        raise FileNotFoundError(f"cannot write {output}: there is no folder {output.parent}")
    write, scorer = writer_for(output), Scorer(job)
    draft = output.with_name(f"{output.name}.resume-draft")
    try:
        with contextlib.closing(Journal(output)) as journal:
            journal.begin(job.fingerprint(), overwrite)
            listing = Listing(given, scorer, [output, journal.path, draft])
            try:
                journal.want(listing, overwrite)
                scorer.inputs.require_use_of_options(listing.kinds)
                resumed = journal.count("done")
                _score_pending(journal, scorer, job, workers, ray, progress)
            except BaseException:
                if not journal.has_rows():
                    journal.remove()
                raise
            summary = Summary(journal.count("done"), resumed, listing.skipped, *journal.totals(), _first_error(journal))
            places = ["path", *(place for place, kinds in _PLACES.items() if kinds & listing.kinds)]
            write(draft, journal.lines(), places, scorer.outputs)
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            journal.publish(draft)
    except sqlite3.DatabaseError as error:
        raise OSError(f"{output}.resume: {error}") from error
    return summary


def _score_pending(
    journal: Journal, scorer: Scorer, job: Job, workers: int | None, ray: str | None, progress: Progress
) -> None:
    done, total = journal.count("done"), journal.count("wanted")
    progress(done, total)
    with contextlib.ExitStack() as stack:
        if ray:
            from litejit.batch.cluster import connected, score_on_ray

            cpus = stack.enter_context(connected(ray))
        else:
            from loky import cpu_count

            cpus = cpu_count()
        workers = min(workers or cpus, max(total - done, 1))
        # Several chunks for each worker, so that all finish at about the same time.
        chunks = _chunks(journal.pending(), min(_RAY_CHUNK if ray else _LOCAL_CHUNK, (total - done) // (4 * workers)))
        if ray or workers > 1:
            results = (score_on_ray if ray else score_locally)(job, chunks, workers)
        else:
            results = (scorer.score_parts(chunk) for chunk in chunks)
        for scored in stack.enter_context(contextlib.closing(results)):
            done += journal.record(scored)
            progress(done, total)
    if done != total:
        raise RuntimeError(f"the workers returned only {done} of {total} inputs; run again to resume")


def _chunks(parts: Iterable[Part], size: int) -> Iterator[list[Part]]:
    chunk, weight = [], 0
    for part in parts:
        chunk.append(part)
        weight += part.row_count or 1 + part.size // _BYTES_PER_FILE
        if weight >= size:
            yield chunk
            chunk, weight = [], 0
    if chunk:
        yield chunk


def _first_error(journal: Journal) -> str | None:
    rows = map(json.loads, journal.lines(of_failed_parts=True))
    return next((f"{row['path']}: {row['error']}" for row in rows if row["error"]), None)
