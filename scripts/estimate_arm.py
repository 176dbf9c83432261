"""Estimates with llvm-mca how near the inner loops of each Arm target come to a core's peak.

    python scripts/estimate_arm.py [--llvm-suffix=-22] [--show 'neon pointwise int8']

Each layer is exported and disassembled. Its loop with the most multiplies is simulated, as it is and with the
multiplies alone, which is the peak. The simulation assumes that every load hits the first-level cache.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from support import Const, Input, Output, one_operator, random_array

from litejit.export import export_model

CORES = {"neon": "cortex-a72", "neon-dotprod": "neoverse-n1", "neon-i8mm": "neoverse-n2"}
"""LLVM has no model of the Cortex-A76 itself. The Neoverse N1 has the same pipelines."""
MACS = {"fmla": 4, "smull": 8, "sdot": 16, "smmla": 32}
LAYERS = {  # The operator, the shapes of its input and weights, and its stride.
    "pointwise": ("CONV_2D", (1, 14, 14, 384), (96, 1, 1, 384), 1),
    "shallow pointwise": ("CONV_2D", (1, 56, 56, 24), (144, 1, 1, 24), 1),
    "3x3, stride 2": ("CONV_2D", (1, 65, 65, 32), (64, 3, 3, 32), 2),
    "depthwise 3x3": ("DEPTHWISE_CONV_2D", (1, 30, 30, 192), (1, 3, 3, 192), 1),
}
ROUNDS = 50


def build(operator, x_shape, weights_shape, stride, dtype):
    rng, axis = np.random.default_rng(0), 0 if operator == "CONV_2D" else 3
    x, weights = random_array(rng, x_shape, dtype), random_array(rng, weights_shape, dtype)
    bias = random_array(rng, weights_shape[axis], np.float32 if dtype == "float32" else np.int32)
    tensors, output = [Input(x), Const(weights), Const(bias)], Output(dtype)
    if dtype == "int8":
        scales = rng.uniform(0.001, 0.01, len(bias))
        tensors = [Input(x, 1.0, -128), Const(weights, scales, axis=axis), Const(bias, scales)]
        output = Output(dtype, 1.0, -128)
    return one_operator(
        operator, tensors, output, padding="VALID", stride_h=stride, stride_w=stride, fused_activation_function="RELU6"
    )


def multiplies(loop):
    return [line for line in loop if line.split()[0] in MACS]


def hottest_loop(listing):
    """Of the loops without another that multiplies inside, the one with the most multiplies."""
    lines = {int(address, 16): text for address, text in re.findall(r"^ +([0-9a-f]+):\s+([^/\n]*)", listing, re.M)}
    jumps = ((re.match(r"(?:b\.\w+|cbn?z|tbn?z)\s.*0x(\w+) <", text), end) for end, text in lines.items())
    spans = [(int(jump[1], 16), end) for jump, end in jumps if jump and int(jump[1], 16) < end]
    loops = {span: [lines[address] for address in range(*span, 4)] for span in spans}
    loops = {span: loop for span, loop in loops.items() if multiplies(loop)}
    inner = [loop for (a, b), loop in loops.items() if not any(a <= c and d < b for c, d in loops)]
    return [re.sub(r"0x\w+ <.*", ".", line) for line in max(inner, key=lambda loop: len(multiplies(loop)))]


def simulate(loop, core, suffix):
    """The cycles of a round, and those that its busiest pipes need."""
    command = [f"llvm-mca{suffix}", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ROUNDS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    total, least = (float(re.search(rf"{name}: +(\S+)", report)[1]) for name in ("Total Cycles", "Block RThroughput"))
    return total / ROUNDS, least


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--llvm-suffix", default="-22", help="as in llvm-mca-22")
    parser.add_argument("--show", help="print the loop of a target, layer and type")
    options = parser.parse_args()
    print("| target | layer | type | MACs a cycle | of peak | stack stores | stack loads |\n" + "| --- " * 7 + "|")
    cases = [(t, dtype, layer) for t in CORES for dtype in ("int8", "float32") for layer in LAYERS]
    for target, dtype, layer in cases:
        if options.show not in (None, f"{target} {layer} {dtype}") or (target, dtype) == ("neon-i8mm", "float32"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "layer.tflite")).write_bytes(build(*LAYERS[layer], dtype))
            code = export_model(path, folder, target=target, system="linux").object_file
            command = [f"llvm-objdump{options.llvm_suffix}", "-d", "--no-show-raw-insn", code]
            loop = hottest_loop(subprocess.check_output(command, text=True))
        cycles, _ = simulate(loop, CORES[target], options.llvm_suffix)
        _, peak = simulate(multiplies(loop), CORES[target], options.llvm_suffix)
        macs = sum(MACS[line.split()[0]] for line in multiplies(loop))
        stores, loads = (sum(bool(re.match(rf"{kind}.*\[sp", line)) for line in loop) for kind in ("st", "ld"))
        print(f"| {target} | {layer} | {dtype} | {macs / cycles:.1f} | {peak / cycles:.0%} | {stores} | {loads} |")
        if options.show:
            print("\n".join(loop))


if __name__ == "__main__":
    main()
