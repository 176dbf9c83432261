"""What the subgraphs of one interpreter share."""

import functools
import hashlib
from typing import TYPE_CHECKING

from litejit.evaluate import State
from litejit.format import Model
from litejit.native import chosen_cpu

if TYPE_CHECKING:
    from litejit.native.pool import Pool


class Engine:
    def __init__(self, model: Model, threads: int) -> None:
        self.model, self.threads = model, threads
        self.cpu = chosen_cpu()
        self.state = State()

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.model.content).hexdigest()

    @functools.cached_property
    def pool(self) -> "Pool":
        from litejit.native.driver import driver_for
        from litejit.native.pool import Pool

        return Pool(self.threads, driver_for(self.cpu).serve)
