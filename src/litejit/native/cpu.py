"""Chooses the target from what this CPU offers."""

import functools
import os
from typing import NamedTuple

_AVX2 = ("avx2", "fma", "bmi2")
_NEEDED = {
    "generic": (),
    "avx2": _AVX2,
    "avx512": (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"),
}
_OPTIONAL = {"avx512": ("avx512vbmi", "avx512vbmi2")}


class Cpu(NamedTuple):
    """All that generated code depends on."""

    target: str
    triple: str
    features: tuple[str, ...]
    tuning: str


@functools.cache
def _host() -> tuple[str, str, frozenset[str]]:
    from llvmlite import binding

    features = frozenset(name for name, present in binding.get_host_cpu_features().items() if present)
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def available_targets() -> list[str]:
    """From the slowest to the fastest."""
    return ["numpy", *(target for target, needed in _NEEDED.items() if _host()[2].issuperset(needed))]


def chosen_cpu() -> Cpu | None:
    """The best target, or the one that LITEJIT_TARGET names. None stands for the NumPy evaluator."""
    target = os.environ.get("LITEJIT_TARGET", "").lower() or available_targets()[-1]
    if target == "numpy":
        return None
    if target not in available_targets():
        raise ValueError(f"LITEJIT_TARGET is {target!r}, but this CPU can run only {', '.join(available_targets())}.")
    triple, name, features = _host()
    return Cpu(target, triple, (*_NEEDED[target], *(f for f in _OPTIONAL.get(target, ()) if f in features)), name)
