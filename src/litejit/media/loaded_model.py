"""Opens a model and drives its interpreter."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from litejit.format import read_model
from litejit.interpreter import Interpreter
from litejit.media.metadata import TensorMetadata, read_metadata
from litejit.media.tensors import Array, Tensor

ModelSource = str | os.PathLike[str] | bytes


class LoadedModel:
    def __init__(self, source: ModelSource, num_threads: int = 1, **interpreter_options: Any) -> None:
        self.content = source if isinstance(source, bytes) else Path(source).read_bytes()
        try:
            self.interpreter = Interpreter(model_content=self.content, num_threads=num_threads, **interpreter_options)
        except ValueError as error:
            raise ValueError(str(error) if isinstance(source, bytes) else f"{source}: {error}") from error
        self.file = read_model(self.content)
        self.inputs = [
            Tensor.from_details(details, self.file.subgraphs[0]) for details in self.interpreter.get_input_details()
        ]
        self._output_indices = [tensor.index for tensor in self.outputs]
        self._shapes: list[tuple[int, ...]] | None = None

    @functools.cached_property
    def metadata(self) -> tuple[list[TensorMetadata], list[TensorMetadata]]:
        """Of the inputs, and of the outputs."""
        return read_metadata(self.file)

    @property
    def outputs(self) -> list[Tensor]:
        """With the shapes that they have now."""
        return [
            Tensor.from_details(details, self.file.subgraphs[0]) for details in self.interpreter.get_output_details()
        ]

    @functools.cached_property
    def input_names(self) -> list[list[str]]:
        """All the names of each input: the tensor's, those in signatures, and the one that `np.savez` would give."""
        signatures = [signature.inputs for signature in self.file.signatures.values() if signature.subgraph == 0]
        return [
            [tensor.name, *(n for inputs in signatures for n in inputs if inputs[n] == tensor.index), f"arr_{position}"]
            for position, tensor in enumerate(self.inputs)
        ]

    def compile(self, shapes: list[tuple[int, ...]]) -> None:
        """Compile the model for inputs of these shapes, unless it just was."""
        if shapes != self._shapes:
            self._shapes = None
            for tensor, shape in zip(self.inputs, shapes, strict=True):
                self.interpreter.resize_tensor_input(tensor.index, shape)
            self._allocate()
            self._shapes = shapes

    def _allocate(self) -> None:
        self.interpreter.allocate_tensors()

    def feed(self, arrays: Sequence[Array]) -> None:
        self.compile([array.shape for array in arrays])
        for tensor, array in zip(self.inputs, arrays, strict=True):
            self.interpreter.set_tensor(tensor.index, array)

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """Return the outputs as stored."""
        self.feed(arrays)
        self.interpreter.invoke()
        return [np.asarray(self.interpreter.get_tensor(index)) for index in self._output_indices]
