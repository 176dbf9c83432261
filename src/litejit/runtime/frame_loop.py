"""Runs a compiled stage on all frames of a recording in one native call."""

import copy
import dataclasses
import functools
import weakref
from collections.abc import Sequence

import numpy as np

from litejit.codegen.streaming import Cursor, frame_functions
from litejit.evaluate import State, padded_zeros
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array
from litejit.native import Cpu
from litejit.native.driver import common_code
from litejit.runtime.program import Step
from litejit.runtime.session import Session, library_of
from litejit.runtime.sharing import COMPILER_LOCK

_loops: "weakref.WeakKeyDictionary[Session, FrameLoop]" = weakref.WeakKeyDictionary()


def loop_of(session: Session, state: State, cpu: Cpu, inputs: int, outputs: int) -> "FrameLoop":
    """The session's loop for so many inputs and outputs. It is laid out anew when the state's arrays have changed."""
    purpose = state.version, inputs, outputs
    if session not in _loops or _loops[session].purpose != purpose:
        _loops[session] = FrameLoop(session, state, cpu, purpose)
    return _loops[session]


class FrameLoop:
    """A session's own steps, between steps that copy a frame in and out. The last one jumps back."""

    def __init__(self, session: Session, state: State, cpu: Cpu, purpose: tuple[int, int, int]) -> None:
        self.purpose, (_, self._inputs, outputs) = purpose, purpose
        self._cursors = padded_zeros(Type((self._inputs + outputs, Cursor.WORDS), np.dtype(np.int64)))
        shift, own = self._inputs, session.program.steps

        def copy_step(cursor: int, position: int) -> Step:
            return Step(position + 1, symbol="copy_frame", operands=((-1, 8 * Cursor.WORDS * cursor),))

        steps = [copy_step(cursor, cursor) for cursor in range(shift)]
        steps += [step._replace(following=step.following + shift, if_clear=step.if_clear + shift) for step in own]
        steps += [copy_step(cursor, cursor + len(own)) for cursor in range(shift, shift + outputs)]
        steps.append(Step(0, flag=(-1, 8 * Cursor.HAS_MORE), if_clear=len(steps) + 1))
        with COMPILER_LOCK:
            self._library = library_of(_copying_code(cpu), ("copy_frame",))
        self._session = copy.copy(session)
        self._session.program = dataclasses.replace(session.program, steps=steps)
        self._session.kernels = session.kernels | self._library.addresses
        self._session.bind(state, [self._cursors])

    def run(self, tensors: Sequence[Array], recordings: Sequence[Array]) -> None:
        """Both list the inputs and then the outputs."""
        for position, (cursor, tensor, frames) in enumerate(zip(self._cursors, tensors, recordings, strict=True)):
            moving, fixed = (frames.ctypes.data, tensor.nbytes), (tensor.ctypes.data, 0)
            source, destination = (moving, fixed) if position < self._inputs else (fixed, moving)
            cursor[: Cursor.HAS_MORE] = *source, *destination, tensor.nbytes, len(frames)
        self._session.run()


@functools.cache
def _copying_code(cpu: Cpu) -> bytes:
    return common_code("copy_frame", cpu, frame_functions)
