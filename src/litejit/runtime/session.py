"""A program bound to memory, ready to run."""

import ctypes
import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from litejit.codegen.protocol import Row
from litejit.evaluate import State, padded_zeros, strided
from litejit.evaluate.arrays import guard_mode
from litejit.evaluate.graphs import fail_check
from litejit.evaluate.guards import check_canaries
from litejit.graph.nodes import Type, Value, blame
from litejit.graph.scalar import Array
from litejit.native.cpython import address_of
from litejit.native.driver import Driver
from litejit.native.llvm import Library
from litejit.native.pool import Pool
from litejit.runtime.program import Program, PythonStep, Region, Step

CYCLES_PER_THREAD = 1200
"""The least work that repays handing it to another thread."""
CYCLES_PER_PIECE, MOST_PIECES = 15_000, 8
"""A thread's share is cut up if it is large, so that a slow or late thread holds the others up less."""
CYCLES_HOLDING_GIL = 20_000
"""A program of less work is brief: handing over the GIL would cost more than it gains."""
CYCLES_PER_SLOW_ROUND = 200_000
"""A loop with more work in a round returns to Python after each, so that Ctrl-C is seen soon."""

_LIBRARIES: weakref.WeakValueDictionary[bytes, Library] = weakref.WeakValueDictionary()
_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.int64)


def library_of(code: bytes, symbols: tuple[str, ...]) -> Library:
    """The code, loaded once for all who use it."""
    return _LIBRARIES.get(code) or _LIBRARIES.setdefault(code, Library(code, symbols))


