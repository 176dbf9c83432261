"""The CPU families. A target gives its sizes and the few steps that LLVM does not find by itself."""

from litejit.codegen.targets.generic import Target
from litejit.codegen.targets.x86 import Avx2, Avx512

TARGETS: dict[str, type[Target]] = {"generic": Target, "avx2": Avx2, "avx512": Avx512}

__all__ = ["TARGETS", "Target"]
