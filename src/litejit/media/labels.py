"""Reads the names of a model's classes."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

_NUMBERED_LINE = re.compile(r"([0-9]+)[\s:,;]+(.+)")
_NAME_TITLE = re.compile("name|label", re.IGNORECASE)
_BACKGROUND = ("???", "background", "__background__")


@dataclass(frozen=True)
class Labels:
    source: str
    # By class. A numbered file may leave classes out, and an empty line is an empty name.
    names: dict[int, str]

    @property
    def class_count(self) -> int:
        return max(self.names) + 1

    def for_classes(self, count: int) -> dict[int, str] | None:
        """Return the names of exactly that many classes, or None if the file is for another number."""
        lines = list(self.names.values())
        if self.class_count == count:
            return self.names
        if "" in lines and len(filled := [line for line in lines if line]) == count:
            return dict(enumerate(filled))
        if lines[count : count + 1] == [""] and all(lines[:count]):  # A note follows the labels.
            return dict(enumerate(lines[:count]))
        return None

    def for_detector(self, count: int) -> dict[int, str] | None:
        """A detector does not number the background, which its label file may list first."""
        names = self.for_classes(count + 1)
        if names and names.get(0, "").lower() in _BACKGROUND and self.class_count != count:
            return {index - 1: name for index, name in names.items() if index}
        return self.for_classes(count)


def read_labels(path: Path) -> Labels:
    return parse_labels(str(path), path.read_bytes())


def parse_labels(source: str, content: bytes) -> Labels:
    """Read one label a line, either in the order of the classes or all numbered from 0 ("0 cat" or "0: cat")."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{source}: not UTF-8 text; save it as UTF-8") from error
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.rstrip())]
    if not any(lines):
        raise ValueError(f"{source}: holds no labels")
    if source.lower().endswith(".csv"):
        return Labels(source, _read_table(source, lines))
    matches = [_NUMBERED_LINE.fullmatch(line) for line in lines if line]
    numbered = {int(match[1]): match[2] for match in matches if match}
    is_numbered = len(numbered) == len(matches) and 0 in numbered
    return Labels(source, numbered if is_numbered else dict(enumerate(lines)))


def _read_table(source: str, lines: list[str]) -> dict[int, str]:
    """A table has a column of names, and may have one of classes, other columns, and titles above the first class."""
    separator = max(",;\t", key=lines[-1].count)
    try:
        rows = [
            [cell.strip() for cell in row] for row in csv.reader((f"{line} " for line in lines), delimiter=separator)
        ]
    except csv.Error as error:
        raise ValueError(f"{source}: {error}") from error
    rows = [row for row in rows if any(row)] or [[""]]
    numbers = next((column for column, cell in enumerate(rows[-1]) if cell.isdecimal()), None)
    others = [column for column, cell in enumerate(rows[-1]) if cell and column != numbers]
    if numbers is None or not others:
        return {index: f"{separator} ".join(filter(None, row)) for index, row in enumerate(rows)}
    body = [row for row in rows if len(row) > max(numbers, *others) and row[numbers].isdecimal()]
    titles = rows[: rows.index(body[0])]
    if len(others) > 1:
        others = [
            n for n, title in enumerate(titles[-1] if titles else ()) if n in others and _NAME_TITLE.search(title)
        ]
    if len(others) != 1:
        raise ValueError(f"{source}: cannot tell which column has the names; title only that one 'name' or 'label'")
    names = {int(row[numbers]): row[others[0]] for row in body}
    if len(titles) + len(names) < len(rows) or 0 not in names:
        raise ValueError(f"{source}: each row must have its own class number, counted from 0, and a name")
    return names
