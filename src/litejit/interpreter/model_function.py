"""The short API: a model as a function of arrays."""

import os
from collections.abc import Sequence
from typing import Any

from litejit.format import Subgraph, TensorInfo
from litejit.graph.scalar import Array
from litejit.interpreter.conversion import converted, dequantized, quantized
from litejit.interpreter.interpreter import Interpreter
from litejit.interpreter.signature import NamedTensors


class Model(NamedTensors):
    """One signature of an interpreter's model, or its first subgraph. Many threads may call it."""

    def __init__(
        self, interpreter: Interpreter, signature: str | None = None, quantize: bool = False, dequantize: bool = False
    ) -> None:
        self.interpreter, self._quantize, self._dequantize = interpreter, quantize, dequantize
        signatures = interpreter._model.signatures
        if signature is None:
            candidates = (key for key, each in signatures.items() if each.subgraph == 0 or len(signatures) == 1)
            signature = "serving_default" if "serving_default" in signatures else next(candidates, None)
        if signature is None:
            runner = interpreter._main
            inputs, outputs = (_by_name(runner.subgraph, x) for x in (runner.subgraph.inputs, runner.subgraph.outputs))
        else:
            named = interpreter.get_signature_runner(signature)
            runner = named._runner
            inputs = _in_order(named._inputs, runner.subgraph.inputs)
            outputs = _in_order(named._outputs, runner.subgraph.outputs)
        super().__init__(runner, inputs, outputs)
        self._names = list(inputs)

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """Resizes as needed and runs. Returns the only output, or a dict of all by name."""
        is_simple = len(arrays) == len(self._names) == 1 and not named
        inputs = {self._names[0]: arrays[0]} if is_simple else self._named(arrays, named)
        return self._results(self._call(inputs, self._input))

    def stream(self, /, *arrays: Any, **named: Any) -> Any:
        """Makes one call for each index along the inputs' first axis, in order, and stacks the outputs."""
        from litejit.runtime.stream import run_frames

        frames = self._arrays(self._named(arrays, named), lambda info, value: self._input(info, value, frame_axes=1))
        with self._runner.engine.lock:
            stacked = run_frames(self._runner, frames, list(self._outputs.values()))
        return self._results(dict(zip(self._outputs, stacked, strict=True)))

    def signature(self, key: str) -> "Model":
        """Another signature of the same model, which shares its variables."""
        return Model(self.interpreter, key, self._quantize, self._dequantize)

    def reset(self) -> None:
        """Restarts the model's variables."""
        self.interpreter.reset_all_variables()

    def _named(self, arrays: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        inputs = dict(zip(self._inputs, arrays, strict=False), **named)
        if len(inputs) != len(arrays) + len(named):
            given = f"{len(arrays)} by position" + (f" and {list(named)}" if named else "")
            raise ValueError(f"The model takes the inputs {list(self._inputs)}, not {given}.")
        return inputs

    def _input(self, info: TensorInfo, value: Any, frame_axes: int = 0) -> Array:
        array = (quantized if self._quantize else converted)(info, value)
        # A model that does not know an input's rank declares a scalar.
        if array.ndim < frame_axes or (info.shape and array.ndim != len(info.shape) + frame_axes):
            wanted = ", ".join(["frames"] * frame_axes + [str(extent) for extent in info.shape_signature])
            raise ValueError(f"The input {info.name!r} needs a shape such as [{wanted}], not {list(array.shape)}.")
        return array

    def _results(self, outputs: dict[str, Any]) -> Any:
        if self._dequantize:
            tensors = self._runner.subgraph.tensors
            outputs = {name: dequantized(tensors[index], outputs[name]) for name, index in self._outputs.items()}
        return outputs.popitem()[1] if len(outputs) == 1 else outputs


def load(
    source: str | os.PathLike[str] | bytes,
    *,
    signature: str | None = None,
    num_threads: int | None = None,
    quantize: bool = False,
    dequantize: bool = False,
) -> Model:
    """Reads a model from a path or from bytes. Its first call compiles it for the shapes that it is given.

    With `quantize`, quantised inputs take real numbers. With `dequantize`, quantised outputs are float32.
    """
    if not source:
        raise ValueError(f"load() takes a model's path or its bytes, not {source!r}.")
    path, content = (None, bytes(source)) if isinstance(source, bytes | bytearray | memoryview) else (source, None)
    return Model(Interpreter(path, content, num_threads=num_threads), signature, quantize, dequantize)


def _by_name(subgraph: Subgraph, indices: Sequence[int]) -> dict[str, int]:
    """A name that is taken gets underscores until it is free."""
    names: dict[str, int] = {}
    for name, index in subgraph.named(indices):
        while name in names:
            name += "_"
        names[name] = index
    return names


def _in_order(names: dict[str, int], order: Sequence[int]) -> dict[str, int]:
    positions = {index: position for position, index in enumerate(order)}
    return dict(sorted(names.items(), key=lambda item: positions.get(item[1], len(order))))
