"""Keeps the rows of an unfinished run in an SQLite file beside the output.

A part's rows are committed together, so a run that is killed at any moment loses only work, and repeats no row. The
list of inputs is a temporary table, so it is sorted and searched on disk, not in memory.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from litejit.batch.job import Part, Scored

VERSION = 1
"""Of the tables below and of the rows in them. It is SQLite's `user_version`."""

_TABLES = f"""
    BEGIN;
    CREATE TABLE run (fingerprint TEXT, output_stamp TEXT);
    CREATE TABLE done (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB, first_row, row_count, size, modified, lines, errors,
        UNIQUE (path, first_row)
    );
    CREATE TABLE lines (part INTEGER, number INTEGER, line TEXT);
    CREATE INDEX lines_in_order ON lines (part, number);
    PRAGMA user_version = {VERSION};
"""
_PAGE = 1024
_SAME_PART = "USING (path, first_row)"


class Journal:
    """Only one run can have a journal open."""

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f"{output.name}.resume")
        self.path.touch()
        self._output, self._db = output, sqlite3.connect(self.path, timeout=0)

    def begin(self, fingerprint: str, overwrite: bool) -> None:
        """Take the journal for this run. With `overwrite`, what another run left is dropped."""
        db = self._db
        try:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise RuntimeError(f"another run is writing {self._output}") from error
            raise ValueError(f"{self.path}: {error}; delete it to start again") from error
        version, tables = self._one("PRAGMA user_version"), self._one("SELECT count(*) FROM sqlite_master")
        earlier = db.execute("SELECT * FROM run").fetchone() if version == VERSION else (None, None)
        if not overwrite:
            if self._output.exists() and earlier[1] != _stamp(self._output):
                if not tables:
                    self.remove()
                raise FileExistsError(f"{self._output} exists; give --overwrite to replace it")
            if tables and version != VERSION:
                raise FileExistsError(
                    f"{self.path} is from another version of litejit; give --overwrite to start again"
                )
            if tables and earlier[0] != fingerprint and self.has_rows():
                raise self._another_run("another model or other options")
        if earlier[0] != fingerprint:
            drops = "".join(f"DROP TABLE IF EXISTS {table};" for table in ("run", "done", "lines"))
            db.executescript(_TABLES.replace("BEGIN;", f"BEGIN;{drops}"))
            db.execute("INSERT INTO run VALUES (?, NULL)", (fingerprint,))
            db.commit()
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = FILE")
        db.execute(
            "CREATE TEMP TABLE wanted (path BLOB, first_row, row_count, size, modified, PRIMARY KEY (path, first_row))"
            " WITHOUT ROWID"
        )

    def want(self, parts: Iterable[Part], overwrite: bool) -> None:
        """List the inputs. Those that failed or have changed since they were scored will be scored again."""
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?, ?)", parts)
            unlisted = db.execute("SELECT DISTINCT path FROM done WHERE path NOT IN (SELECT path FROM wanted)")
            if not overwrite and any(os.path.exists(path) for (path,) in unlisted):
                raise self._another_run("other inputs")
            unlisted.close()
            db.execute(
                "DELETE FROM done WHERE errors OR id NOT IN"
                " (SELECT id FROM done JOIN wanted USING (path, first_row, row_count, size, modified))"
            )
            db.execute("DELETE FROM lines WHERE part NOT IN (SELECT id FROM done)")

    def count(self, table: str) -> int:
        """Return how many files and table rows are "wanted" or "done"."""
        return self._one(f"SELECT sum(max(row_count, 1)) FROM {table}")

    def has_rows(self) -> bool:
        return self._one("SELECT count(*) FROM (SELECT 1 FROM done LIMIT 1)") > 0

    def pending(self) -> Iterator[Part]:
        last: tuple[bytes, int] = (b"", -1)
        query = f"""SELECT wanted.* FROM wanted LEFT JOIN done {_SAME_PART}
            WHERE (wanted.path, wanted.first_row) > (?, ?) AND id IS NULL ORDER BY 1, 2 LIMIT {_PAGE}"""
        while page := self._db.execute(query, last).fetchall():
            yield from map(Part._make, page)
            last = page[-1][:2]

    def record(self, results: Iterable[Scored]) -> int:
        """Return how many files and table rows are newly done. A part that was already done is ignored."""
        count = 0
        with self._db as db:
            for part, lines, errors in results:
                added = db.execute(
                    "INSERT OR IGNORE INTO done VALUES (NULL,?,?,?,?,?,?,?)", (*part, len(lines), errors)
                )
                if added.rowcount:
                    db.executemany(
                        "INSERT INTO lines VALUES (?, ?, ?)", ((added.lastrowid, *x) for x in enumerate(lines))
                    )
                    count += part.row_count or 1
        return count

    def totals(self) -> tuple[int, int]:
        """Return the number of rows, and of those with an error."""
        return self._one("SELECT sum(lines) FROM done"), self._one("SELECT sum(errors) FROM done")

    def lines(self, of_failed_parts: bool = False) -> Iterator[str]:
        """Yield the rows in the order of their paths and their places there."""
        query = "SELECT line FROM done CROSS JOIN lines ON part = id WHERE errors >= ? ORDER BY path, first_row, number"
        return (line for (line,) in self._db.execute(query, (int(of_failed_parts),)))

    def publish(self, finished: Path) -> None:
        """Make the file the output. If the run is killed right after that, the stamp shows whose output it is."""
        with self._db as db:
            db.execute("UPDATE run SET output_stamp = ?", (_stamp(finished),))
        finished.replace(self._output)
        self.remove()

    def close(self) -> None:
        self._db.close()

    def remove(self) -> None:
        self.close()
        self.path.unlink()

    def _one(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0] or 0)

    def _another_run(self, difference: str) -> FileExistsError:
        return FileExistsError(f"{self.path} holds an unfinished run with {difference}; give --overwrite to drop it")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
