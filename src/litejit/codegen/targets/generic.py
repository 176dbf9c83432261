"""The portable form of each step, on 128-bit vectors."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from litejit.codegen.language import Pointer, Vec, select
from litejit.codegen.language.memory import observe
from litejit.graph.bounds import type_bounds
from litejit.graph.scalar import DType
from litejit.passes.machine import Machine


class Target:
    def __init__(self, features: Collection[str], tuning: str = "") -> None:
        """`features` are LLVM's names for what the code may use, and `tuning` is its name for the CPU."""
        self.features = features
        self.machine = self.describe()
        if tuning.startswith("znver"):  # Zen's shared cache is several times quicker than most.
            self.machine = replace(self.machine, far_bytes=48)

    def describe(self) -> Machine:
        return Machine(vector_bytes=16, registers=16)

    def multiply_add(self, sums: Vec, x: Vec, weights: Vec) -> Vec:
        """Adds to each 32-bit lane the products of the elements in its own share of x and the weights."""
        if sums.dtype.kind == "f":
            return x.intrinsic("fmuladd", weights, sums)
        products = x.convert(np.int32) * weights.convert(np.int32)
        even, odd = (products.shuffle(range(first, products.lanes, 2)) for first in (0, 1))
        return sums + (even + odd)

    def multiply_add_pair(self, sums: Vec, rows: Vec, weights: Vec) -> Vec:
        """Adds each half of the rows times each half of the weights. Only for a machine that `pairs_rows`."""
        raise NotImplementedError

    def repeated(self, x: Vec, period: int) -> Vec:
        """A vector that repeats its first `period` lanes, in the form that `multiply_add` takes most quickly."""
        return x

    def rescale(self, x: Vec, multiplier: Vec, shift: Vec, then_rectified: bool = False) -> Vec:
        """`scalar.rescale`. If it is `then_rectified`, a negative result may be any number up to zero.

        Even and odd lanes are multiplied as the halves of 64-bit lanes, where they already lie.
        """
        lanes = max(x.lanes, 2)
        a, b = (factor.part(0, lanes).frozen().reinterpret(np.int64) for factor in (x, multiplier))
        even = ((a << 32 >> 32) * (b << 32 >> 32) + (1 << 30)) << 1
        odd = ((a >> 32) * (b >> 32) + (1 << 30)) << 1
        upper_halves = [lane + 1 if lane % 2 == 0 else lanes + lane for lane in range(x.lanes)]
        high = even.reinterpret(np.int32).shuffle(upper_halves, odd.reinterpret(np.int32))
        mask = (high.like(1) << shift) - 1
        rounds_up = (high & mask) > (mask >> 1) - (high >> 31)
        return select(rounds_up, (high >> shift) + 1, high >> shift)

    def saturate(self, x: Vec, offset: int, dtype: DType) -> Vec:
        """An int32 plus an offset, clamped into a narrower type."""
        low, high = type_bounds(dtype)
        return (x + offset).at_least(low).at_most(high).convert(dtype)

    def lookup_byte(self, table: Pointer, index: Vec) -> Vec:
        """Entries of a table of 256 bytes."""
        return table.gather(index.convert(np.int32))

    def lookup_word(self, table: Pointer, length: int, index: Vec) -> Vec:
        """Entries of a table of at most eight 32-bit numbers, at int32 indices that lie within it."""
        found, *others = ((table + entry).load(1).shuffle([0] * index.lanes) for entry in range(length))
        for entry, other in enumerate(others):
            found = select(index > entry, other, found)
        return found

    def round_even(self, x: Vec) -> Vec:
        """Adding and subtracting a large number rounds without the C library."""
        size, large = x.intrinsic("fabs"), 2.0 ** int(np.finfo(x.dtype.name).nmant)
        return select(size < large, (size + large - large).intrinsic("copysign", x), x)

    def floor(self, x: Vec) -> Vec:
        nearest = self.round_even(x)
        return select(nearest > x, nearest - 1.0, nearest)

    def truncate(self, x: Vec) -> Vec:
        return self.floor(x.intrinsic("fabs")).intrinsic("copysign", x)

    def rsqrt(self, x: Vec) -> Vec:
        """1 / sqrt(x), within two units in the last place."""
        return x.like(1.0).binary("div", x.intrinsic("sqrt"))

    def ldexp(self, x: Vec, exponent: Vec) -> Vec:
        """x * 2**exponent in float32, for a whole exponent within 250 of zero."""
        whole = (exponent + 1.5 * 2**23).reinterpret(np.int32) - int(np.float32(1.5 * 2**23).view(np.int32))
        half = whole >> 1
        first, second = (((part + 127) << 23).reinterpret(np.float32) for part in (half, whole - half))
        return x * first * second

    def truncated_multiply_add(self, a: Vec, b: Vec, c: Vec) -> Vec:
        """The whole part of the exact a * b + c, as int32. Only for a machine that `truncates_fma`."""
        raise NotImplementedError

    def truncating(self) -> AbstractContextManager[None]:
        """Surrounds a kernel that calls `truncated_multiply_add`."""
        return nullcontext()

    def ticks(self) -> Vec:
        """A counter that rises at a steady rate."""
        return observe("readcyclecounter", np.int64)

    def pause(self) -> None:
        """One round of waiting for another thread."""

    def flushing_subnormals(self) -> AbstractContextManager[None]:
        """Treats subnormal floats as zero, as LiteRT does, where they would be slow."""
        return nullcontext()


class RoundingTarget(Target):
    """A CPU with instructions that round floats to whole numbers."""

    def round_even(self, x: Vec) -> Vec:
        return x.intrinsic("roundeven")

    def floor(self, x: Vec) -> Vec:
        return x.intrinsic("floor")

    def truncate(self, x: Vec) -> Vec:
        return x.intrinsic("trunc")
