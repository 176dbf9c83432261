"""Random programs of loops, branches and variables. They compute on int32, so results must be equal."""

import numpy as np
import pytest
from support import Const, Graph, Input, Output, build_model, random_array
from support.control import assign, like, read, repeat


class Programs:
    """Every value is a square matrix of one size, so that any can take the place of any other."""

    def __init__(self, rng):
        self.rng, self.size = rng, int(rng.choice([2, 3, 5, 8, 17]))

    def some(self, values, count):
        """Later values are likelier. One may come twice."""
        return [values[int(len(values) * self.rng.random() ** 0.6)] for _ in range(count)]

    def matrix(self):
        return Output(np.int32, shape=(self.size, self.size))

    def index(self, graph, x, limit):
        """A number below the limit that depends on the data."""
        total = graph.op("SUM", [x, Const([0, 1])], np.int32)
        return graph.op("FLOOR_MOD", [total, Const(limit)], np.int32)

    def block(self, graph, values, results, depth):
        values = list(values)
        for _ in range(self.rng.integers(0 if depth else 3, 5 if depth else 8)):
            values += self.statement(graph, values, depth)
        return self.some(values, results)

    def statement(self, graph, values, depth):
        rng, (x, y), count = self.rng, self.some(values, 2), self.rng.integers(1, 4)
        simple = ["arithmetic", "arithmetic", "transpose", "roll", "update", "read", "assign"]
        match rng.choice(simple + ["loop", "branch"] * (2 - depth)):
            case "arithmetic":
                return [graph.op(rng.choice(["ADD", "SUB", "MAXIMUM", "BITWISE_XOR"]), [x, y], self.matrix())]
            case "transpose":
                name, axes = ("TRANSPOSE", [1, 0]) if rng.random() < 0.5 else ("REVERSE_V2", [count % 2])
                return [graph.op(name, [x, Const(np.int32(axes))], self.matrix())]
            case "roll":
                rest = graph.op("SLICE", [x, Const([1, 0]), Const([-1, -1])], np.int32)
                return [graph.op("CONCATENATION", [rest, self.row(graph, y)], self.matrix(), axis=0)]
            case "update":
                start = graph.op("PACK", [self.index(graph, y, self.size), Const(0)], np.int32, values_count=2)
                return [graph.op("DYNAMIC_UPDATE_SLICE", [x, self.row(graph, y), start], self.matrix())]
            case "read":
                value = read(graph, rng.choice(["u", "v"]), dtype=np.int32)
                value.shape = x.shape
                return [value]
            case "assign":
                assign(graph, x, rng.choice(["u", "v"]))
                return []
            case "loop":

                def step(body, _, *carried):
                    return self.block(body, carried, count, depth + 1)

                return repeat(graph, self.index(graph, x, 4), step, *self.some(values, count))
        inputs = self.some(values, rng.integers(1, 4))
        then, otherwise = (Graph(*map(like, inputs)) for _ in range(2))
        for branch in then, otherwise:
            branch.returns(*self.block(branch, branch.inputs, count, depth + 1))
        condition = graph.op("EQUAL", [self.index(graph, x, 2), Const(0)], np.bool_)
        outputs = [self.matrix() for _ in range(count)]
        return graph.op("IF", [condition, *inputs], outputs, then_subgraph_index=then, else_subgraph_index=otherwise)

    def row(self, graph, x):
        index = graph.op("RESHAPE", [self.index(graph, x, self.size), Const([1])], np.int32)
        return graph.op("GATHER", [x, index], np.int32)


@pytest.mark.cases(6)
def test_program(rng, check):
    programs, start = Programs(rng), Graph()
    shape = programs.matrix().shape
    calls = [[random_array(rng, shape, np.int32) for _ in range(2)] for _ in range(6)]
    for name in "uv":
        assign(start, Const(random_array(rng, shape, np.int32)), name)
    main = Graph(*map(Input, calls[0]))
    main.op("CALL_ONCE", [], [], init_subgraph_index=start)
    results = programs.block(main, main.inputs, 4, 0)
    variables = [read(main, name, dtype=np.int32) for name in "uv"]
    check(build_model(main.returns(*dict.fromkeys(results), *variables)), *calls)
