from pathlib import Path

import numpy as np
import pytest
from support import Input, assert_same, one_operator, random_array, run_litert


def test_saved_output_is_the_models(succeeds, rng):
    a, b = random_array(rng, (2, 3)), random_array(rng, (2, 3))
    model = one_operator("SUB", [a, b], np.float32)
    Path("sub.tflite").write_bytes(model)
    np.save("a.npy", a)
    np.save("b.npy", b)
    succeeds("run", "sub.tflite", "a.npy", "b.npy", "--output", "out.npz")
    with np.load("out.npz") as saved:
        assert_same(saved["output0"], run_litert(model)[0])


@pytest.mark.parametrize(
    ("tensor", "given", "expected"),
    [
        (Input([[0.0, 0.0]]), np.float64([1.5, 2]), np.float32([[1.5, 2]])),
        (Input([0.0, 0.0]), np.array([1.5, 2], ">f4"), np.float32([1.5, 2])),
        (Input([0, 0]), np.int64([-5, 9]), np.int32([-5, 9])),
        (Input(0.0), np.float64(3), np.float32(3)),
        (Input(np.int8([0, 0, 0]), 0.5, 3), np.float32([1.1, -2, 999]), np.int8([5, -1, 127])),
        (Input(np.int8([0, 0]), 0.5, 3), np.int64([1, -2]), np.int8([1, -2])),
        (Input([[0, 0]], shape_signature=[-1, 2]), np.int32([[1, 2], [3, 4]]), np.int32([[1, 2], [3, 4]])),
        (Input(np.array(["", ""])), np.array(["one", "é"]), np.array([b"one", "é".encode()])),
    ],
)
def test_array_is_fitted_to_the_input(received, tensor, given, expected):
    np.save("given.npy", given)
    assert_same(received(tensor, "given.npy"), expected)


@pytest.mark.parametrize(
    ("tensor", "given", "cause"),
    [
        (Input([[0.0, 0.0]]), np.zeros((2, 2)), "has shape [2, 2], but input 'input0' takes [1, 2]"),
        (Input([0]), np.float32([1.5]), "'input0' is int32, but the value is float32"),
        (Input([0.0]), np.array(["1"]), "takes float32"),
        (Input(np.int8([0, 0]), 0.5), np.uint8([0, 200]), "is int8, which cannot hold 200"),
        (Input(np.int8([0]), 0.5), np.float32([np.nan]), "has a NaN"),
        (Input(np.array([""])), np.array([1]), "holds numbers, but input 'input0' takes string"),
        (Input([0.0]), np.array([None]), "given.npy: cannot read it as a .npy file"),
    ],
)
def test_array_that_does_not_fit_is_refused(echo, fails, tensor, given, cause):
    np.save("given.npy", given)
    assert cause in fails(*echo(tensor)[:2], "given.npy")


@pytest.mark.parametrize("length", [0, 20, -1])
def test_file_cut_short_is_refused(echo, fails, length):
    *command, file = echo(Input([1.0, 2.0]))
    Path(file).write_bytes(Path(file).read_bytes()[:length])
    assert f"{file}: cannot read it" in fails(*command, file)


def test_outputs_are_saved_under_any_name(echo, succeeds):
    succeeds(*echo(Input([1], name="file"), Input([2], name="a/b:0")), "--output", "out.npz")
    with np.load("out.npz") as saved:
        assert {name: array.tolist() for name, array in saved.items()} == {"file": [1], "a/b:0": [2]}


def test_outputs_of_one_name_are_all_saved(echo, succeeds):
    succeeds(*echo(*(Input([value], name="tensor0") for value in (1, 2))), "--output", "out.npz")
    with np.load("out.npz") as saved:
        assert {name: array.tolist() for name, array in saved.items()} == {"output_0": [1], "output_1": [2]}
