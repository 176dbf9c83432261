"""Activation functions."""

from litejit.graph import scalar
from litejit.graph.scalar import Expr


def logistic(x: Expr) -> Expr:
    return 1 / (1 + scalar.exp(-x))
