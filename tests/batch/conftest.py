import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def _demo_folder(tmp_path, monkeypatch):
    """Holds model.tflite, a classifier of 28x28 grey pictures, with labels.txt and picture.png."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(files("litejit.cli") / "demo_files", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def photos(rng):
    """Fills the folder photos, and returns each file's pixels."""

    def make(count):
        Path("photos").mkdir()
        pixels = {f"photos/{n:05}.png": rng.integers(0, 256, (28, 28), np.uint8) for n in range(count)}
        for path, values in pixels.items():
            Image.fromarray(values).save(path)
        return pixels

    return make
