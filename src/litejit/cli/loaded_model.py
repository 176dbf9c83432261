"""Opens a model and drives its interpreter for the commands."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import litejit
from litejit.cli.tensors import Array, Tensor

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A .tflite file.")]
ThreadsOption = Annotated[int, typer.Option("--num_threads", min=1, help="Threads to run on.")]


class LoadedModel:
    def __init__(self, path: Path, num_threads: int = 1) -> None:
        try:
            self.interpreter = litejit.Interpreter(model_content=path.read_bytes(), num_threads=num_threads)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        self.inputs = [Tensor.from_details(details) for details in self.interpreter.get_input_details()]

    def feed(self, arrays: Sequence[Array]) -> None:
        """Compile the model for the arrays' shapes and set its inputs to them."""
        for tensor, array in zip(self.inputs, arrays, strict=True):
            if array.shape != tensor.shape:
                self.interpreter.resize_tensor_input(tensor.index, array.shape)
        self.interpreter.allocate_tensors()
        for tensor, array in zip(self.inputs, arrays, strict=True):
            self.interpreter.set_tensor(tensor.index, array)

    def time_runs(self, count: int) -> Array:
        """Invoke the model `count` times and return the seconds that each took."""
        seconds = np.empty(count)
        for run in range(count):
            start = time.perf_counter()
            self.interpreter.invoke()
            seconds[run] = time.perf_counter() - start
        return seconds

    def read_outputs(self) -> list[tuple[Tensor, Array]]:
        tensors = map(Tensor.from_details, self.interpreter.get_output_details())
        return [(tensor, np.asarray(self.interpreter.get_tensor(tensor.index))) for tensor in tensors]
