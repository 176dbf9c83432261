"""Refuses delegates in the way that makes programs fall back to the CPU."""

from collections.abc import Mapping
from typing import NoReturn


class DelegateError(ValueError, OSError):
    """LiteRT raises OSError for a missing library and ValueError for a missing device. Programs catch either."""


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> NoReturn:
    raise DelegateError(f"Failed to load delegate from {library}: litejit runs models on the CPU, without delegates.")


class Delegate:
    """Exists for programs that name the class."""

    def __init__(self, library: str, options: Mapping[str, object] | None = None) -> None:
        load_delegate(library, options)
