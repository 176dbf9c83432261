"""What the C caller and the user of `export_model` see."""

import subprocess

import numpy as np
import pytest
from support import Const, Graph, Input, Output, Variable, build_model, one_operator, random_array, run_litert
from support.exported import run_c, run_exported

from litejit.cli import main
from litejit.export import export_model

NEGATE = one_operator("NEG", [np.float32([1, 2])], np.float32)


def accumulator():
    """Starts at 5, set by CALL_ONCE, and adds each input."""
    start, step = Graph(), Graph()
    handles = [graph.op("VAR_HANDLE", [], Output("RESOURCE"), shared_name="total") for graph in (start, step)]
    start.op("ASSIGN_VARIABLE", [handles[0], Const(np.int32([5]))], [])
    step.op("CALL_ONCE", [], [], init_subgraph_index=start)
    total = step.op("ADD", [step.op("READ_VARIABLE", [handles[1]], np.int32), np.int32([1])], np.int32)
    step.op("ASSIGN_VARIABLE", [handles[1], total], [])
    return build_model(step.returns(total))


def test_all_state_is_in_the_arena(export):
    source = """#include "sum.h"
    #include <pthread.h>
    static _Alignas(64) char a[SUM_ARENA_BYTES], b[SUM_ARENA_BYTES], copy[SUM_ARENA_BYTES];
    static void *count(void *arena) { for (int i = 0; i < 100000; i++) sum_invoke(arena); return 0; }
    int main(void) {
        pthread_t other;
        sum_init(a), sum_init(b), *sum_input0(a) = 1, *sum_input0(b) = 2;
        pthread_create(&other, 0, count, a), count(b), pthread_join(other, 0);
        memcpy(copy, a, sizeof a), sum_init(a), sum_invoke(a), sum_invoke(copy);
        printf("%d %d %d", *sum_output0(a), *sum_output0(b), *sum_output0(copy));
    }"""
    assert run_c(source, [export(accumulator(), name="sum")]) == b"5 200005 100006"


def test_a_variable_tensor_starts_at_its_zero_point(export):
    x, state = Input(np.int8([1, 2, 3]), 1.0), Variable((3,), np.int8, 1.0, -7)
    model = one_operator("ADD", [x, state], Output(np.int8, 1.0))
    [[[y]]] = run_exported([(export(model), [[np.int8([1, 2, 3])]])])
    assert y.tolist() == run_litert(model)[0].tolist() == [1, 2, 3]


def test_a_loop_runs_as_often_as_its_input_says(export):
    x = Input(np.int32([1]))
    condition, body, outer = Graph(x), Graph(x), Graph()
    condition.returns(condition.op("LESS", [x, Const(np.int32([100]))], bool))
    body.returns(body.op("MUL", [x, Const(np.int32([3]))], np.int32))
    y = outer.op("WHILE", [x], np.int32, cond_subgraph_index=condition, body_subgraph_index=body)
    [results] = run_exported([(export(build_model(outer.returns(y))), [[np.int32([n])] for n in (1, 50, 200)])])
    assert [y.item() for [y] in results] == [243, 150, 200]


def test_a_bad_index_is_a_status_and_the_next_call_works(export):
    model = one_operator("GATHER", [Const(np.float32([4, 5, 6])), np.int32([0])], np.float32)
    [[error, [y]]] = run_exported([(export(model), [[np.int32([3])], [np.int32([2])]])])
    assert error.startswith("GATHER (node 0): ") and "<value>" in error
    assert y.tolist() == [6]


def test_the_header_gives_the_details_and_keeps_names_harmless(export):
    name = '*/ "\\\n#error x ??/\n%s \x1b1 é'
    model = one_operator("DEQUANTIZE", [Input(np.zeros((2, 3), np.int8), 0.1, -3, name=name)], np.float32)
    source = """#include "model_1_x.h"
    int main(void) {
        int shape[MODEL_1_X_INPUT0_RANK] = MODEL_1_X_INPUT0_SHAPE;
        printf("%d %d %d %d ", shape[0], shape[1], MODEL_1_X_INPUT0_SCALE == 0.1f, MODEL_1_X_INPUT0_ZERO_POINT);
        printf("%d %s", MODEL_1_X_OUTPUT0_BYTES, MODEL_1_X_INPUT0_NAME);
    }"""
    assert run_c(source, [export(model, name="../1 */x")]).decode() == f"2 3 1 -3 24 {name}"


def test_a_signature_and_other_shapes(rng, export):
    first, second = Graph(signature="negate"), Graph(signature="subtract")
    first.returns(first.op("NEG", [np.float32([1])], np.float32))
    second.returns(second.op("SUB", [np.float32([1]), np.float32([1])], np.float32))
    a, b = random_array(rng, (2, 5)), random_array(rng, (5,))
    exported = export(build_model(first, second), signature="subtract", input_shapes=[a.shape, b.shape])
    [[[y]]] = run_exported([(exported, [[a, b]])])
    np.testing.assert_array_equal(y, a - b)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (one_operator("WHERE", [np.array([True])], np.int64), {}, r"WHERE \(node 0\) needs shapes"),
        (
            one_operator("RFFT2D", [np.ones((2, 2), "f"), Const(np.int32([2, 2]))], np.complex64),
            {},
            r"RFFT2D \(node 0\) can",
        ),
        (one_operator("RESHAPE", [np.array([b"a"], object), Const(np.int32([1]))], object), {}, "type STRING"),
        (NEGATE, {"target": "numpy"}, "no target 'numpy': choose from generic"),
        (NEGATE, {"system": "dos"}, "no system 'dos'"),
        (NEGATE, {"signature": "x"}, "Invalid signature_key 'x'"),
        (NEGATE, {"input_shapes": [[1], [2]]}, "one shape for each of the 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_writes_nothing(tmp_path, model, options, message):
    (path := tmp_path / "m.tflite").write_bytes(model)
    with pytest.raises(ValueError, match=message):
        export_model(path, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "system", "file", "magic", "symbol"),
    [
        ("neon", "linux", "a_b.o", b"\x7fELF", b"\0a_b_invoke\0"),
        ("neon-dotprod", "macos", "a_b.o", b"\xcf\xfa\xed\xfe\x0c\0\0\x01", b"_a_b_invoke\0"),
        ("avx2", "windows", "a_b.obj", b"\x64\x86", b"a_b_invoke\0"),
        ("neon-i8mm", "windows", "a_b.obj", b"\x64\xaa", b"a_b_invoke\0"),
    ],
)
def test_the_command_writes_each_system_s_format(tmp_path, capsys, name, system, file, magic, symbol):
    (path := tmp_path / "a.b.tflite").write_bytes(NEGATE)
    options = ["--target", name, "--system", system, "--input_shape", "3,7", "-o", str(tmp_path / "out")]
    assert main(["compile", str(path), *options]) == 0
    code = (tmp_path / "out" / file).read_bytes()
    assert code.startswith(magic) and symbol in code
    assert "A_B_OUTPUT0_SHAPE {3, 7}" in (tmp_path / "out/a_b.h").read_text()
    assert file in capsys.readouterr().out


def test_the_object_links_into_a_shared_library(export, tmp_path):
    flags = ["-shared", "-nostdlib", "-Wl,-z,defs,-z,text,--fatal-warnings"]
    subprocess.run(["gcc", *flags, export(accumulator()).object_file, "-o", tmp_path / "library.so"], check=True)
