"""Finds the inputs that files, folders and globs name, without holding them all."""

import glob
import os
from collections.abc import Iterable, Iterator

from litejit.batch.job import Part
from litejit.batch.scorer import Scorer
from litejit.media.inputs import kind_of

ROWS_PER_PART = 256


class Listing:
    """Folders and globs give the files that the model can take. A file that is named is always taken."""

    def __init__(self, inputs: Iterable[str], scorer: Scorer, own_files: Iterable[os.PathLike[str]]) -> None:
        self._inputs, self._scorer = inputs, scorer
        self._own_files = {os.path.realpath(path) for path in own_files}
        self._own_names = set(map(os.path.basename, self._own_files))
        self._refusals: dict[str, str | None] = {}
        self.kinds: set[str] = set()
        self.skipped = 0

    def __iter__(self) -> Iterator[Part]:
        for given in self._inputs:
            is_empty = True
            for path in self._files(given):
                if os.path.basename(path) not in self._own_names or os.path.realpath(path) not in self._own_files:
                    is_empty = False
                    yield from self._parts(path)
            if is_empty:
                raise ValueError(f"{given}: {self._first_refusal() or 'no pictures, sounds or arrays found'}")
        if all(map(self._refusal, self.kinds)):
            raise ValueError(self._first_refusal() or "no inputs were given")

    def _files(self, given: str) -> Iterator[str]:
        is_glob = not os.path.lexists(given) and glob.escape(given) != given
        for path in glob.iglob(given, recursive=True) if is_glob else [given]:
            if os.path.isdir(path):
                # "**" matches the files below a folder too.
                yield from () if is_glob and given.endswith("**") else self._walk(path, ())
            elif not is_glob:
                os.lstat(path)
                yield path
            elif self._takes(path):
                yield path

    def _walk(self, folder: str, above: tuple[str, ...]) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in above:
            return  # A link to a folder that holds it.
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir():
                    yield from self._walk(entry.path, (*above, real))
                elif self._takes(entry.path):
                    yield entry.path

    def _takes(self, path: str) -> bool:
        kind = kind_of(path)
        is_taken = kind is not None and not self._refusal(kind)
        self.skipped += not is_taken
        return is_taken

    def _refusal(self, kind: str) -> str | None:
        if kind not in self._refusals:
            self._refusals[kind] = self._scorer.refusal(kind)
        return self._refusals[kind]

    def _first_refusal(self) -> str | None:
        return next(filter(None, self._refusals.values()), None)

    def _parts(self, path: str) -> Iterator[Part]:
        kind, name = kind_of(path) or "picture", os.fsencode(os.path.normpath(path) if ".." not in path else path)
        self.kinds.add(kind)
        size = modified = row_count = 0
        try:
            status = os.stat(path)
            size, modified = status.st_size, status.st_mtime_ns
            row_count = self._scorer.count_rows(path) if kind in ("npy", "parquet") else 0
        except (OSError, ValueError):
            pass  # Scoring it will meet the same error, and give it a row.
        for first in range(0, row_count or 1, ROWS_PER_PART):
            yield Part(name, first, min(ROWS_PER_PART, row_count - first), size, modified)
