"""What the subgraphs of one interpreter share."""

from dataclasses import dataclass, field

from litejit.evaluate import State
from litejit.format import Model


@dataclass
class Engine:
    model: Model
    target: str
    threads: int = 1
    state: State = field(default_factory=State)
