"""An interpreter's signatures as CompiledModel sees them: in the file's order, and at least one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litejit.graph.layout import Shape
from litejit.graph.scalar import Array, DType
from litejit.interpreter.interpreter import Interpreter
from litejit.interpreter.signature import NamedTensors
from litejit.interpreter.tensors import as_elements

_Names = Sequence[tuple[str, int]]


class Port(NamedTuple):
    """An input or output."""

    name: str
    index: int  # type: ignore[assignment]
    dtype: DType
    shape: Shape


class PositionalSignature(NamedTensors):
    """Goes by position, since the tensor names that stand in for a signature's need not be unique."""

    def __init__(self, interpreter: Interpreter, key: str, subgraph: int, inputs: _Names, outputs: _Names) -> None:
        numbered = ({str(n): index for n, (_, index) in enumerate(side)} for side in (inputs, outputs))
        super().__init__(interpreter._runner(subgraph), *numbered)
        self.key, self._input_names, self._output_names = key, inputs, outputs

    def names(self) -> dict[str, list[str]]:
        return {"inputs": [name for name, _ in self._input_names], "outputs": [name for name, _ in self._output_names]}

    def inputs(self) -> list[Port]:
        return self._ports(self._input_names)

    def outputs(self) -> list[Port]:
        with self._runner.engine.lock:
            if self._runner.first is None:
                self._runner.allocate()
            return self._ports(self._output_names)

    def resize(self, port: Port, shape: Shape, strict: bool) -> None:
        if min(shape, default=0) < 0 or (strict and not self._allows(port, shape)):
            raise RuntimeError(f"Cannot resize {port.name!r} from {list(port.shape)} to {list(shape)}.")
        with self._runner.engine.lock:
            self._runner.resize(port.index, shape)

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """An array brings its own shape if the model allows that, and otherwise is taken as flat."""
        inputs = {}
        for position, (port, array) in enumerate(zip(self.inputs(), arrays, strict=True)):
            shape = array.shape if self._allows(port, array.shape) else port.shape
            if array.dtype != port.dtype or array.size != math.prod(shape):
                found = f"{array.dtype}{list(array.shape)}"
                raise RuntimeError(f"The input {port.name!r} is {port.dtype}{list(shape)}, and its buffer {found}.")
            inputs[str(position)] = array.reshape(shape)
        results = self._call(inputs, as_elements)
        return [np.asarray(results[str(position)]) for position in range(len(results))]

    def _allows(self, port: Port, shape: Shape) -> bool:
        return self._runner.subgraph.tensors[port.index].allows(shape)

    def _ports(self, names: _Names) -> list[Port]:
        return [Port(name, i, self._runner.subgraph.tensors[i].dtype, self._runner.shapes[i]) for name, i in names]


def signatures_of(interpreter: Interpreter) -> list[PositionalSignature]:
    model = interpreter._model
    main = model.subgraphs[0]
    inputs, outputs = main.named(main.inputs), main.named(main.outputs)
    return [
        PositionalSignature(interpreter, key, s.subgraph, list(s.inputs.items()), list(s.outputs.items()))
        for key, s in model.signatures.items()
    ] or [PositionalSignature(interpreter, "<placeholder signature>", 0, inputs, outputs)]
