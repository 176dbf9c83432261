"""Calls a model's signature with named arrays."""

from typing import Any

from litejit.format import Signature
from litejit.interpreter.details import tensor_details
from litejit.interpreter.tensors import as_elements, copy_out
from litejit.runtime import Runner


class SignatureRunner:
    def __init__(self, runner: Runner, signature: Signature) -> None:
        self._runner, self._signature = runner, signature

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """Resizes and allocates as needed, runs, and returns the outputs by name."""
        runner, indices = self._runner, self._signature.inputs
        if inputs.keys() != indices.keys():
            raise ValueError(f"The signature takes the inputs {sorted(indices)}, not {sorted(inputs)}.")
        arrays = {index: as_elements(runner.subgraph.tensors[index], inputs[name]) for name, index in indices.items()}
        runner.feed(arrays)
        runner.run()
        return {name: copy_out(runner.arrays[index]) for name, index in self._signature.outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: tensor_details(self._runner, index) for name, index in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: tensor_details(self._runner, index) for name, index in self._signature.outputs.items()}
