"""Runs a subgraph once for each frame of a recording. For compiled code, the loop over frames is native too."""

from collections.abc import Mapping, Sequence

import numpy as np

from litejit.graph.scalar import Array
from litejit.runtime.runner import Runner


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
    from litejit.runtime.frame_loop import loop_of

    stage.bind()
    runner.interrupt()  # No run may start without the lock while the loop uses the arena.
    loop = loop_of(stage.session, engine.state, engine.cpu, len(inputs), len(outputs))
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
