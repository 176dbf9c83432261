from pathlib import Path

import numpy as np
import pytest
from support import Graph, build_model

from litejit.cli import main


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def succeeds(capsys):
    """Runs a command that must succeed, and returns the lines that it printed."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out.splitlines()

    return run


@pytest.fixture
def fails(capsys):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*arguments):
        assert main(list(map(str, arguments))) != 0
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.fixture
def echo():
    """Writes a model whose outputs are its inputs, and returns `run`, its path and a file of each example."""

    def write(*inputs):
        Path("echo.tflite").write_bytes(build_model(Graph().returns(*inputs)))
        files = [f"example{position}.npy" for position in range(len(inputs))]
        for file, tensor in zip(files, inputs, strict=True):
            np.save(file, tensor.example)
        return "run", "echo.tflite", *files

    return write


@pytest.fixture
def received(echo, succeeds):
    """Returns the array that an input receives when `litejit run` is given these arguments."""

    def run(tensor, *arguments):
        succeeds(*echo(tensor)[:2], *arguments, "--output", "received.npz")
        with np.load("received.npz") as saved:
            [array] = saved.values()
        return array

    return run
