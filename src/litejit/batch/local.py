"""Scores chunks of parts in worker processes on this machine."""

import functools
import gc
import itertools
import os
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from litejit.batch.job import Job, Part, Scored
from litejit.batch.scorer import Scorer

_CHUNKS_IN_FLIGHT_PER_WORKER = 3
_job: Job


def score_locally(job: Job, chunks: Iterator[list[Part]], workers: int) -> Generator[list[Scored], None, None]:
    # Unlike multiprocessing, loky neither forks nor runs the caller's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=_start, initargs=(job, os.getpid()), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    running: set[Future[list[Scored]]] = set()
    try:
        while True:
            room = workers * _CHUNKS_IN_FLIGHT_PER_WORKER - len(running)
            running |= {pool.submit(_score, chunk) for chunk in itertools.islice(chunks, room)}
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    except BrokenExecutor as error:
        raise RuntimeError("a worker process died, perhaps for lack of memory; run again to resume") from error
    finally:
        pool.shutdown(kill_workers=bool(running))


def _start(job: Job, parent: int) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _job = job


def _end_with(parent: int) -> None:
    """Keep a killed run from leaving its workers behind."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


@functools.cache
def _scorer() -> Scorer:
    """Made during the first chunk, so that a failure reaches the parent."""
    scorer = Scorer(_job)
    gc.freeze()  # loky collects garbage every second, and need not look at all this.
    return scorer


def _score(chunk: list[Part]) -> list[Scored]:
    return _scorer().score_parts(chunk)
