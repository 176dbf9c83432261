"""The native entry point, which walks a table of steps, and the loop of a worker thread.

Both are the same for every model. `litejit.codegen.protocol` describes the memory that they read.
"""

from collections.abc import Sequence

import numpy as np

from litejit.codegen.language import Function, Pointer, Vec, arguments, loop, repeat, select, when
from litejit.codegen.language.memory import invoke
from litejit.codegen.language.structure import as_scalar
from litejit.codegen.protocol import Row, Slot, Status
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
            _share(target, address, pool)
        flag = Pointer.at((row + Row.FLAG).load(), np.uint8).acquire()
        following = select(flag.differs(0), (row + Row.IF_SET).load(), (row + Row.IF_CLEAR).load())
        jumps += (following <= address).convert(np.int64)
        return ((following & 1).equals(0) & following.differs(0) & (jumps < JUMPS_PER_CALL)), [following, jumps]

    with target.flushing_subnormals():
        stopped_at, _ = repeat([first_row, as_scalar(0)], take_step)
    return stopped_at


def _share(target: Target, address: Vec, pool: Vec) -> None:
    """Offers each worker an equal part of the items. A part that is still untaken at the end is done here."""
    threads = (Pointer.at(address, np.int64) + Row.THREADS).load()

    def slot(number: Vec | int) -> Pointer:
        return Pointer.at(pool + number * 8 * Slot.WORDS, np.int64)

    with loop(1, threads) as number:
        (slot(number) + Slot.ROW).store(address)
        (slot(number) + Slot.STATUS).release(as_scalar(Status.OFFERED))
    _do_part(address, as_scalar(0))
    with loop(1, threads) as number:
        _take_offer(slot(number), as_scalar(number))
    with loop(1, threads) as number:

        def wait() -> tuple[Vec, Sequence[Vec]]:
            return (slot(number) + Slot.STATUS).acquire().differs(Status.IDLE), []

        repeat([], wait)


def _take_offer(slot: Pointer, number: Vec) -> Vec:
    status = slot + Slot.STATUS
    is_offered = status.acquire().equals(Status.OFFERED)
    with when(is_offered), when(status.swap_if(as_scalar(Status.OFFERED), as_scalar(Status.TAKEN))):
        _do_part((slot + Slot.ROW).acquire(), number)
        status.release(as_scalar(Status.IDLE))
    return is_offered


def _do_part(address: Vec, number: Vec) -> None:
    row = Pointer.at(address, np.int64)
    kernel, items, threads = ((row + field).load() for field in (Row.KERNEL, Row.ITEMS, Row.THREADS))
    invoke(kernel, address + 8 * Row.OPERANDS, items * number // threads, items * (number + 1) // threads)


def _serve(target: Target, slot_address: Vec) -> None:
    """Takes what is offered in one slot, until nothing has come for a while."""
    slot = Pointer.at(slot_address, np.int64)

    def look(idle: Vec) -> tuple[Vec, Sequence[Vec]]:
        idle = select(_take_offer(slot, (slot + Slot.NUMBER).load()), as_scalar(0), idle + 1)
        target.pause()
        return idle < IDLE_ROUNDS, [idle]

    with target.flushing_subnormals():
        repeat([as_scalar(0)], look)
