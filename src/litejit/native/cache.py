"""Keeps compiled code between processes. An entry is a JSON header and blobs, and can always be rebuilt."""

import contextlib
import functools
import hashlib
import json
import mmap
import os
import re
import stat
import sys
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs

DEFAULT_MEGABYTES = 2000
MAX_ENTRIES = 2000
"""Keeps the listing that follows each write quick."""
STALE_SECONDS = 600
"""A partial file this old has lost its writer."""

_SUFFIX, _PARTIAL_SUFFIX = ".litejit", ".litejit-partial"
_OWN_NAME = r"[0-9a-f]{64}(\.litejit|\.\w+\.litejit-partial)"
_ALIGNMENT = 64
_PREFIX = 12
"""The file begins with a 4-byte checksum of the rest and the header's 8-byte length."""
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_NO_PART_IN_COMPILING = {"__pycache__", "batch", "cli", "compat", "export", "media"}

Buffer = bytes | memoryview


class File(NamedTuple):
    """An entry, or the partial file of one."""

    used: float
    size: int
    path: str

    @property
    def is_partial(self) -> bool:
        return self.path.endswith(_PARTIAL_SUFFIX)


def folder() -> Path:
    return Path(os.environ.get("LITEJIT_CACHE_DIR") or platformdirs.user_cache_path("litejit", appauthor=False))


def size_limit() -> int:
    """In bytes."""
    text = os.environ.get("LITEJIT_CACHE_MEGABYTES", "").strip() or str(DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"LITEJIT_CACHE_MEGABYTES must be a whole number, not {text!r}.")
    return int(text) * 10**6


def is_private(status: os.stat_result) -> bool:
    """Whether only this user can write to a file or folder. Windows leaves that to the profile's access rules."""
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _source_digest() -> bytes | None:
    """None in a bundle without source files. Sizes and times would not do: image builds give all files one time."""
    digests = []
    for parent, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - _NO_PART_IN_COMPILING)
        for path in sorted(os.path.join(parent, name) for name in names if name.endswith(".py")):
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
                digests.append(hashlib.sha256(file.read()).digest())
    return hashlib.sha256(b"".join(digests)).digest() if digests else None


_IMPORTED_SOURCE = _source_digest()


def key_of(*facts: object) -> str:
    """A name for what litejit, as it is now, makes of the facts. Their `repr` must say all about them."""
    import llvmlite.binding

    tools = sys.version_info[:2], np.__version__, llvmlite.__version__, llvmlite.binding.llvm_version_info
    return hashlib.sha256(repr((_IMPORTED_SOURCE, tools, facts)).encode()).hexdigest()


def load(key: str) -> tuple[Any, list[memoryview]] | None:
    """None if the entry is missing, damaged, made for another key, or could have been written by another user."""
    try:
        path = folder() / (key + _SUFFIX)
        if not (is_private(path.parent.stat()) and stat.S_ISREG(path.lstat().st_mode)):
            return None
        with path.open("rb") as file:
            if not is_private(status := os.fstat(file.fileno())):
                return None
            memory = mmap.mmap(-1, status.st_size)
            file.readinto(memory)
        content = memoryview(memory)
        if zlib.crc32(content[4:]).to_bytes(4) != content[:4]:
            return None
        end = _PREFIX + int.from_bytes(content[4:_PREFIX])
        own_key, header, sizes = json.loads(bytes(content[_PREFIX:end]))
    except (OSError, ValueError, RuntimeError):  # The last is for a user without a home.
        return None
    if own_key != key:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    blobs = []
    for size in sizes:
        start = end + -end % _ALIGNMENT
        blobs.append(content[start : (end := start + size)])
    return header, blobs


def save(key: str, header: Any, blobs: Sequence[Buffer]) -> None:
    """Writes the entry whole or not at all. A cache that cannot be written only costs time."""
    text = json.dumps([key, header, [len(blob) for blob in blobs]]).encode()
    parts: list[Buffer] = [len(text).to_bytes(_PREFIX - 4), text]
    for blob in blobs:
        parts += [bytes(-(4 + sum(map(len, parts))) % _ALIGNMENT), blob]
    checksum = functools.reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
    parts.insert(0, checksum.to_bytes(4))
    limit = size_limit()
    # After an upgrade under a running process, its lazily imported modules are not the ones in the key.
    if sum(map(len, parts)) > limit or _IMPORTED_SOURCE is None or _source_digest() != _IMPORTED_SOURCE:
        return
    with contextlib.suppress(OSError, RuntimeError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        if is_private(folder().stat()):
            try:
                _write(key, parts)
            finally:
                _evict(limit)


def _write(key: str, parts: Sequence[Buffer]) -> None:
    import tempfile

    descriptor, partial = tempfile.mkstemp(_PARTIAL_SUFFIX, f"{key}.", folder())
    try:
        with open(descriptor, "wb") as file:
            file.writelines(parts)
        os.replace(partial, folder() / (key + _SUFFIX))
    finally:
        Path(partial).unlink(missing_ok=True)


def files() -> list[File]:
    """litejit's own files, the last used first. Nothing else in the folder is ever listed or deleted."""
    found, own_name = [], re.compile(_OWN_NAME)
    with contextlib.suppress(FileNotFoundError), os.scandir(folder()) as listing:
        for item in listing:
            if own_name.fullmatch(item.name) and item.is_file(follow_symlinks=False):
                with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
                    found.append(File(item.stat().st_mtime, item.stat().st_size, item.path))
    return sorted(found, reverse=True)


def _evict(limit: int) -> None:
    total, stale = 0, time.time() - STALE_SECONDS
    for position, file in enumerate(files()):
        is_abandoned = file.is_partial and file.used < stale
        total += 0 if is_abandoned else file.size
        if is_abandoned or total > limit or position >= MAX_ENTRIES:
            Path(file.path).unlink(missing_ok=True)


def clear() -> list[File]:
    """Deletes litejit's own files, and returns them. A process that has loaded one is not affected."""
    deleted = files()
    for file in deleted:
        Path(file.path).unlink(missing_ok=True)
    return deleted
