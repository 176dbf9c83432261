"""Scores chunks of parts on a Ray cluster. Ray Data schedules them, and repeats those that a dead worker had."""

import contextlib
import itertools
import logging
import os
import pickle
import site
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from litejit.batch.extras import import_extra
from litejit.batch.job import Job, Part, Scored
from litejit.batch.scorer import Scorer
from litejit.native import cache

_CHUNKS_PER_DATASET = 2048
"""Ray holds a data set's items in memory, so a long job is several data sets, one after another."""


@contextlib.contextmanager
def connected(address: str) -> Iterator[int]:
    """Yield the cluster's number of CPUs. A connection that the caller has already made is used, and left open."""
    ray = import_extra("ray", "ray")
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            settings: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
            if address == "local":
                stack.enter_context(loopback_only())
                settings |= {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            stack.callback(ray.shutdown)
            ray.init(address, **settings)
        yield max(int(ray.cluster_resources().get("CPU", 0)), 1)


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Make the Ray nodes that start inside this block talk to nothing outside the machine."""
    from ray._private import ray_constants

    with tempfile.TemporaryDirectory(prefix="litejit-ray-") as home:
        # Even with usage reports off, Ray asks the clouds' metadata servers where it is, unless its home has this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "LITEJIT_CACHE_DIR": str(cache.folder()),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Or Ray reports that reports are off.
            # Despite its name, this works on Linux. Without it, Ray swaps 127.0.0.1 for the address that faces outward.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        saved, was_enabled = {name: os.environ.get(name) for name in environment}, ray_constants.ENABLE_RAY_CLUSTER
        os.environ.update(environment)
        ray_constants.ENABLE_RAY_CLUSTER = False  # This process has already read the variable.
        try:
            yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = was_enabled
            for name, value in saved.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value


def score_on_ray(job: Job, chunks: Iterator[list[Part]], workers: int) -> Generator[list[Scored], None, None]:
    ray, data = import_extra("ray", "ray"), import_extra("ray.data", "ray")
    while items := [{"chunk": pickle.dumps(chunk)} for chunk in itertools.islice(chunks, _CHUNKS_PER_DATASET)]:
        most = min(workers, len(items))
        dataset = data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Actor,
            fn_constructor_args=(job,),
            batch_size=1,
            num_cpus=1,
            compute=data.ActorPoolStrategy(min_size=1, initial_size=most, max_size=most),
        )
        dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
        try:
            with _quiet(logging.getLogger("ray.data")):
                for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                    yield from map(pickle.loads, batch["scored"])
        except ray.exceptions.RayError as error:
            raise RuntimeError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error


@contextlib.contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    """Ray Data logs each plan and step to the console. Its log files still get them."""
    with contextlib.ExitStack() as stack:
        for handler in logger.handlers:
            if type(handler).__name__ != "SessionFileHandler":
                stack.callback(handler.setLevel, handler.level)
                handler.setLevel(logging.CRITICAL)
        yield


class _Actor:
    """Compiles the model where it runs, so for that node's CPU."""

    def __init__(self, job: Job) -> None:
        self._scorer = Scorer(job)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        results = [pickle.dumps(self._scorer.score_parts(pickle.loads(chunk))) for chunk in batch["chunk"]]
        return {"scored": np.array(results, object)}
