"""The native entry point, which walks a table of steps, and the loop of a worker thread.

Both are the same for every model. `litejit.codegen.protocol` describes the memory that they read.
"""

from collections.abc import Sequence

import numpy as np

from litejit.codegen.language import Function, Index, Pointer, Vec, arguments, loop, repeat, select, when
from litejit.codegen.language.memory import invoke
from litejit.codegen.language.structure import as_scalar
from litejit.codegen.protocol import Row, Slot
from litejit.codegen.targets import Target

JUMPS_PER_CALL = 1 << 14
"""After so many jumps back the call returns, so that Python can see Ctrl-C and then resume."""
IDLE_ROUNDS = 1 << 14
"""How often a worker looks for work before it returns to Python and sleeps: about 0.3 ms."""


def driver_functions(target: Target) -> dict[str, str]:
    with Function().writing() as run:
        stopped_at = _run(target, *arguments(2))
    with Function().writing() as serve:
        _serve(target, *arguments(1))
    return {"run": run.text("run", 2, returns=stopped_at.name), "serve": serve.text("serve", 1)}


def _run(target: Target, first_row: Vec, pool: Vec) -> Vec:
    """Takes steps from a row on. Returns the address of the row that it did not take: 0 at the end."""

    def take_step(address: Vec, jumps: Vec) -> tuple[Vec, Sequence[Vec]]:
        row = Pointer.at(address, np.int64)
        kernel, items = (row + Row.KERNEL).load(), (row + Row.ITEMS).load()
        is_shared = (row + Row.THREADS).load() > 1
        with when(kernel.differs(0) & (is_shared ^ 1)):
            invoke(kernel, address + 8 * Row.OPERANDS, as_scalar(0), items)
        with when(is_shared):
            _share(address, pool)
        flag = Pointer.at((row + Row.FLAG).load(), np.uint8).acquire()
        following = select(flag.differs(0), (row + Row.IF_SET).load(), (row + Row.IF_CLEAR).load())
        jumps += (following <= address).convert(np.int64)
        return ((following & 1).equals(0) & following.differs(0) & (jumps < JUMPS_PER_CALL)), [following, jumps]

    running = _slot(pool, 0) + Slot.RUNNING
    running.release(as_scalar(1))
    with target.flushing_subnormals():
        stopped_at, _ = repeat([first_row, as_scalar(0)], take_step)
    running.release(as_scalar(0))
    return stopped_at


def _slot(pool: Vec, number: Index) -> Pointer:
    return Pointer.at(pool + number * 8 * Slot.WORDS, np.int64)


def _share(address: Vec, pool: Vec) -> None:
    """Offers each thread an equal share of the items. What is still untaken after this thread's own is done here."""
    threads, pieces = ((Pointer.at(address, np.int64) + field).load() for field in (Row.THREADS, Row.PIECES))
    with loop(0, threads) as number:
        slot = _slot(pool, threads - 1 - number)
        (slot + Slot.ROW).store(address)
        (slot + Slot.DONE).store(as_scalar(0))
        (slot + Slot.LEFT).release(pieces)
    with loop(0, threads) as number:
        _drain(_slot(pool, number))
    with loop(0, threads) as number:
        repeat([], lambda: ((_slot(pool, number) + Slot.DONE).acquire() < pieces, []))


def _drain(slot: Pointer) -> Vec:
    """Does pieces of a share until none is left. Returns how many there were at first."""

    def take(most: Vec) -> tuple[Vec, Sequence[Vec]]:
        left = (slot + Slot.LEFT).acquire()
        with when(left > 0), when((slot + Slot.LEFT).swap_if(left, left - 1)):
            _do_piece(slot, left)
            (slot + Slot.DONE).increment()
        return left > 1, [most.at_least(left)]

    return repeat([as_scalar(0)], take)[0]


def _do_piece(slot: Pointer, left: Vec) -> None:
    address = (slot + Slot.ROW).acquire()
    row = Pointer.at(address, np.int64)
    kernel, items, threads, pieces = ((row + f).load() for f in (Row.KERNEL, Row.ITEMS, Row.THREADS, Row.PIECES))
    piece = ((slot + Slot.NUMBER).load() + 1) * pieces - left
    begin, end = (items * edge // (threads * pieces) for edge in (piece, piece + 1))
    invoke(kernel, address + 8 * Row.OPERANDS, begin, end)


def _serve(target: Target, slot_address: Vec) -> None:
    """Takes what is offered in one slot, and helps the thread before, until no run has come for a while."""
    slot = Pointer.at(slot_address, np.int64)
    running = slot + ((slot + Slot.NUMBER).load() * -Slot.WORDS + Slot.RUNNING)

    def look(idle: Vec) -> tuple[Vec, Sequence[Vec]]:
        found = _drain(slot)
        with when(found > 1):
            _drain(slot + -Slot.WORDS)
        target.pause()
        idle = select(found > 0, as_scalar(0), idle + 1)
        return idle < IDLE_ROUNDS, [idle]

    def wait() -> tuple[Vec, Sequence[Vec]]:
        repeat([as_scalar(0)], look)
        return running.acquire().differs(0), []

    with target.flushing_subnormals():
        repeat([], wait)
