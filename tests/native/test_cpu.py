import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from compiler.networks import Network
from support import assert_same, build_model, one_operator, run_litejit

from litejit.codegen.probes import probe_functions
from litejit.codegen.targets import TARGETS
from litejit.native import cpu, host
from litejit.native.llvm import compile_object

AVX2 = "avx2 fma f16c bmi2"
AVX512 = f"{AVX2} avx512f avx512bw avx512dq avx512vl"


@pytest.fixture
def pretend(monkeypatch):
    monkeypatch.delenv("LITEJIT_TARGET", raising=False)
    return lambda features: monkeypatch.setattr(cpu, "host", lambda: host.Host("a-b", "c", frozenset(features.split())))


@pytest.mark.parametrize(
    ("features", "best"),
    [
        ("sse2 avx", "generic"),
        (AVX2, "avx2"),
        (AVX512, "avx2"),
        (f"{AVX2} avxvnni", "avx2-vnni"),
        (f"{AVX512} avx512vnni avxvnni", "avx512"),
        ("neon", "neon"),
        ("neon dotprod", "neon-dotprod"),
        ("neon dotprod i8mm", "neon-i8mm"),
    ],
)
def test_the_best_target_uses_only_what_the_cpu_has(pretend, features, best):
    pretend(features)
    assert cpu.chosen_cpu().target == best
    assert set(cpu.chosen_cpu().features) <= set(features.split())


@pytest.mark.parametrize("name", ["neon-i8mm", "avx2", "nonsense"])
def test_a_missing_target_is_a_clear_error(pretend, monkeypatch, name):
    pretend("neon dotprod")
    monkeypatch.setenv("LITEJIT_TARGET", name)
    with pytest.raises(ValueError, match=f"'{name}', but this CPU can run only numpy, generic, neon, neon-dotprod"):
        cpu.chosen_cpu()


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
def test_arm_features_come_from_the_system(monkeypatch, system):
    def sysctlbyname(name, value, *_):
        value._obj.value = name == b"hw.optional.arm.FEAT_DotProd"

    library = SimpleNamespace(
        getauxval=lambda entry: {16: 1 << 20 | 1 << 13, 26: 1 << 20}[entry.value],
        sysctlbyname=sysctlbyname,
        IsProcessorFeaturePresent=lambda number: number == 43,
    )
    monkeypatch.setattr(host, "sys", SimpleNamespace(platform=system))
    for loader in "CDLL", "WinDLL":
        monkeypatch.setattr(ctypes, loader, lambda _: library, raising=False)
    assert [name for name, feature in host._ARM_FEATURES.items() if host._system_offers(feature)] == ["dotprod"]


def test_arm_s_stopwatch_is_the_counter_that_user_space_may_read():
    code = compile_object([probe_functions(TARGETS["neon"](()))["lap"]], cpu.any_cpu("neon", "linux"))
    read_cntvct_el0 = [(0xD53BE040 + register).to_bytes(4, "little") for register in range(31)]
    assert any(instruction in code for instruction in read_cntvct_el0)


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", ["int8", "uint8", "16x8"])
def test_256_bit_vnni_in_its_avx512_encoding(rng, monkeypatch, kind):
    if "avx512" not in cpu.available_targets():
        pytest.skip("needs AVX-512 VNNI")
    monkeypatch.setitem(cpu._NEEDED, "avx2-vnni", cpu._NEEDED["avx512"])
    network = Network(rng, kind)
    x = network.picture()
    model = build_model(network.graph.returns(network.convolution(x), network.depthwise(x), network.fully_connected(x)))
    monkeypatch.setenv("LITEJIT_TARGET", "avx2-vnni")
    results = run_litejit(model)
    monkeypatch.setenv("LITEJIT_TARGET", "numpy")
    for actual, expected in zip(results, run_litejit(model), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize(("asked", "warnings", "error"), [("", 1, ""), ("numpy", 0, ""), ("avx2", 0, "without llvm")])
def test_without_llvmlite_the_evaluator_runs_and_says_so_once(tmp_path, asked, warnings, error):
    (path := tmp_path / "m.tflite").write_bytes(one_operator("NEG", [np.int32([1])], np.int32))
    script = """if True:
        import sys
        sys.modules["llvmlite"] = None
        import litejit
        for number in 1, 2:
            interpreter = litejit.Interpreter(sys.argv[1], num_threads=number)
            interpreter.allocate_tensors()
            interpreter.tensor(interpreter.get_input_details()[0]["index"])()[...] = number
            interpreter.invoke()
            print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    """
    command, environment = [sys.executable, "-Walways", "-c", script, path], os.environ | {"LITEJIT_TARGET": asked}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ([] if error else ["[-1]", "[-2]"]), result.stderr
    assert error in result.stderr and result.stderr.count("the slow path") == warnings
