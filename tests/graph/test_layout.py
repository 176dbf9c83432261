"""Layouts against NumPy's views."""

import numpy as np
import pytest

from litejit.graph.layout import Layout


def positions(layout):
    return layout.offset + np.tensordot(layout.strides, np.indices(layout.shape), 1).astype(int)


def random_shape(rng, size):
    shape = []
    for _ in range(rng.integers(4)):
        shape.append(int(rng.choice([n for n in range(1, size + 1) if size % n == 0])))
        size //= shape[-1]
    return (*shape, size)


def random_view(rng, size):
    """A view of the numbers below `size`, as a layout and as NumPy makes it."""
    shape = random_shape(rng, size)
    layout, array = Layout.dense(shape), np.arange(size).reshape(shape)
    for kind in rng.integers(3, size=rng.integers(4)):
        if kind == 0:
            order = rng.permutation(array.ndim)
            layout, array = layout.transposed(order), array.transpose(order)
        elif kind == 1:
            slices = [slice(rng.choice([None, rng.integers(n)]), None, rng.choice([1, 1, 2, -1])) for n in array.shape]
            layout, array = layout.sliced(slices), array[tuple(slices)]
        else:
            shape = (2,) * rng.integers(2) + tuple(3 if n == 1 else n for n in array.shape)
            layout, array = layout.broadcast(shape), np.broadcast_to(array, shape)
    return layout, array


@pytest.mark.cases(2)
def test_views(rng):
    for _ in range(200):
        layout, array = random_view(rng, rng.choice([1, 12, 60, 64]))
        np.testing.assert_array_equal(positions(layout), array, strict=True)
        assert layout.reach() == (array.min(), array.max())
        assert layout.is_contiguous == (np.diff(array.ravel()) == 1).all()
        if layout.runs():
            merged = Layout(*zip(*layout.runs(), strict=True), layout.offset)
            np.testing.assert_array_equal(positions(merged).ravel(), array.ravel())


@pytest.mark.cases(2)
def test_compose(rng):
    scattered = 0
    for _ in range(500):
        inner, elements = random_view(rng, rng.choice([12, 60, 64]))
        view, chosen = random_view(rng, elements.size)
        if composed := inner.compose(view):
            np.testing.assert_array_equal(positions(composed), elements.ravel()[chosen], strict=True)
            scattered += len(inner.runs()) > 1
        else:
            assert len(inner.runs()) > 1
        assert inner.compose(Layout.dense(inner.shape)), "a view that changes nothing always has strides"
    assert scattered > 20
