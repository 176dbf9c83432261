"""Writes rows as JSON Lines, CSV or Parquet."""

import csv
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from litejit.batch.extras import import_extra
from litejit.media.findings import Classes, Detections, Segments
from litejit.media.outputs import OutputReader
from litejit.media.tensors import Tensor

if TYPE_CHECKING:
    import pyarrow as pa

Writer = Callable[[Path, Iterator[str], Sequence[str], OutputReader], None]
"""Takes the rows as JSON, the fields that say where each comes from, and the reader that made them."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_CHARACTERS_PER_ROW_GROUP = 1 << 21


def writer_for(path: Path) -> Writer:
    writers = {
        ".jsonl": _write_json_lines,
        ".ndjson": _write_json_lines,
        ".csv": _write_csv,
        ".parquet": _write_parquet,
    }
    if (suffix := path.suffix.lower()) not in writers:
        raise ValueError(f"{path}: the output must end in .jsonl, .csv or .parquet")
    if suffix == ".parquet":
        import_extra("pyarrow.parquet", "parquet")
    return writers[suffix]


def _write_json_lines(path: Path, lines: Iterator[str], places: Sequence[str], outputs: OutputReader) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)


def _write_csv(path: Path, lines: Iterator[str], places: Sequence[str], outputs: OutputReader) -> None:
    finder, fields = outputs.finder, ("class", "label", "score")
    ranks = range(finder.top if isinstance(finder, Classes) else 0)
    lists = [finder.key] if finder and not ranks else []
    header = [*places, *(f"{field}_{rank + 1}" for rank in ranks for field in fields), *lists]
    header += [f"outputs.{name}" for name in outputs.others.values()] + ["error"]
    # Without the byte order mark, Excel reads UTF-8 as another encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(header)
        for row in map(json.loads, lines):
            cells = [row.get(place) for place in places]
            cells += [found[field] for found in row.get("classes", ()) for field in fields]
            cells += [row.get(key) for key in lists]
            cells += [values[0] if len(values) == 1 else values for values in row.get("outputs", {}).values()]
            cells += [None] * (len(header) - len(cells) - 1) + [row["error"]]
            table.writerow(map(_cell, cells))


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value


def _write_parquet(path: Path, lines: Iterator[str], places: Sequence[str], outputs: OutputReader) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = arrow_schema(places, outputs)
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        rows, size = [], 0
        for line in itertools.chain(lines, [""]):
            if line:
                rows.append(json.loads(line))
                size += len(line)
            if rows and (not line or size > _CHARACTERS_PER_ROW_GROUP):
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows, size = [], 0


def arrow_schema(places: Sequence[str], outputs: OutputReader) -> "pa.Schema":
    import pyarrow as pa

    def values_type(tensor: Tensor) -> Any:
        if tensor.holds_strings:
            return pa.string()
        if tensor.dtype.kind in "iub" and not tensor.is_quantised:
            return pa.from_numpy_dtype(tensor.dtype)
        return pa.float64() if tensor.dtype in ("float64", "complex128") else pa.float32()

    real = pa.float64()
    types = {"path": pa.string(), "row": pa.int64(), "start": real, "end": real}
    fields = {place: types[place] for place in places}
    if finder := outputs.finder:
        found = {"class": pa.int64(), "label": pa.string(), "share" if isinstance(finder, Segments) else "score": real}
        fields[finder.key] = pa.list_(
            pa.struct(found | ({"box": pa.list_(real)} if isinstance(finder, Detections) else {}))
        )
    if outputs.others:
        lists = {name: pa.list_(values_type(outputs.tensors[n])) for n, name in outputs.others.items()}
        fields["outputs"] = pa.struct(lists)
    return pa.schema({**fields, "error": pa.string()})
