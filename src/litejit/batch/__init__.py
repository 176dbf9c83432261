"""Scores a whole data set, on this machine's cores or on a Ray cluster."""

from litejit.batch.predictor import Predictor
from litejit.batch.scoring import Summary, score

__all__ = ["Predictor", "Summary", "score"]
