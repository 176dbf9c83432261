"""Worker threads. They spin in native code while a model runs, and sleep in Python between runs."""

import os
import threading
import weakref
from collections.abc import Callable

import numpy as np

from litejit.codegen.protocol import Slot
from litejit.evaluate import padded_zeros
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    def __init__(self, slot: Array, serve: Callable[[int], None], sleepers: list["_Worker"]) -> None:
        self.slot, self.serve, self.sleepers = slot, serve, sleepers
        self.alarm, self.stopped = threading.Semaphore(0), False
        self.thread: threading.Thread | None = None

    def wake(self) -> None:
        if self.thread is None:
            self.thread = threading.Thread(target=self._live, name="litejit worker", daemon=True)
            self.thread.start()
        self.alarm.release()

    def _live(self) -> None:
        while self.alarm.acquire() and not self.stopped:
            self.serve(self.slot.ctypes.data)
            self.sleepers.append(self)


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.stopped = True
        worker.alarm.release()


class Pool:
    """The caller does whatever the workers do not take, so a run never waits for one to wake."""

    def __init__(self, threads: int, serve: Callable[[int], None]) -> None:
        self.threads, self._serve = min(threads, usable_cores()), serve
        self._slots = padded_zeros(Type((self.threads, Slot.WORDS), np.dtype(np.int64)))
        self.address: int = self._slots.ctypes.data
        self.sleepers: list[_Worker] = []
        self.start_anew()
        _POOLS.add(self)

    def start_anew(self) -> None:
        self._slots[...] = 0
        self._slots[:, Slot.NUMBER] = range(self.threads)
        self.sleepers[:] = [_Worker(slot, self._serve, self.sleepers) for slot in self._slots[1:]]
        weakref.finalize(self, _stop, list(self.sleepers))

    def wake(self) -> None:
        while self.sleepers:
            self.sleepers.pop().wake()


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()


def _after_fork() -> None:
    for pool in _POOLS:
        pool.start_anew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
