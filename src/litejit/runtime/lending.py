"""Runs a signature that takes and returns caches, such as a transformer's keys and values, with one copy of each.

The code copies a cache from the caller's array to a new one, updates it there, and that is the result. Copying it
into the input tensor first, and out of the output tensor afterwards, would take longer than decoding a token.
"""

import copy
import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np

from litejit.evaluate import State
from litejit.evaluate.arrays import OVERREAD
from litejit.graph.scalar import Array
from litejit.runtime.program import FIRST_ARRAY
from litejit.runtime.readers import Recycler, buffer_address
from litejit.runtime.stage import Stage


class Lender:
    """Valid while the state has the same version."""

    def __init__(self, stage: Stage, state: State) -> None:
        assert stage.session is not None
        self.version, self._session = state.version, copy.copy(stage.session)
        self._session.bind(state)
        indices, caches = [*stage.inputs, *stage.outputs], stage.session.program.caches
        pairs = [(indices[taken - FIRST_ARRAY], indices[given - FIRST_ARRAY]) for taken, given in caches]
        arrays = stage.inputs | stage.outputs
        self.own = {index: arrays[index] for pair in pairs for index in pair}
        """The caches' own arrays."""
        self._taken = [(index, stage.inputs[index], stage.inputs[index].nbytes) for index, _ in pairs]
        self._given = [(index, Recycler(stage.outputs[index]).take) for _, index in pairs]
        self._types = [(index, array.dtype, array.shape) for index, array in stage.inputs.items()]
        self._others = [(index, array) for index, array in stage.inputs.items() if index not in self.own]
        self._move = self._session.mover([space for side in zip(*caches, strict=True) for space in side])

    def fits(self, inputs: Mapping[int, Any]) -> bool:
        for index, dtype, shape in self._types:
            if not (type(x := inputs.get(index)) is np.ndarray and x.dtype is dtype and x.shape == shape):
                return False
        return True

    def run(self, inputs: Mapping[int, Array], lent: dict[int, Array]) -> None:
        """Puts the arrays that then stand for the caches' tensors in `lent`."""
        lent.update(self.own)  # The last results may be spare now.
        for index, held in self._others:
            held[...] = inputs[index]
        addresses = []
        for index, held, size in self._taken:
            address = buffer_address(array) if (array := inputs[index]).flags.carray else 0
            if address and -(address + size) % mmap.PAGESIZE >= OVERREAD:  # The next page need not exist.
                lent[index] = array
            else:
                held[...], address = array, buffer_address(held)
            addresses.append(address)
        for index, take in self._given:
            lent[index], address = take()
            addresses.append(address)
        self._move(addresses)
        self._session.run()
