import numpy as np
import pytest
from support import Const, assert_matches_litert, assert_same, one_operator, random_array, run_litejit
from support.layers import zeros

BILINEAR, NEAREST = NAMES = ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def resize(name, x, size, **mode):
    return one_operator(name, [x, Const(list(size))], x.dtype, **mode)


@pytest.mark.parametrize("size", [(14, 23), (3, 10), (1, 4)])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8, np.int16])
def test_bilinear(rng, dtype, mode, size):
    assert_matches_litert(resize(BILINEAR, random_array(rng, (2, 7, 5, 6), dtype), size, **mode))


@pytest.mark.parametrize(
    ("dtype", "size"), [(np.float32, (14, 15)), (np.int8, (21, 8)), (np.uint8, (3, 1)), (np.int16, (9, 5))]
)
@pytest.mark.parametrize("mode", [*MODES, MODES[1] | MODES[2]])
def test_nearest_neighbor(rng, mode, dtype, size):
    assert_matches_litert(resize(NEAREST, random_array(rng, (2, 7, 5, 3), dtype), size, **mode))


@pytest.mark.parametrize("name", NAMES)
def test_size_that_changes_between_calls(rng, name):
    x = random_array(rng, (1, 3, 4, 2))
    assert_matches_litert(one_operator(name, [x, np.int32([5, 6])], np.float32), None, [x, np.int32([2, 9])])


def test_fixed_point_positions_past_the_edge_take_the_edge():
    [y] = run_litejit(resize(BILINEAR, np.int8([1, 2, 50]).reshape(1, 1, 3, 1), (1, 2000)))
    assert set(y.ravel()[1400:].tolist()) == {50}


def test_nan_and_infinity_reach_only_their_neighbours():
    x = np.float32([np.inf, 1, 3, np.nan]).reshape(1, 1, 4, 1)
    [y] = run_litejit(resize(BILINEAR, x, (1, 8)))
    assert_same(y.ravel(), np.float32([np.inf, np.inf, 1, 2, 3, np.nan, np.nan, np.nan]))
    assert_same(run_litejit(resize(NEAREST, x, (1, 8)))[0], x.repeat(2, axis=2))


@pytest.mark.parametrize("name", NAMES)
def test_empty(name):
    assert run_litejit(resize(name, zeros(0, 2, 2, 3), (3, 4)))[0].shape == (0, 3, 4, 3)


@pytest.mark.parametrize(
    ("x", "size", "mode", "message"),
    [
        (zeros(2, 2, 1), (3, 3), {}, "rank 4"),
        (zeros(1, 2, 2, 1), (3,), {}, "2 numbers"),
        (zeros(1, 2, 2, 1), (3, -1), {}, r"resized to \[1, 3, -1, 1\]"),
        (zeros(1, 0, 2, 1), (3, 3), {}, "cannot be resized"),
        (zeros(1, 2, 2, 1), (2**30, 2**30), {}, "too large"),
        (zeros(1, 2, 2, 1), (3, 3), MODES[1] | MODES[2], "cannot both be set"),
    ],
)
def test_errors(x, size, mode, message):
    with pytest.raises(RuntimeError, match=f"{BILINEAR}.*{message}"):
        run_litejit(resize(BILINEAR, x, size, **mode))
