"""The CPU families. A target gives its sizes and the few steps that LLVM does not find by itself."""

from litejit.codegen.targets.arm import Neon, NeonDot, NeonMatrix
from litejit.codegen.targets.generic import Target
from litejit.codegen.targets.x86 import Avx2, Avx512, AvxVnni

TARGETS: dict[str, type[Target]] = {
    "generic": Target,
    "avx2": Avx2,
    "avx2-vnni": AvxVnni,
    "avx512": Avx512,
    "neon": Neon,
    "neon-dotprod": NeonDot,
    "neon-i8mm": NeonMatrix,
}

__all__ = ["TARGETS", "Target"]
