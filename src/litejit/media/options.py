"""The choices that `litejit run` and `litejit batch` share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from litejit.media.labels import Labels


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the model. Each field is the flag of the same name."""

    labels: Labels | None = None
    top: int | None = None
    threshold: float = 0.5
    raw: bool = False
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    sample_rate: int | None = None
    window: float | None = None
    hop: float | None = None

    def __post_init__(self) -> None:
        for name in ("top", "sample_rate", "window", "hop"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"--{name} must be above 0, not {value}")
        if math.isnan(self.threshold):
            raise ValueError("--threshold must be a number")
        if self.raw and (self.labels or self.top):
            raise ValueError("--raw gives values and no classes, so it takes no --labels or --top")
