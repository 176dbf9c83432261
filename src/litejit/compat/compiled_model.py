"""The CompiledModel class."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from litejit.compat.options import Closing, Environment, HardwareAccelerator, Options
from litejit.compat.tensor_buffer import TensorBuffer
from litejit.interpreter import Interpreter
from litejit.interpreter.positional import Port, PositionalSignature, signatures_of

_HOST_MEMORY = 1
_T = TypeVar("_T")


class CompiledModel(Closing):
    """Runs a model on buffers, as `ai_edge_litert.compiled_model.CompiledModel` does."""

    def __init__(
        self, source: dict[str, Any], accelerators: int | None, environment: Environment | None, options: Options | None
    ) -> None:
        if options is not None and accelerators is not None:
            raise ValueError("Pass either options or hardware_accel, not both.")
        options = options or Options(HardwareAccelerator(accelerators or HardwareAccelerator.CPU))
        if not options.hardware_accelerators & HardwareAccelerator.CPU:
            raise RuntimeError("litejit runs models on the CPU: add HardwareAccelerator.CPU to the accelerators.")
        threads = max(1, options.cpu_options.num_threads if options.cpu_options else 1)
        self.environment = environment or Environment()
        try:
            self._signatures = signatures_of(Interpreter(**source, num_threads=threads))
        except ValueError as error:
            raise RuntimeError(f"Failed to load the model: {error}") from error

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> Self:
        return cls({"model_path": model_path}, hardware_accel, environment, options)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> Self:
        return cls({"model_content": model_data}, hardware_accel, environment, options)

    def close(self) -> None:
        self._signatures = []

    def is_fully_accelerated(self) -> bool:
        return True

    def get_num_signatures(self) -> int:
        return len(self._signatures)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {signature.key: signature.names() for signature in self._signatures}

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        return {"key": self._at(index).key, **self._at(index).names()}

    def get_signature_index(self, key: str) -> int:
        """-1 if the model has no such signature."""
        return next((index for index, signature in enumerate(self._signatures) if signature.key == key), -1)

    def get_input_tensor_details(self, signature_key: str) -> dict[str, dict[str, Any]]:
        return _details(self._keyed(signature_key).inputs())

    def get_output_tensor_details(self, signature_key: str) -> dict[str, dict[str, Any]]:
        return _details(self._keyed(signature_key).outputs())

    def get_input_buffer_requirements(self, input_index: int, signature_index: int = 0) -> dict[str, Any]:
        return _requirements(_item(self._at(signature_index).inputs(), input_index, "input"))

    def get_output_buffer_requirements(self, output_index: int, signature_index: int = 0) -> dict[str, Any]:
        return _requirements(_item(self._at(signature_index).outputs(), output_index, "output"))

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [*map(_buffer, self._at(signature_index).inputs())]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return [*map(_buffer, self._at(signature_index).outputs())]

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        return _buffer(_named({p.name: p for p in self._keyed(signature_key).inputs()}, input_name, "input"))

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        return _buffer(_named({p.name: p for p in self._keyed(signature_key).outputs()}, output_name, "output"))

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """With `strict`, only dimensions that the model leaves open may change."""
        signature = self._at(signature_index)
        signature.resize(_item(signature.inputs(), input_index, "input"), tuple(map(int, dims)), strict)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        names = self.get_signature_list().get(signature_key, {}).get("inputs", [])
        if input_name not in names:
            raise ValueError(f"The model has no signature {signature_key!r} with an input {input_name!r}.")
        self.resize_input_tensor(names.index(input_name), dims, self.get_signature_index(signature_key), strict)

    def run_by_index(
        self, signature_index: int, input_buffers: Sequence[TensorBuffer], output_buffers: Sequence[TensorBuffer]
    ) -> None:
        signature = self._at(signature_index)
        needed, given = tuple(map(len, signature.names().values())), (len(input_buffers), len(output_buffers))
        if given != needed:
            raise RuntimeError(f"The signature needs {needed} input and output buffers, not {given}.")
        for buffer, result in zip(output_buffers, signature.run([b.array for b in input_buffers]), strict=True):
            buffer.receive(result)

    def run_by_name(
        self, signature_key: str, input_map: Mapping[str, TensorBuffer], output_map: Mapping[str, TensorBuffer]
    ) -> None:
        names = self._keyed(signature_key).names()
        inputs = [_named(input_map, name, "input buffer") for name in names["inputs"]]
        outputs = [_named(output_map, name, "output buffer") for name in names["outputs"]]
        self.run_by_index(self.get_signature_index(signature_key), inputs, outputs)

    def _at(self, index: int) -> PositionalSignature:
        if not self._signatures:
            raise RuntimeError("The model has been closed.")
        return _item(self._signatures, index, "signature")

    def _keyed(self, key: str) -> PositionalSignature:
        return _named({signature.key: signature for signature in self._signatures}, key, "signature")


def _item(items: Sequence[_T], index: int, kind: str) -> _T:
    if not 0 <= index < len(items):
        raise RuntimeError(f"There is no {kind} {index}: there are {len(items)}.")
    return items[index]


def _named(items: Mapping[str, _T], name: str, kind: str) -> _T:
    if name not in items:
        raise RuntimeError(f"There is no {kind} {name!r}, only {list(items)}.")
    return items[name]


def _details(ports: list[Port]) -> dict[str, dict[str, Any]]:
    return {p.name: {"name": p.name, "index": p.index, "dtype": p.dtype.name, "shape": list(p.shape)} for p in ports}


def _requirements(port: Port) -> dict[str, Any]:
    return {"buffer_size": math.prod(port.shape) * port.dtype.itemsize, "supported_types": [_HOST_MEMORY]}


def _buffer(port: Port) -> TensorBuffer:
    if port.dtype.hasobject:
        raise RuntimeError(f"A TensorBuffer holds numbers, and {port.name!r} does not: use Interpreter.")
    return TensorBuffer(np.zeros(port.shape, port.dtype))
