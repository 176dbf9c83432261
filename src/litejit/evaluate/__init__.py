"""Runs primitives with NumPy: constant folding, the fallback, and the oracle for generated code."""

from litejit.evaluate.arrays import padded_zeros
from litejit.evaluate.formulas import evaluate_formula
from litejit.evaluate.graphs import evaluate_graph, evaluate_node
from litejit.evaluate.primitives import identity_of, strided
from litejit.evaluate.state import State

__all__ = ["State", "evaluate_formula", "evaluate_graph", "evaluate_node", "identity_of", "padded_zeros", "strided"]