class Session:
    start: Callable[[], int]
    """Begins a run, with as little Python as can be. Unless it returns 0, pass what it returns to `finish`."""
    whole_run: tuple[int, int, int] | None
    """For a brief program that never returns to Python: the address of a function that runs it, and its arguments."""

    def __init__(
        self, program: Program, arrays: Sequence[Array], python_parts: Sequence[Any], driver: Driver, pool: Pool
    ) -> None:
        """`arrays` are the inputs and then the outputs."""
        self.program, self._parts, self._driver, self._pool = program, python_parts, driver, pool
        symbols = sorted({step.symbol for step in program.steps if step.symbol})
        self._library = library_of(program.code, tuple(symbols)) if symbols else None
        self.kernels = self._library.addresses if self._library else {}
        arena = padded_zeros(Type((program.arena_size,), _BYTE))
        blobs = program.constants, program.weights.data if program.weights else b""
        self._leading = [arena, *(np.frombuffer(blob, _BYTE) for blob in blobs), *arrays]
        self._objects = [*map(self._own_array, program.objects)]
        self._is_guarded = bool(guard_mode())

    def bind(self, state: State, more_spaces: Sequence[Array] = ()) -> None:
        """Lays out the table of steps. It must be called again when the state's arrays have changed."""
        steps = self.program.steps
        self._spaces = [*self._leading, *(state.arrays[key] for key in self.program.variable_keys), *self._objects]
        self._spaces += more_spaces
        self._table, self._rows = self._lay_out(steps)
        self._calls = {
            row: (self._python_call(self.program.python_steps[step.python]), step.origin, self._rows[step.following])
            for step, row in zip(steps, self._rows, strict=False)
            if step.python is not None
        }
        self._is_shared = any(self._threads(step) > 1 for step in steps)
        self._make_entries()

    def mover(self, spaces: Sequence[int]) -> Callable[[Sequence[int]], None]:
        """A function that gives these spaces other addresses. Only kernels may use them."""
        numbers, first = {space: number for number, space in enumerate(spaces)}, self._table.ctypes.data
        uses = [
            ((row - first) // 8 + Row.OPERANDS + position, numbers[space], start)
            for step, row in zip(self.program.steps, self._rows, strict=False)
            for position, (space, start) in enumerate(step.operands)
            if space in numbers
        ]
        (words, which, starts), table = np.array(uses).T.copy(), self._table

        def move(addresses: Sequence[int]) -> None:
            table[words] = np.array(addresses)[which] + starts

        return move

    def run(self) -> None:
        if row := self.start():
            self.finish(row)

    def finish(self, row: int) -> None:
        while row:
            if row in self._calls:
                row = self._take_python_step(row)
                continue
            if self._is_shared and self._pool.sleepers:
                self._pool.wake()
            row = self._driver.run(row & ~1, self._pool.address)
        if self._is_guarded:
            check_canaries(self._spaces)

    def _make_entries(self) -> None:
        steps, first = self.program.steps, self._rows[0]
        self.start, self.whole_run = lambda: first, None
        if self._is_shared or self._is_guarded or not first or first & 1:
            return
        loops = any(target <= position for position, step in enumerate(steps) for target in _targets(step))
        is_brief = not loops and sum(step.cycles for step in steps) < CYCLES_HOLDING_GIL
        # ctypes is quickest with no argument types to check, and arguments that are converted already.
        address = address_of(self._driver.run)
        arguments = [*map(ctypes.c_void_p.from_param, (first, self._pool.address))]
        prototype = ctypes.PYFUNCTYPE if is_brief else ctypes.CFUNCTYPE
        self.start = functools.partial(prototype(ctypes.c_int64)(address), *arguments)
        if is_brief and not self._calls:
            self.whole_run = address, first, self._pool.address

    def _own_array(self, entry: tuple[int, int | None] | Value) -> Array:
        if not isinstance(entry, Value):
            size, part = entry
            return np.full(size, None) if part is None else np.ravel(self._parts[part].constant)
        array = padded_zeros(entry.type)
        if entry.constant is not None:
            array[...] = entry.constant
        return array

    def _take_python_step(self, row: int) -> int:
        call, origin, following = self._calls[row]
        try:
            call()
        except Exception:
            with blame(origin):
                raise
        return following

    def _lay_out(self, steps: Sequence[Step]) -> tuple[Array, list[int]]:
        """The table, and the address that leads to each step. One more address, 0, ends the run."""
        sizes = [Row.OPERANDS + len(step.operands) for step in steps]
        table = padded_zeros(Type((sum(sizes),), _WORD))
        starts = (table.ctypes.data + 8 * np.cumsum([0, *sizes])).tolist()
        rows = [start + (step.python is not None) for start, step in zip(starts, steps, strict=False)] + [0]
        bases, words = [space.ctypes.data for space in self._spaces], list[int]()
        cycles = [0, *itertools.accumulate(step.cycles for step in steps)]
        for position, step in enumerate(steps):
            kernel = self.kernels[step.symbol] if step.symbol else 0
            flag = bases[step.flag[0]] + step.flag[1] if step.flag else starts[0]
            jumps = [rows[to] | (cycles[position + 1] - cycles[to] > CYCLES_PER_SLOW_ROUND) for to in _targets(step)]
            threads = self._threads(step)
            pieces = min(step.items // threads, int(step.cycles / threads // CYCLES_PER_PIECE), MOST_PIECES)
            words += [kernel, step.items, threads, max(pieces, 1), flag, *jumps]
            words += [bases[space] + start for space, start in step.operands]
        table[:] = words
        return table, rows

    def _threads(self, step: Step) -> int:
        return max(min(self._pool.threads, step.items, int(step.cycles // CYCLES_PER_THREAD)), 1)

    def _python_call(self, step: PythonStep) -> Callable[[], None]:
        inputs, outputs = ([*map(self._view, regions)] for regions in (step.inputs, step.outputs))
        if step.function == "fail":
            return lambda: fail_check(step.message, *inputs)
        function = (lambda x: [x]) if isinstance(step.function, str) else self._parts[step.function]

        def call() -> None:
            for output, result in zip(outputs, function(*inputs), strict=True):
                fits = type(result) is np.ndarray and result.shape == output.shape
                output[...] = result if fits else np.asarray(result, output.dtype).reshape(output.shape)

        is_exact = all(x.dtype.kind in "Oiub" for x in inputs + outputs) and any(x.dtype.hasobject for x in inputs)
        return call if is_exact else np.errstate(all="ignore")(call)

    def _view(self, region: Region) -> Array:
        space, start, dtype, layout = region
        flat = self._spaces[space].reshape(-1)
        if not dtype.hasobject:
            flat = flat.view(np.uint8)[start:]
            flat = flat[: len(flat) - len(flat) % dtype.itemsize].view(dtype)
        return strided(flat, layout)


def _targets(step: Step) -> tuple[int, int]:
    """The next step if the flag is set, and if it is clear."""
    return step.following, step.if_clear if step.flag else step.following
