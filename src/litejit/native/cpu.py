"""The targets, what each needs of a CPU, and the choice among them."""

import functools
import os
import warnings
from typing import NamedTuple

from litejit.native.host import host

_AVX2 = ("avx2", "fma", "f16c", "bmi2")
_NEEDED = {
    "generic": (),
    "avx2": _AVX2,
    "avx2-vnni": (*_AVX2, "avxvnni"),
    "avx512": (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"),
    "neon": ("neon",),
    "neon-dotprod": ("neon", "dotprod"),
    "neon-i8mm": ("neon", "dotprod", "i8mm"),
}
_OPTIONAL = {"avx512": ("avx512vbmi", "avx512vbmi2")}
_ARM_TUNING = "cortex-a76"
"""For every Arm core. Scheduled for an in-order core, as LLVM does by default, the kernels spill their sums."""
_SYSTEMS = {"linux": "unknown-linux-gnu", "macos": "apple-macosx11.0", "windows": "pc-windows-msvc"}


class Cpu(NamedTuple):
    """All that generated code depends on."""

    target: str
    triple: str
    features: tuple[str, ...]
    tuning: str


def available_targets() -> list[str]:
    """From the slowest to the fastest."""
    here = host()
    return ["numpy", *(target for target, needed in _NEEDED.items() if here and here.features.issuperset(needed))]


def chosen_cpu() -> Cpu | None:
    """The best target, or the one that LITEJIT_TARGET names. None stands for the NumPy evaluator."""
    asked = os.environ.get("LITEJIT_TARGET", "").strip().lower()
    if asked == "numpy":
        return None
    here, targets = host(), available_targets()
    if asked and asked not in targets:
        runner = "this CPU" if here else "without llvmlite 0.50 litejit"
        raise ValueError(f"LITEJIT_TARGET is {asked!r}, but {runner} can run only {', '.join(targets)}.")
    if here is None:
        _warn_of_slow_path()
        return None
    target = asked or targets[-1]
    optional = (feature for feature in _OPTIONAL.get(target, ()) if feature in here.features)
    return Cpu(
        target, here.triple, (*_NEEDED[target], *optional), _ARM_TUNING if "neon" in here.features else here.name
    )


def any_cpu(target: str | None = None, system: str | None = None) -> Cpu:
    """Stands for every CPU that can run a target, on a system. Both default to this machine's."""
    here = host()
    if here is None:
        raise RuntimeError("Compiling needs llvmlite 0.50, on x86-64 or 64-bit Arm.")
    target = (target or available_targets()[-1]).lower()
    if target not in _NEEDED:
        raise ValueError(f"There is no target {target!r}: choose from {', '.join(_NEEDED)}.")
    if system is not None and system.lower() not in _SYSTEMS:
        raise ValueError(f"There is no system {system!r}: choose from {', '.join(_SYSTEMS)}.")
    architecture, own_system = here.triple.split("-", 1)
    if features := _NEEDED[target]:
        architecture = "aarch64" if "neon" in features else "x86_64"
    own_system = _SYSTEMS["macos"] if own_system.startswith("apple") else own_system  # Not this Mac's own version.
    triple = f"{architecture}-{_SYSTEMS[system.lower()] if system else own_system}"
    return Cpu(target, triple, features, _ARM_TUNING if "neon" in features else "generic")


@functools.cache
def _warn_of_slow_path() -> None:
    warnings.warn(
        "litejit has no llvmlite 0.50 here, so models run on NumPy: the slow path, with the same results. "
        "Set LITEJIT_TARGET=numpy to choose that without this warning.",
        RuntimeWarning,
        stacklevel=5,
    )
