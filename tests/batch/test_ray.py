"""A real cluster of two nodes, on 127.0.0.1 only."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from litejit.batch import cluster, score
from litejit.cli import main

ray = pytest.importorskip("ray")
PAGE = (Path(__file__).resolve().parents[2] / "docs/batch.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def _usual_priority(monkeypatch):
    """Or tests that run beside these starve Ray's workers."""
    monkeypatch.setenv("RAY_worker_niceness", "0")


@pytest.fixture
def two_nodes():
    from ray.cluster_utils import Cluster

    with cluster.loopback_only():
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
            ray.init(nodes.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def test_the_pages_pipeline_runs_and_rows_survive_a_nodes_death(two_nodes, photos, monkeypatch):
    Path("photos").mkdir()
    shutil.copy("picture.png", "photos")
    exec(re.search(r"```py\n(.*?)```", PAGE, re.DOTALL)[1], names := {})
    assert list(names["labels"].values()) == ["Ankle boot"]
    shutil.rmtree("photos")

    photos(400)
    Path("photos/bad.npy").touch()
    monkeypatch.setattr("litejit.batch.scoring._RAY_CHUNK", 4)
    [worker], killed_at = two_nodes.worker_nodes, []

    def kill_once_it_has_an_actor(done, total):
        actors = ray._private.state.actors(actor_state_name="ALIVE").values()
        nodes = {actor["Address"]["NodeID"] for actor in actors if "_Actor" in actor["ActorClassName"]}
        if done and not killed_at and worker.node_id in nodes:
            two_nodes.remove_node(worker, allow_graceful=False)
            killed_at.append(done)

    score("model.tflite", "photos", "ray.jsonl", ray=two_nodes.address, progress=kill_once_it_has_an_actor)
    score("model.tflite", "photos", "local.jsonl", workers=1)
    assert killed_at and killed_at[0] < 400
    assert Path("ray.jsonl").read_bytes() == Path("local.jsonl").read_bytes()


def test_the_pages_command_starts_a_cluster_of_its_own(photos):
    photos(3)
    arguments = shlex.split(re.search(r"\$ litejit (.*--ray local.*)", PAGE)[1])
    home = Path.home()
    assert main(arguments) == 0
    assert not ray.is_initialized() and Path.home() == home
    score("model.tflite", "photos", "local.parquet", workers=1)
    assert Path("scores.parquet").read_bytes() == Path("local.parquet").read_bytes()
