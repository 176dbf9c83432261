"""Runs the shell examples of the pages on the command line, and compares what they print where a page shows it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import SHARED

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "src/litejit/cli/demo_files"
REAL_FILES = {
    "mobilenet_v2.tflite": "models/coral_mobilenet_v2_100_224_uint8.tflite",
    "ssd_mobilenet.tflite": "models/ssd_mobilenet_v1_coco_uint8.tflite",
    "deeplab.tflite": "models/deeplabv3_257_float32.tflite",
    "yamnet.tflite": "models/yamnet_waveform_int8.tflite",
    "speech.wav": "inputs/yes_1000ms.wav",
    **{name: f"inputs/{name}" for name in ("parrot.jpg", "grace_hopper.jpg", "bird.jpg")},
}
EXAMPLES = [
    example
    for page in ("command-line.md", "batch.md")
    for example in re.findall(r"^\$ litejit (.*)\n((?:[^$`].*\n)*)", (ROOT / "docs" / page).read_text("utf-8"), re.M)
    if "--ray" not in example[0]  # tests/batch/test_ray.py runs that.
]


@pytest.mark.parametrize(("command", "printed"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_example(succeeds, command, printed):
    arguments = shlex.split(command)
    shutil.copytree(DEMO, ".", dirs_exist_ok=True)
    for path in map(Path, ["photos/a.png", "photos/b.png", "more/new/c.png"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("picture.png", path)
    for name in REAL_FILES.keys() & arguments:
        if not SHARED.is_dir():
            pytest.skip("needs the folder ../shared beside the checkout")
        shutil.copy(SHARED / REAL_FILES[name], name)
    lines = succeeds(*arguments)
    assert lines == printed.splitlines() if printed else lines
