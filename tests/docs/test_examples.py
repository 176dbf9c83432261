"""Runs the ```python blocks of the README and of each page under docs/.

A page's blocks run in order, as one program in a process of its own. Its working folder holds the files of
`example_files`: add there any file that a page names. It can import the tests' `support` package.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import Const, Graph, Input, Output, build_model, one_operator
from support.control import assign, read

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


def example_files():
    demo = ROOT / "src/litejit/cli/demo_files"
    files = {name: (demo / name).read_bytes() for name in ("model.tflite", "picture.png", "labels.txt")}
    files["sinh.tflite"] = one_operator("Sinh", [np.float32([0])], np.float32)

    total, start = Graph(signature="serving_default"), Graph()
    total.op("CALL_ONCE", [], [], init_subgraph_index=assign(start, Const(np.zeros((1, 4), np.float32))))
    result = total.op("ADD", [read(total), Input(np.zeros((1, 4), np.float32), name="x")], Output(np.float32))
    files["running_total.tflite"] = files["wake_word.tflite"] = build_model(assign(total, result).returns(result))
    return files


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for name, content in example_files().items():
        (tmp_path / name).write_bytes(content)
    text, program = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):  # Each line keeps its number, for tracebacks.
        program += "\n" * (text.count("\n", 0, block.start(1)) - program.count("\n")) + block[1]
    (tmp_path / "examples.py").write_text(program, "utf-8")
    command, environment = [sys.executable, "examples.py"], os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
