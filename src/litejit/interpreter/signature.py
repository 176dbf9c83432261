"""Calls a model's signature with named arrays."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from litejit.format import TensorInfo
from litejit.graph.scalar import Array
from litejit.interpreter.details import tensor_details
from litejit.interpreter.tensors import array_of, as_elements
from litejit.runtime import Runner
from litejit.runtime.readers import copy_out

if TYPE_CHECKING:
    from litejit.interpreter.interpreter import Interpreter


class NamedTensors:
    """A subgraph's inputs and outputs by name. Calls from several threads take turns."""

    def __init__(self, runner: Runner, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
        self._runner, self._inputs, self._outputs = runner, dict(inputs), dict(outputs)

    @functools.cached_property
    def _are_distinct(self) -> bool:
        return len({*self._inputs.values(), *self._outputs.values()}) == len(self._inputs) + len(self._outputs)

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: tensor_details(self._runner, index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: tensor_details(self._runner, index) for name, index in self._outputs.items()}

    def _call(self, inputs: Mapping[str, Any], convert: Callable[[TensorInfo, Any], Array]) -> dict[str, Any]:
        runner, indices = self._runner, self._inputs
        with runner.engine.lock:
            may_lend = runner.has_caches and self._are_distinct and inputs.keys() == indices.keys()
            if not (may_lend and runner.run_lending({indices[name]: x for name, x in inputs.items()})):
                runner.last, missing = None, len(indices)
                try:
                    for name, value in inputs.items():
                        dtype, shape, held = runner.slots[indices[name]]
                        if value.dtype is dtype and value.shape == shape:
                            held[...] = value
                            missing -= 1
                except (KeyError, AttributeError):
                    missing = 1
                if missing or runner.first is None:
                    runner.feed(self._arrays(inputs, convert))
                runner.run()
            outputs, readers = {}, runner.readers
            for name, index in self._outputs.items():
                if index in readers:
                    outputs[name] = readers[index]()
                else:
                    outputs[name] = runner.lent[index] if index in runner.lent else copy_out(array_of(runner, index))
            return outputs

    def _arrays(self, inputs: Mapping[str, Any], convert: Callable[[TensorInfo, Any], Array]) -> dict[int, Array]:
        self._require_names(inputs)
        tensors = self._runner.subgraph.tensors
        return {index: convert(tensors[index], inputs[name]) for name, index in self._inputs.items()}

    def _require_names(self, names: Iterable[str]) -> None:
        if sorted(names) != sorted(self._inputs):
            raise ValueError(f"The model takes the inputs {list(self._inputs)}, not {list(names)}.")


class SignatureRunner(NamedTensors):
    def __init__(self, interpreter: "Interpreter | None" = None, signature_key: str | None = None) -> None:
        if interpreter is None:
            raise ValueError("None interpreter provided.")
        signature = interpreter._model.signature(signature_key)
        inputs, outputs = (dict(sorted(side.items())) for side in (signature.inputs, signature.outputs))
        super().__init__(interpreter._runner(signature.subgraph), inputs, outputs)

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """Resizes and allocates as needed, runs, and returns the outputs by name."""
        return self._call(inputs, as_elements)
