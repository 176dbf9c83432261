"""All that the commands print. Names from models and label files must not be able to control the terminal."""

import json
import sys
import unicodedata
from collections.abc import Sequence

import typer

_CONTROL_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def plain(text: str) -> str:
    """Spell out control characters as Python escapes, so that the text shows as it is, on one line."""
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in text)


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in _CONTROL_CATEGORIES
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )


def print_line(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(plain(text).encode(encoding, "backslashreplace").decode(encoding))


def print_json(report: object) -> None:
    """All but printable ASCII is escaped."""
    typer.echo(json.dumps(report))


def print_error(message: str) -> None:
    typer.echo(plain(f"litejit: {' '.join(message.splitlines())}"), err=True)


def print_table(rows: Sequence[Sequence[str]], alignments: str, indent: str = "") -> None:
    """Print rows in columns; `alignments` has a "<" or ">" for each column."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{cell:{align}{width}}" for cell, align, width in zip(row, alignments, widths, strict=True))
        print_line(indent + "  ".join(padded).rstrip())


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"


def format_size(count: int) -> str:
    if count >= 1e6:
        return f"{count / 1e6:.1f} MB"
    return f"{count / 1e3:.1f} kB" if count >= 1e3 else f"{count} B"
