"""Reads the names of a classifier's classes."""

import re
from dataclasses import dataclass
from pathlib import Path

_NUMBERED_LINE = re.compile(r"([0-9]+)[\s:]+(.+)")


@dataclass(frozen=True)
class Labels:
    path: Path
    # By class. A numbered file may leave classes out.
    names: dict[int, str]

    @property
    def class_count(self) -> int:
        return max(self.names) + 1


def read_labels(path: Path) -> Labels:
    """Read one label a line, either in the order of the classes or all numbered from 0 ("0 cat" or "0: cat")."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    if not text.strip():
        raise ValueError(f"{path}: holds no labels")
    lines = [line.strip() for line in text.rstrip().split("\n")]
    matches = [_NUMBERED_LINE.fullmatch(line) for line in lines if line]
    numbered = {int(match[1]): match[2] for match in matches if match}
    if len(numbered) == len(matches) and 0 in numbered:
        return Labels(path, numbered)
    return Labels(path, dict(enumerate(lines)))
