"""Replaces a costly formula from one byte to one byte by a table."""

import numpy as np

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.scalar import Expr
from litejit.passes.machine import Machine
from litejit.passes.steps import CORES, READS

_FREE = frozenset({"literal", "bitcast"})


def tabulate_bytes(formula: Expr, machine: Machine) -> Expr:
    sources = byte_sources(formula)
    worth = 4 if machine.shuffles_bytes else 16
    done: dict[Expr, Expr] = {}

    def visit(expr: Expr) -> Expr:
        if expr not in done:
            done[expr] = table_for(expr) if is_worth_it(expr) else with_args(expr, tuple(map(visit, expr.args)))
        return done[expr]

    def is_worth_it(expr: Expr) -> bool:
        if not _is_byte(expr) or len(sources[expr]) != 1 or sources[expr] == (expr,):
            return False
        parts = set(scalar.walk(expr)).difference(*map(scalar.walk, sources[expr]))
        return sum(worth if part.op == "lookup" else part.op not in _FREE for part in parts) >= worth

    def table_for(expr: Expr) -> Expr:
        (source,) = sources[expr]
        table = evaluate_formula(abstracted(expr, [source]), [np.arange(256, dtype=np.uint8).view(source.dtype)])
        return scalar.lookup(table, visit(source).bitcast(np.uint8))

    return visit(formula)


def byte_sources(formula: Expr) -> dict[Expr, tuple[Expr, ...]]:
    """For each part, the parts that alone decide its value: reads, cores, or the first bytes made of wider ones."""
    sources: dict[Expr, tuple[Expr, ...]] = {}
    for part in scalar.walk(formula):
        found = tuple(dict.fromkeys(source for arg in part.args for source in sources[arg]))
        opaque = part.op in CORES or part.op in READS or part.op == "scatter"
        is_first_byte = _is_byte(part) and not (len(found) == 1 and _is_byte(found[0])) and part.op != "literal"
        sources[part] = (part,) if opaque or is_first_byte else found
    return sources


def abstracted(expr: Expr, parts: list[Expr]) -> Expr:
    """The expression with the parts as its arguments."""
    done = {part: scalar.argument(position, part.dtype) for position, part in enumerate(parts)}
    for part in scalar.walk(expr):
        if part not in done:
            done[part] = with_args(part, tuple(done[arg] for arg in part.args))
    return done[expr]


def with_args(expr: Expr, args: tuple[Expr, ...]) -> Expr:
    return Expr(expr.op, expr.dtype, args, expr.detail)


def _is_byte(expr: Expr) -> bool:
    return expr.dtype.itemsize == 1 and expr.dtype.kind in "iu"
