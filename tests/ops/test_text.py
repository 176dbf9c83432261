"""SKIP_GRAM and LSH_PROJECTION."""

import numpy as np
import pytest
from support import Const, assert_matches_litert, one_operator, random_array, run_litejit

SENTENCES = [b"The quick brown fox jumps over", b"  two\tspaces \n lead  ", b" one space leads", b" alone", b"a b", b""]


@pytest.mark.parametrize(("size", "skip", "every"), [(1, 0, False), (2, 0, False), (3, 2, False), (3, 1, True)])
def test_skip_gram(size, skip, every):
    options = {"ngram_size": size, "max_skip_size": skip, "include_all_ngrams": every}
    model = one_operator("SKIP_GRAM", [[b""]], "STRING", **options)
    assert_matches_litert(model, *([np.array([text], object)] for text in SENTENCES))


def test_skip_gram_needs_a_size():
    with pytest.raises(RuntimeError, match="ngram_size"):
        run_litejit(one_operator("SKIP_GRAM", [[b"a"]], "STRING"))


def test_projection_hashes_items_of_every_length(rng):
    inputs = [Const(random_array(rng, (4, 16))), np.zeros((1, 1), np.uint8)]
    lengths = 1, 3, 4, 12, 13, 28, 29, 60, 61, 124, 125, 300
    calls = [[random_array(rng, (3, length), np.uint8)] for length in lengths]
    assert_matches_litert(one_operator("LSH_PROJECTION", inputs, np.int32, type="DENSE"), *calls)


@pytest.mark.parametrize(("shape", "dtype"), [((5,), np.int32), ((2000, 2), np.float32), ((3,), object)])
def test_sparse_projection_with_weights(rng, shape, dtype):
    inputs = [random_array(rng, (3, 7)), random_array(rng, shape, dtype), random_array(rng, shape[:1])]
    assert_matches_litert(one_operator("LSH_PROJECTION", inputs, np.int32, type="SPARSE"))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [([[1.0], [1]], "seeds"), ([[[1.0]], np.int32([])], "no items"), ([[[1.0]], [1, 2], [1.0]], "2 items")],
)
def test_projection_errors(inputs, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(one_operator("LSH_PROJECTION", inputs, np.int32, type="DENSE"))
