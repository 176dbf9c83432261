"""Lets programs written for LiteRT run unchanged: its other classes, and its module names."""

from litejit.compat.compiled_model import CompiledModel
from litejit.compat.delegates import Delegate, load_delegate
from litejit.compat.imports import install
from litejit.compat.options import (
    CpuKernelMode,
    CpuOptions,
    Environment,
    EnvironmentOptions,
    GpuOptions,
    HardwareAccelerator,
    Options,
)
from litejit.compat.tensor_buffer import TensorBuffer

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Delegate",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "Options",
    "TensorBuffer",
    "install",
    "load_delegate",
]
