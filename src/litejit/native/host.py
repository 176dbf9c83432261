"""What this CPU and its operating system offer."""

import ctypes
import functools
import sys
from typing import NamedTuple


class Host(NamedTuple):
    triple: str
    name: str
    features: frozenset[str]
    """By LLVM's names."""


class _ArmFeature(NamedTuple):
    linux: tuple[int, int]
    """An entry of the auxiliary vector, AT_HWCAP or AT_HWCAP2, and a bit of it."""
    macos: bytes
    windows: int


_ARM_FEATURES = {
    "dotprod": _ArmFeature((16, 20), b"hw.optional.arm.FEAT_DotProd", 43),
    "i8mm": _ArmFeature((26, 13), b"hw.optional.arm.FEAT_I8MM", 66),
}


@functools.cache
def host() -> Host | None:
    """None where nothing can be compiled. Where litejit does not install llvmlite, any version of it may be there."""
    try:
        from llvmlite import binding
    except (ImportError, OSError):
        return None
    triple = binding.get_process_triple()
    if binding.llvm_version_info < (22,) or not triple.startswith(("x86_64-", "aarch64-", "arm64-")):
        return None
    if not triple.startswith("x86_64"):
        features = ["neon", *(name for name, feature in _ARM_FEATURES.items() if _system_offers(feature))]
    else:  # On x86 LLVM also checks that the system saves the wide registers.
        features = [name for name, present in binding.get_host_cpu_features().items() if present]
    return Host(triple, binding.get_host_cpu_name(), frozenset(features))


def _system_offers(feature: _ArmFeature) -> bool:
    """LLVM lists no Arm features on macOS, and only some elsewhere."""
    if sys.platform == "win32":
        return bool(ctypes.WinDLL("kernel32").IsProcessorFeaturePresent(feature.windows))
    library = ctypes.CDLL(None)
    if sys.platform == "darwin":
        value, size = ctypes.c_int32(0), ctypes.c_size_t(4)
        library.sysctlbyname(feature.macos, ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
        return bool(value.value)
    entry, bit = feature.linux
    return hasattr(library, "getauxval") and bool(library.getauxval(ctypes.c_ulong(entry)) >> bit & 1)
