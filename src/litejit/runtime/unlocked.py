"""What a caller who keeps the GIL throughout may do without the engine's lock."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from litejit.evaluate import State
from litejit.graph.scalar import Array
from litejit.runtime.stage import Stage

QUICK_BYTES = 1 << 16
"""So few bytes are copied without releasing the GIL."""


class AtomicRun(np.ndarray[Any, Any]):
    """The words of `protocol.Atomic`."""

    kept: object
    """All that the words point to."""

    @staticmethod
    def of(stage: Stage, state: State) -> "AtomicRun | None":
        """For a stage that is bound to the state, if its program is brief and never returns to Python."""
        if not (stage.session and stage.session.whole_run):
            return None
        objects = state, state.version, stage.inputs
        words = np.array([*stage.session.whole_run, *map(id, objects)], np.int64).view(AtomicRun)
        words.kept = objects, dict(vars(stage.session))
        return words


def quick_views(arrays: Mapping[int, Array]) -> dict[int, Array]:
    """The small arrays of numbers, as views whose shapes no caller can change."""
    plain = {index: x for index, x in arrays.items() if x.ndim and not x.dtype.hasobject}
    return {index: x.view() for index, x in plain.items() if 0 < x.nbytes <= QUICK_BYTES}
