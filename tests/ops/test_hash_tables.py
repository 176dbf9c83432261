"""Hash tables, and HASHTABLE_LOOKUP."""

import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Input,
    Output,
    assert_matches_litert,
    build_model,
    one_operator,
    random_array,
    run_litejit,
)

WORDS, NUMBERS = np.array([b"a", b"", b"cat", b"a"], object), np.int64([5, -1, 2**40, 5])


def table(graph, keys, values):
    types = {"key_dtype": keys.dtype, "value_dtype": values.dtype}
    return graph.op("HASHTABLE", [], Output("RESOURCE", shape=[1]), table_id=3, **types)


def importing(graph, keys, values):
    graph.op("HASHTABLE_IMPORT", [table(graph, keys, values), Const(keys), Const(values)], [])
    return graph


def finding(graph, wanted, default):
    handle = table(graph, wanted, default)
    found = graph.op("HASHTABLE_FIND", [handle, Input(wanted), Const(default)], default.dtype)
    return build_model(graph.returns(found, graph.op("HASHTABLE_SIZE", [handle], np.int64)))


def test_strings_to_numbers_imported_once():
    graph = Graph()
    graph.op("CALL_ONCE", [], [], init_subgraph_index=importing(Graph(), WORDS, np.int64([1, 2, 3, 4])))
    model = finding(graph, np.array([[b"cat", b"dog"], [b"", b"a"]], object), np.int64([-9]))
    found, size = assert_matches_litert(model, repeat=2)
    assert (found.tolist(), size.tolist()) == ([[3, -9], [2, 1]], [3])


@pytest.mark.parametrize("wanted", [np.int64([2**40, 7, 5, -1]), NUMBERS[:0]], ids=["full", "empty"])
def test_the_first_import_wins(wanted):
    graph = importing(importing(Graph(), NUMBERS, WORDS), np.int64([7, 5]), WORDS[1:3])
    assert_matches_litert(finding(graph, wanted, np.array([b"?"], object)), repeat=2)


@pytest.mark.parametrize(
    ("imported", "message"),
    [(None, "before anything"), ((NUMBERS, NUMBERS), "cannot map INT64 to INT64"), ((WORDS, NUMBERS[:2]), "differ")],
)
def test_table_errors(imported, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(finding(importing(Graph(), *imported) if imported else Graph(), WORDS, NUMBERS))


@pytest.mark.parametrize(("shape", "dtype"), [((4, 2, 3), np.float32), ((4,), np.int8), ((4,), object)])
@pytest.mark.parametrize("wanted", [[1234, -292, -11, 0, 5000, 7, 3], []], ids=["full", "empty"])
def test_lookup(rng, shape, dtype, wanted):
    inputs = [np.int32(wanted), np.int32([-11, 0, 7, 1234]), random_array(rng, shape, dtype)]
    assert_matches_litert(one_operator("HASHTABLE_LOOKUP", inputs, [dtype, np.uint8]))


def test_lookup_needs_a_row_for_each_key():
    with pytest.raises(RuntimeError, match="2 keys"):
        run_litejit(one_operator("HASHTABLE_LOOKUP", [[1], [1, 2], [1.0]], [np.float32, np.uint8]))


@pytest.mark.parametrize("count", [1, 2, 3, 8, 37, 300])
def test_lookup_finds_every_key(rng, count):
    keys = np.sort(rng.choice(np.arange(-400, 400, dtype=np.int32), count, replace=False))
    inputs = [np.arange(-402, 402, dtype=np.int32), keys, random_array(rng, (count, 2))]
    assert_matches_litert(one_operator("HASHTABLE_LOOKUP", inputs, [np.float32, np.uint8]))


@pytest.mark.parametrize("size", [0, 1, 500])
def test_a_vocabulary(rng, target, size):
    words, graph = np.array([b"word %d" % n for n in range(200)], object), Graph()
    numbers = rng.integers(-(2**63), 2**63, 150)
    graph.op("CALL_ONCE", [], [], init_subgraph_index=importing(Graph(), words[:150], numbers))
    calls = [[rng.choice(words, size)] for _ in range(3)]
    assert_matches_litert(finding(graph, calls[0][0], np.int64([-1])), *calls)
