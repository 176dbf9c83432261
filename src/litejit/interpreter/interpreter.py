"""The Interpreter class."""

import enum
import operator
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from litejit.format import read_model
from litejit.graph.scalar import Array
from litejit.interpreter.details import tensor_details
from litejit.interpreter.signature import SignatureRunner
from litejit.interpreter.tensors import array_of, copy_out, info_of, store
from litejit.runtime import Engine, Runner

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

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise ValueError(f"Unrecognized passed in op resolver type: {experimental_op_resolver_type!r}")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be an int of at least 1, not {num_threads!r}.")
        if experimental_delegates:
            raise ValueError("litejit runs models on the CPU itself, and takes no delegates.")
        self._model = read_model(_content(model_path, model_content))
        self._engine = Engine(self._model, num_threads or 1)
        self._preserve_all_tensors = experimental_preserve_all_tensors
        self._runners: dict[int, Runner] = {}
        self._main = self._runner(0)

    def allocate_tensors(self) -> None:
        """Infers shapes and compiles the model, or loads it from the cache."""
        if self._main.first is None:
            self._main.allocate()

    def resize_tensor_input(self, input_index: int, tensor_size: Sequence[int] | Array, strict: bool = False) -> None:
        """Gives an input a new shape. With `strict`, only dimensions that the model leaves open may change."""
        if operator.index(input_index) not in self._main.subgraph.inputs:
            raise RuntimeError(f"Cannot resize tensor {input_index}: it is not an input.")
        extents = np.array(tensor_size, np.int32)
        if extents.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {extents.ndim}.")
        shape, allowed = tuple(extents.tolist()), info_of(self._main, input_index).shape_signature
        if min(shape, default=0) < 0:
            raise RuntimeError(f"Cannot resize tensor {input_index} to {list(shape)}: a dimension is negative.")
        if strict and (
            len(shape) != len(allowed) or any(a not in (-1, n) for a, n in zip(allowed, shape, strict=True))
        ):
            raise RuntimeError(f"Cannot resize tensor {input_index} from {list(allowed)} to {list(shape)} strictly.")
        self._main.resize(input_index, shape)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copies a value, which must have the tensor's type and shape."""
        store(self._main, tensor_index, value)

    def invoke(self) -> None:
        self._main.run()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of a tensor's value."""
        return copy_out(array_of(self._runner(subgraph_index), tensor_index))

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that returns a writable view of the tensor."""
        return lambda: array_of(self._main, tensor_index).view()

    def reset_all_variables(self) -> None:
        """Returns variables and tables to how they were before the first call."""
        self._engine.state.clear()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [tensor_details(self._main, index) for index in self._main.subgraph.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [tensor_details(self._main, index) for index in self._main.subgraph.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        runner = self._runner(subgraph_index)
        return [tensor_details(runner, index) for index in range(len(runner.subgraph.tensors))]

    def num_subgraphs(self) -> int:
        return len(self._model.subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        signatures = self._model.signatures.items()
        return {key: {"inputs": sorted(s.inputs), "outputs": sorted(s.outputs)} for key, s in signatures}

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        signatures = self._model.signatures
        key = next(iter(signatures)) if signature_key is None and len(signatures) == 1 else signature_key
        if key is None or key not in signatures:
            raise ValueError(f"Invalid signature_key {signature_key!r}: the model has {list(signatures)}.")
        return SignatureRunner(self._runner(signatures[key].subgraph), signatures[key])

    def profile(self, signature_key: str | None = None) -> list["StepProfile"]:
        """Times each compiled step on the current inputs, up to the first shape that depends on data."""
        from litejit.runtime.profile import profile

        runner = self._main if signature_key is None else self._runner(self._model.signatures[signature_key].subgraph)
        stage, engine = runner.first or runner.allocate(), self._engine
        if stage.session is None or engine.cpu is None:
            raise RuntimeError("Only compiled code can be profiled, and LITEJIT_TARGET is numpy.")
        state = engine.state.copy()
        state.declare(stage.outline.variables)
        return profile(stage.session, state, engine.cpu)

    def _runner(self, index: int) -> Runner:
        if index not in self._runners:
            if not 0 <= operator.index(index) < self.num_subgraphs():
                raise ValueError(f"Invalid subgraph index {index}: the model has {self.num_subgraphs()} subgraphs.")
            keep = range(len(self._model.subgraphs[index].tensors) if self._preserve_all_tensors else 0)
            self._runners[index] = Runner(self._engine, index, keep)
        return self._runners[index]


def _content(path: str | os.PathLike[str] | None, content: bytes | None) -> bytes:
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`.")
    if path:
        try:
            return Path(path).read_bytes()
        except OSError as error:
            raise ValueError(f"Could not open '{os.fspath(path)}': {error.strerror}.") from error
    if content is None:
        raise ValueError("`model_path` or `model_content` must be specified.")
    if not isinstance(content, bytes):
        raise TypeError(f"model_content must be bytes, not {type(content).__name__}.")
    return content
