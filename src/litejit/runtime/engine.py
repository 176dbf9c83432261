"""What the subgraphs of one interpreter share."""

import functools
import hashlib
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any

from litejit.evaluate import State
from litejit.format import Model, read_model
from litejit.native import chosen_cpu
from litejit.runtime.sharing import shared_model

if TYPE_CHECKING:
    from litejit.native.pool import Pool


class Engine:
    def __init__(self, model: Model, threads: int) -> None:
        self.digest = hashlib.sha256(model.content).hexdigest()
        self._shared = shared_model(self.digest, model)
        self.model, self.threads = self._shared.model, threads
        self.cpu = chosen_cpu()
        self.state = State()
        self.lock = threading.RLock()
        """Held by whoever uses the state, the pool or a runner. A fork replaces it, so look it up for each use."""
        _ENGINES.add(self)

    def __getstate__(self) -> tuple[Any, ...]:
        with self.lock:
            return self.model.content, self.threads, self.state.copy()

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        content, threads, state = saved
        Engine.__init__(self, read_model(content), threads)
        self.state = state

    @functools.cached_property
    def pool(self) -> "Pool":
        from litejit.native.driver import driver_for
        from litejit.native.pool import Pool

        return Pool(self.threads, driver_for(self.cpu).serve)


_ENGINES: weakref.WeakSet[Engine] = weakref.WeakSet()


def _after_fork() -> None:
    for engine in _ENGINES:
        engine.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
