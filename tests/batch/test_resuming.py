import contextlib
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from litejit.batch import score
from litejit.batch.journal import Journal

KILLED_RUN = """
import os, signal
from litejit.batch import score

def progress(done, total):
    if done > total / 3:
        os.kill(os.getpid(), signal.SIGKILL)

score("model.tflite", "photos", "out.csv", workers=2, progress=progress)
"""


def run(output="out.csv", inputs="photos", **options):
    return score("model.tflite", inputs, output, workers=1, **options)


def interrupt():
    def progress(done, total):
        if done >= total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(progress=progress)


def assert_same_as_a_fresh_run():
    run("fresh.csv")
    assert Path("out.csv").read_bytes() == Path("fresh.csv").read_bytes()


def test_killed_run_resumes_and_leaves_no_worker(photos):
    photos(200)
    # The workers hold the output pipe too, so this returns only when they have ended.
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN], capture_output=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL and not Path("out.csv").exists()
    assert 200 / 3 < run().resumed < 200
    assert_same_as_a_fresh_run()


def test_resuming_follows_changes_to_the_inputs(photos):
    photos(16)
    interrupt()
    shutil.copy("picture.png", "photos/00000.png")
    Path("photos/00001.png").unlink()
    shutil.copy("picture.png", "photos/0.png")
    assert run().resumed == 6
    assert_same_as_a_fresh_run()


@pytest.mark.parametrize("change", [{"top": 2}, {"labels": "labels.txt"}, {"inputs": "picture.png"}])
def test_unfinished_work_is_kept_from_another_run(photos, change):
    photos(16)
    interrupt()
    with pytest.raises(FileExistsError, match="unfinished run"):
        run(**change)
    shutil.copy("out.csv.resume", "copy.csv.resume")
    assert run("copy.csv", **change, overwrite=True).resumed == 0
    assert run().resumed == 8


def test_output_is_replaced_only_when_asked(photos):
    photos(1)
    Path("out.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="--overwrite"):
        run()
    assert [path.read_text() for path in Path().glob("out*")] == ["mine"]
    run(overwrite=True)
    assert_same_as_a_fresh_run()


def test_run_that_ends_just_after_publishing_resumes(photos, monkeypatch):
    photos(4)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "remove", Journal.close)
        run()
    assert run().resumed == 4


def test_one_run_at_a_time(photos):
    photos(2)

    def progress(done, total):
        with pytest.raises(RuntimeError, match="another run is writing"):
            run(overwrite=True)

    assert run(progress=progress).rows == 2


def test_journal_of_another_version_is_refused(photos):
    photos(16)
    interrupt()
    with contextlib.closing(sqlite3.connect("out.csv.resume")) as journal:
        journal.execute("PRAGMA user_version = 2")
    with pytest.raises(FileExistsError, match="another version"):
        run()
    assert run(overwrite=True).resumed == 0
