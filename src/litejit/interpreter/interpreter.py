"""The Interpreter class."""

import ctypes
import enum
import operator
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from litejit.format import Model, read_model
from litejit.graph.scalar import Array
from litejit.interpreter.details import operator_details, tensor_details
from litejit.interpreter.signature import SignatureRunner
from litejit.interpreter.tensors import array_of, info_of, store
from litejit.runtime import Engine, Runner
from litejit.runtime.readers import copy_out

if TYPE_CHECKING:
    from litejit.runtime.profile import StepProfile


class OpResolverType(enum.Enum):
    """Accepted for compatibility. litejit gives the reference kernels' results with each."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """Runs a .tflite model, as `ai_edge_litert.interpreter.Interpreter` does."""

    __slots__ = ("__dict__", "__weakref__", "_main")  # Machine code reads it.

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: enum.Enum | int = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        # The member of another runtime's enum, or its number, will do.
        if getattr(experimental_op_resolver_type, "value", experimental_op_resolver_type) not in range(4):
            raise ValueError(f"Unrecognized passed in op resolver type: {experimental_op_resolver_type!r}")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be an int of at least 1, not {num_threads!r}.")
        if experimental_delegates:
            raise ValueError("litejit runs models on the CPU itself, and takes no delegates.")
        self._engine = Engine(read_model(_content(model_path, model_content)), num_threads or 1)
        self._preserve_all_tensors = experimental_preserve_all_tensors
        self._compress_zero_points = experimental_compress_quantization_zero_points
        self._runners: dict[int, Runner] = {}
        self._main = self._runner(0)

    def __getstate__(self) -> dict[str, Any]:
        attributes, slots = cast(tuple[dict[str, Any], dict[str, Any]], super().__getstate__())
        return attributes | slots

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compress_zero_points

    def allocate_tensors(self) -> None:
        """Infers shapes and compiles the model, or loads it from the cache."""
        with self._engine.lock:
            if self._main.first is None:
                self._main.allocate()
            if self._engine.cpu and vars(Interpreter)["invoke"] is _METHODS["invoke"]:
                from litejit.interpreter.shortcuts import install

                install(Interpreter, _METHODS, self._engine.cpu)

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int] | Array, strict: bool = False) -> None:
        """Gives an input a new shape. With `strict`, only dimensions that the model leaves open may change."""
        if operator.index(input_index) not in self._main.subgraph.inputs:
            raise RuntimeError(f"Cannot resize tensor {input_index}: it is not an input.")
        extents = np.array(tensor_size, np.int32)
        if extents.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {extents.ndim}.")
        shape, info = tuple(extents.tolist()), info_of(self._main, input_index)
        if min(shape, default=0) < 0:
            raise RuntimeError(f"Cannot resize tensor {input_index} to {list(shape)}: a dimension is negative.")
        if strict and not info.allows(shape):
            allowed = list(info.shape_signature)
            raise RuntimeError(f"Cannot resize tensor {input_index} from {allowed} to {list(shape)} strictly.")
        with self._engine.lock:
            self._main.resize(operator.index(input_index), shape)

    # The next three are called so often that `shortcuts` takes the usual case of each in machine code.

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copies a value, which must have the tensor's type and shape."""
        main = self._main
        with self._engine.lock:
            try:
                dtype, shape, held = main.slots[tensor_index]
                if (value.dtype is dtype or (dtype is None and value.dtype.kind == "S")) and value.shape == shape:
                    held[...], main.last = value, None
                    return
            except (KeyError, AttributeError, TypeError):
                pass
            store(main, operator.index(tensor_index), value)

    def invoke(self) -> None:
        with self._engine.lock:
            self._main.run()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of a tensor's value. An inner tensor is computed anew from the inputs of the last run."""
        if not subgraph_index:
            try:
                return self._main.readers[tensor_index]()
            except (KeyError, TypeError):
                pass
        with self._engine.lock:
            return copy_out(array_of(self._runner(subgraph_index), operator.index(tensor_index)))

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that returns a view of the tensor. A view keeps its memory alive."""

        def view() -> Array:
            with self._engine.lock:
                array = array_of(self._main, operator.index(tensor_index))
                self._main.note_view(tensor_index)
                return array.view()

        return view

    def reset_all_variables(self) -> None:
        """Returns variables and tables to how they were before the first call."""
        with self._engine.lock:
            if self._engine.state.arrays:
                for runner in list(self._runners.values()):
                    runner.last = None
            self._engine.state.clear()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(index, 0) for index in self._main.subgraph.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(index, 0) for index in self._main.subgraph.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        count = len(self._runner(subgraph_index).subgraph.tensors)
        return [self._get_tensor_details(index, subgraph_index) for index in range(count)]

    def num_subgraphs(self) -> int:
        return len(self._model.subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        signatures = self._get_full_signature_list().items()
        return {key: {side: list(names) for side, names in signature.items()} for key, signature in signatures}

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        keys = list(self._model.signatures)
        return SignatureRunner(self, keys[0] if signature_key is None and len(keys) == 1 else signature_key)

    def profile(self, signature_key: str | None = None) -> list["StepProfile"]:
        """Times each compiled step on the current inputs, up to the first shape that depends on data."""
        runner = self._main if signature_key is None else self._runner(self._model.signature(signature_key).subgraph)
        engine = self._engine
        with engine.lock:
            stage = runner.prepared() if runner.first else runner.allocate()
            stage.compile()
            if stage.session is None or engine.cpu is None:
                raise RuntimeError("Only compiled code can be profiled, and this model runs on NumPy.")
            from litejit.runtime.profile import profile

            state = engine.state.copy()
            state.declare(stage.outline.variables)
            return profile(stage.session, state, engine.cpu)

    # The next four are private in LiteRT too, but programs call them.

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        runner = self._runner(int(subgraph_index))
        info_of(runner, int(tensor_index))
        return tensor_details(runner, int(tensor_index), self._compress_zero_points)

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        if not 0 <= op_index < (count := len(self._main.subgraph.operators)):
            raise ValueError(f"Invalid node index {op_index}: the model has {count} operators.")
        return operator_details(self._main, int(op_index))

    def _get_ops_details(self) -> list[dict[str, Any]]:
        return [self._get_op_details(index) for index in range(len(self._main.subgraph.operators))]

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(sorted(signature.inputs.items())), "outputs": dict(sorted(signature.outputs.items()))}
            for key, signature in self._model.signatures.items()
        }

    @property
    def _model(self) -> Model:
        return self._engine.model

    def _runner(self, index: int) -> Runner:
        if index not in self._runners:
            if not 0 <= operator.index(index) < self.num_subgraphs():
                raise ValueError(f"Invalid subgraph index {index}: the model has {self.num_subgraphs()} subgraphs.")
            everything = range(len(self._model.subgraphs[index].tensors))
            keep = everything if self._preserve_all_tensors else self._model.inner_outputs(index)
            self._runners.setdefault(index, Runner(self._engine, index, keep))
        return self._runners[index]


_METHODS = dict(vars(Interpreter))


class InterpreterWithCustomOps(Interpreter):
    """Registerers add native kernels to LiteRT's resolver, so none is called. `custom_operator` takes their place."""

    def __init__(self, custom_op_registerers: Sequence[object] | None = None, **kwargs: Any) -> None:
        for name in custom_op_registerers or ():
            if isinstance(name, str) and not hasattr(ctypes.pythonapi, name):
                raise ValueError(f"Looking up symbol {name!r} failed: no loaded library has it.")
        super().__init__(**kwargs)


def _content(path: str | os.PathLike[str] | None, content: bytes | None) -> bytes:
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`.")
    if isinstance(path, bytes):
        raise TypeError("model_path must be a str or a Path, not bytes. Pass a model's bytes as `model_content`.")
    if path:
        try:
            return Path(path).read_bytes()
        except OSError as error:
            raise ValueError(f"Could not open '{os.fspath(path)}': {error.strerror}.") from error
    if content is None or content == b"":
        raise ValueError("`model_path` or `model_content` must be specified.")
    if not isinstance(content, bytes):
        raise TypeError(f"model_content must be bytes, not {type(content).__name__}.")
    return content
