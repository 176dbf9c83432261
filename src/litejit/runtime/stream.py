"""Runs a subgraph once for each frame of a recording. For compiled code, the loop over frames is native too."""

import copy
import dataclasses
import functools
import weakref
from collections.abc import Mapping, Sequence

import numpy as np

from litejit.codegen.frames import Cursor
from litejit.evaluate import State, padded_zeros
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array
from litejit.native import Cpu, cache
from litejit.runtime.program import Step
from litejit.runtime.runner import Runner
from litejit.runtime.session import Session, library_of
from litejit.runtime.sharing import COMPILER_LOCK

_loops: "weakref.WeakKeyDictionary[Session, _Loop]" = weakref.WeakKeyDictionary()


def run_frames(runner: Runner, inputs: Mapping[int, Array], outputs: Sequence[int]) -> list[Array]:
    """The inputs and the results have a first axis of frames."""
    lengths = sorted({len(frames) for frames in inputs.values()})
    if len(lengths) != 1:
        raise ValueError(f"A stream needs inputs that all have one number of frames, not {lengths}.")
    [count] = lengths
    if count:
        runner.feed({index: frames[0, ...] for index, frames in inputs.items()})
    else:
        runner.feed({index: np.zeros(frames.shape[1:], frames.dtype) for index, frames in inputs.items()})
        return [np.empty((0, *runner.shapes[index]), runner.subgraph.tensors[index].dtype) for index in outputs]
    stage, engine = runner.prepared(), runner.engine
    is_plain = all(i in runner.arrays and not runner.arrays[i].dtype.hasobject for i in (*inputs, *outputs))
    if not (is_plain and engine.cpu and stage.session and stage.outline.stop is None):
        return _one_by_one(runner, inputs, outputs, count)
    stage.bind()
    loop, purpose = _loops.get(stage.session), (engine.state.version, len(inputs), len(outputs))
    if loop is None or loop.purpose != purpose:
        loop = _loops[stage.session] = _Loop(stage.session, engine.state, engine.cpu, purpose)
    results = [np.empty((count, *runner.arrays[i].shape), runner.arrays[i].dtype) for i in outputs]
    sources = [np.ascontiguousarray(frames, runner.arrays[index].dtype) for index, frames in inputs.items()]
    loop.run([runner.arrays[index] for index in (*inputs, *outputs)], [*sources, *results])
    return results


def _one_by_one(runner: Runner, inputs: Mapping[int, Array], outputs: Sequence[int], count: int) -> list[Array]:
    columns: list[list[Array]] = [[] for _ in outputs]
    for position in range(count):
        runner.feed({index: frames[position, ...] for index, frames in inputs.items()})
        runner.run()
        for index, column in zip(outputs, columns, strict=True):
            column.append(np.array(runner.array(index)))
            if column[-1].shape != column[0].shape:
                shapes = f"{list(column[0].shape)} in frame 0 and {list(column[-1].shape)} in frame {position}"
                raise ValueError(f"The output {runner.subgraph.tensors[index].name!r} cannot be stacked: {shapes}.")
    return [np.stack(column) for column in columns]


class _Loop:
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
            self._library = library_of(_copying_code(cpu), ["copy_frame"])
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
    key = cache.key_of("copy_frame", cpu)
    if entry := cache.load(key):
        return bytes(entry[1][0])
    from litejit.codegen.frames import frame_functions
    from litejit.native.llvm import compile_object

    cache.save(key, None, [code := compile_object(frame_functions().values(), cpu)])
    return code
