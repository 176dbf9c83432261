"""Exported code on each target. Arm's runs under QEMU, on the least CPU that should run it."""

import numpy as np
import pytest
from compiler.networks import DTYPES, Network
from support import (
    SHARED,
    Const,
    Input,
    Output,
    assert_same,
    build_model,
    needs_shared,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)
from support.exported import ARM_CPUS, run_c, run_exported
from support.running import _litert, _run

TEN_LINES = """#include "net.h"
static _Alignas(NET_ARENA_ALIGNMENT) char arena[NET_ARENA_BYTES];
int main(void) {
    net_init(arena);
    while (fread(net_input0(arena), NET_INPUT0_BYTES, 1, stdin)) {
        if (net_invoke(arena)) return 1;
        fwrite(net_output0(arena), NET_OUTPUT0_BYTES, 1, stdout);
    }
}
"""


def check(models, export, target, oracle):
    results = run_exported([(export(model, target), [model.examples[None]]) for model in models])
    for number, (model, [outputs]) in enumerate(zip(models, results, strict=True)):
        for actual, expected in zip(outputs, oracle(model), strict=True):
            assert_same(actual, expected, label=f"model {number}")


@pytest.mark.cases(1)
@pytest.mark.parametrize("arm", ARM_CPUS)
def test_random_layers_match_the_evaluator(rng, export, arm, monkeypatch):
    monkeypatch.setenv("LITEJIT_TARGET", "numpy")
    models = []
    for kind in sorted(DTYPES.keys() - {"dynamic"}):
        for layer in "convolution", "depthwise", "fully_connected", "unary", "binary":
            network = Network(rng, kind)
            models.append(build_model(network.graph.returns(getattr(network, layer)(network.picture()))))
    check(models, export, arm, run_litejit)


@pytest.mark.parametrize("arm", ARM_CPUS)
def test_ties_extremes_and_tables_match_litert(export, arm):
    every_byte, lowest = np.arange(-128, 128, dtype=np.int8), np.full((1, 3, 3, 40), -128, np.int8)

    def convolution(x, weights, scales, **options):
        tensors = [Input(x, 1.0), Const(weights, scales, axis=0), Const(np.zeros(len(scales), np.int32), scales)]
        return one_operator("CONV_2D", tensors, Output(np.int8, 1.0, 3), stride_h=1, stride_w=1, **options)

    ramp, ones = every_byte.reshape(1, 16, 16, 1), np.ones((6, 1, 1, 1), np.int8)
    scales_with_ties = [2, 0.75, 0.5, 0.25, 0.125, 2**-7]
    models = [
        convolution(ramp, ones, scales_with_ties),
        convolution(ramp, ones, scales_with_ties, fused_activation_function="RELU"),
        convolution(lowest, np.full((8, 1, 1, 40), -128, np.int8), [2**-14] * 8),
        one_operator("TANH", [Input(every_byte, 0.02)], Output(np.int8, 1 / 128)),
    ]
    check(models, export, arm, run_litert)


@pytest.mark.parametrize("name", ["avx2", "neon"])
def test_subnormals_are_flushed_only_during_the_call(export, name):
    model = one_operator("MUL", [np.float32([1e-20]), Const(np.float32([1e-20]))], np.float32)
    source = """#include "m.h"
    int main(void) {
        static _Alignas(64) char arena[M_ARENA_BYTES];
        volatile float tiny = 1e-20f;
        m_init(arena), *m_input0(arena) = tiny, m_invoke(arena);
        printf("%d %d", *m_output0(arena) != 0, tiny * tiny != 0);
    }"""
    assert run_c(source, [export(model, name, name="m")]) == b"0 1"


@needs_shared
@pytest.mark.parametrize("name", ["avx2", *ARM_CPUS])
def test_a_stateful_wake_word_in_ten_lines(rng, export, name):
    model = (SHARED / "models/micro_wake_word_okay_nabu_int8.tflite").read_bytes()
    reference = _litert(model, "BUILTIN_REF")
    calls = [[random_array(rng, reference.get_input_details()[0]["shape"], np.int8)] for _ in range(30)]
    printed = run_c(TEN_LINES, [export(model, name, name="net")], b"".join(x.tobytes() for [x] in calls))
    assert printed == b"".join(y.tobytes() for [y] in _run(reference, model, calls, None))
