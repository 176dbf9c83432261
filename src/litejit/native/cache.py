"""Keeps compiled code between processes. An entry is a JSON header and blobs, and can always be rebuilt."""

import contextlib
import functools
import hashlib
import json
import mmap
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs

_ALIGNMENT = 64
_PREFIX = 12
"""The file begins with a 4-byte checksum of the rest and the header's 8-byte length."""

Buffer = bytes | memoryview


def folder() -> Path:
    return Path(os.environ.get("LITEJIT_CACHE_DIR") or platformdirs.user_cache_path("litejit", appauthor=False))


@functools.cache
def _source_digest() -> bytes:
    import llvmlite

    digest = hashlib.sha256(llvmlite.__version__.encode())
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def key_of(*facts: object) -> str:
    """A name for what litejit, as it is now, makes of the facts. Their `repr` must say all about them."""
    return hashlib.sha256(_source_digest() + repr(facts).encode()).hexdigest()


def load(key: str) -> tuple[Any, list[memoryview]] | None:
    """None if the entry is missing, damaged, or could have been written by another user."""
    try:
        with (folder() / key).open("rb") as file:
            status = os.fstat(file.fileno())
            if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
                return None
            memory = mmap.mmap(-1, status.st_size)
            file.readinto(memory)
    except (OSError, ValueError):
        return None
    content = memoryview(memory)
    if len(content) < _PREFIX or zlib.crc32(content[4:]).to_bytes(4) != content[:4]:
        return None
    end = _PREFIX + int.from_bytes(content[4:_PREFIX])
    header, sizes = json.loads(bytes(content[_PREFIX:end]))
    blobs = []
    for size in sizes:
        start = end + -end % _ALIGNMENT
        blobs.append(content[start : (end := start + size)])
    return header, blobs


def save(key: str, header: Any, blobs: Sequence[Buffer]) -> None:
    """Writes the entry whole or not at all. A cache that cannot be written only costs time."""
    import tempfile

    text = json.dumps([header, [len(blob) for blob in blobs]]).encode()
    parts: list[Buffer] = [len(text).to_bytes(_PREFIX - 4), text]
    for blob in blobs:
        parts += [bytes(-(4 + sum(map(len, parts))) % _ALIGNMENT), blob]
    checksum = functools.reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
    with contextlib.suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=folder(), suffix=".partial")
        try:
            with open(descriptor, "wb") as file:
                file.writelines([checksum.to_bytes(4), *parts])
            os.replace(partial, folder() / key)
        finally:
            Path(partial).unlink(missing_ok=True)
