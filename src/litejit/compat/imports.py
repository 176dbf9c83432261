"""Makes LiteRT's module names resolve to litejit."""

import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from litejit import compat, interpreter

_EXPERIMENTAL = ("OpResolverType", "load_delegate")
_INTERPRETER = ("Interpreter", "InterpreterWithCustomOps", "SignatureRunner", "Delegate", *_EXPERIMENTAL)
_OPTIONS = ("Options", "CpuOptions", "CpuKernelMode", "GpuOptions", "HardwareAccelerator")
_ENVIRONMENT = ("Environment", "EnvironmentOptions")
_TENSORFLOW_INTERPRETER = "tensorflow.lite.python.interpreter"

_REPLACED = {
    "tflite_runtime.interpreter": _INTERPRETER,
    "ai_edge_litert.interpreter": _INTERPRETER,
    "ai_edge_litert.compiled_model": ("CompiledModel", "TensorBuffer", *_OPTIONS, *_ENVIRONMENT),
    "ai_edge_litert.tensor_buffer": ("TensorBuffer",),
}
"""Modules that are always litejit's, with the names in each."""
_SUPPLIED: dict[str, tuple[str, ...]] = {
    "tflite_runtime": (),
    "ai_edge_litert": (),
    "ai_edge_litert.environment": _ENVIRONMENT,
    "ai_edge_litert.hardware_accelerator": ("HardwareAccelerator",),
    "ai_edge_litert.options": _OPTIONS,
    "tensorflow": (),
    "tensorflow.lite": ("Interpreter",),
    "tensorflow.lite.experimental": _EXPERIMENTAL,
    "tensorflow.lite.python": (),
    _TENSORFLOW_INTERPRETER: _INTERPRETER,
}
"""Modules that are litejit's if their package is not installed."""
_VERSIONS = {"tflite_runtime": "2.14.0", "ai_edge_litert": "2.4.1", "tensorflow": "2.20.0"}
"""Programs compare these with the oldest release that they support."""


def install() -> None:
    """Makes later imports of LiteRT's, tflite_runtime's and TensorFlow's interpreter give litejit's."""
    if _Finder in sys.meta_path:
        return
    sys.meta_path.insert(0, _Finder)
    for name in _REPLACED.keys() & sys.modules.keys():
        _replace(name)
    if _TENSORFLOW_INTERPRETER in sys.modules:
        _switch_tensorflow()


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if name in _REPLACED:
            return _spec(name)
        if name not in _SUPPLIED:
            return None
        if name != package:
            return _spec(name) if getattr(sys.modules.get(package), "__loader__", None) is _Loader else None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not _Finder)
        # A folder that an uninstalled package left behind has no origin.
        if real := next((spec for spec in specs if spec and spec.origin), None):
            if name == "tensorflow":
                real.loader = _TensorFlowLoader(real.loader)  # type: ignore[assignment]
            return real
        from litejit.compat.probes import importer_is_probing

        return None if name == "tensorflow" and importer_is_probing() else _spec(name)


def _spec(name: str) -> ModuleSpec:
    is_package = any(other.startswith(f"{name}.") for other in _REPLACED | _SUPPLIED)
    return ModuleSpec(name, _Loader, origin="litejit", is_package=is_package)  # type: ignore[arg-type]


class _Loader:
    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        name = module.__name__
        _export(module, (_REPLACED | _SUPPLIED)[name])
        if name in _VERSIONS:
            vars(module)["__version__"] = _VERSIONS[name]

        def submodule(attribute: str) -> ModuleType:
            if f"{name}.{attribute}" not in _REPLACED | _SUPPLIED:
                raise AttributeError(f"{name} has no {attribute!r} here: litejit stands in for its interpreter only.")
            return importlib.import_module(f"{name}.{attribute}")

        vars(module)["__getattr__"] = submodule


class _TensorFlowLoader:
    """Lets TensorFlow load whole first, so that its converter and debugger keep their own interpreter."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _switch_tensorflow()


def _switch_tensorflow() -> None:
    _replace(_TENSORFLOW_INTERPRETER)
    for name, module in list(sys.modules.items()):
        if match := re.fullmatch(r"tensorflow(?:\._api\.v\d)?(?:\.compat\.v\d)*(\.lite(\.experimental)?)", name):
            _export(module, _SUPPLIED[f"tensorflow{match[1]}"])


def _replace(name: str) -> None:
    """Whoever holds the old module keeps it as it was."""
    from importlib.util import module_from_spec

    parent, _, child = name.rpartition(".")
    sys.modules[name] = module = module_from_spec(_spec(name))
    _Loader.exec_module(module)
    setattr(importlib.import_module(parent), child, module)


def _export(module: ModuleType, names: Sequence[str]) -> None:
    for name in names:
        setattr(module, name, getattr(compat if name in compat.__all__ else interpreter, name))
