"""The settings that LiteRT's CompiledModel takes. Only the accelerators and the number of threads have an effect."""

import enum
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Self


class HardwareAccelerator(enum.IntFlag):
    CPU = 1
    GPU = 2
    NPU = 4


class CpuKernelMode(enum.IntEnum):
    DELEGATE = XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


@dataclass
class CpuOptions:
    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""


class GpuOptions(SimpleNamespace):
    pass


class EnvironmentOptions(SimpleNamespace):
    pass


@dataclass
class Options:
    hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU
    cpu_options: CpuOptions = field(default_factory=CpuOptions)
    gpu_options: GpuOptions = field(default_factory=GpuOptions)

    @classmethod
    def create(cls) -> Self:
        return cls()


class Closing:
    """A context manager that calls `close`."""

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@dataclass
class Environment(Closing):
    """In LiteRT it says where the accelerators' libraries are."""

    options: Any = None

    @classmethod
    def create(cls, options: Any = None, **paths: str) -> Self:
        return cls(options or EnvironmentOptions(**paths))
