"""Lets the interpreters of one model use the same file bytes and programs. Each is freed with its last user."""

import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from litejit.evaluate.arrays import guard_mode
from litejit.format import Model
from litejit.native import cache
from litejit.runtime.program import Program

COMPILER_LOCK = threading.RLock()
"""Held while a stage is built. Threads that need the same program compile it once, and a fork waits for them."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILER_LOCK.acquire, after_in_parent=COMPILER_LOCK.release, after_in_child=COMPILER_LOCK.release
    )


@dataclass
class SharedModel:
    model: Model


_models: weakref.WeakValueDictionary[str, SharedModel] = weakref.WeakValueDictionary()
_programs: weakref.WeakValueDictionary[object, Program] = weakref.WeakValueDictionary()


def shared_model(digest: str, model: Model) -> SharedModel:
    return _models.setdefault(digest, SharedModel(model))


def shared_program(key: str, make: Callable[[str], Program | None]) -> Program | None:
    """The program of this key that is in use, or else `make(key)`."""
    place = cache.folder(), guard_mode(), key
    program = _programs.get(place) or make(key)
    return program and _programs.setdefault(place, program)
