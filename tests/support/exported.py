"""Links exported models into a C program and runs it: directly, or for Arm under QEMU."""

import io
import platform
import re
import shutil
import subprocess

import ml_dtypes  # noqa: F401  It gives NumPy the name bfloat16.
import numpy as np

from litejit.native import available_targets

ARM_CPUS = {"neon": "cortex-a72", "neon-dotprod": "cortex-a76", "neon-i8mm": "max"}
"""QEMU's least CPU for each target, which refuses the instructions of the next."""

_RUN = """
#include "{name}.h"
static void run_{name}(void) {{
    void *arena = memset(aligned_alloc(64, {NAME}_ARENA_BYTES), 0xFF, {NAME}_ARENA_BYTES);
    {name}_init(arena);
    for (int call = 0; call < {calls}; call++) {{
        {reads}
        int status = {name}_invoke(arena);
        printf("%s\\n", status ? {name}_error(status) : "");
        {writes}
    }}
    fflush(stdout);
    free(arena);
}}
"""


def toolchain(target):
    """The C compiler and the emulator's command for a target, or None if they are missing."""
    if target in available_targets():
        compiler, emulator = "gcc", []
    elif target in ARM_CPUS and platform.system() == "Linux":
        compiler, emulator = "aarch64-linux-gnu-gcc", ["qemu-aarch64", "-cpu", ARM_CPUS[target]]
    else:
        return None
    return (compiler, emulator) if all(map(shutil.which, [compiler, *emulator[:1]])) else None


def run_c(source, exports, stdin=b""):
    """Builds a program beside the exports and returns what it prints. The objects must need no other symbol."""
    folder, objects = exports[0].header.parent, [export.object_file for export in exports]
    compiler, emulator = toolchain(exports[0].target)
    undefined = subprocess.check_output([compiler.replace("gcc", "nm"), "-uA", *objects], text=True)
    assert not undefined, undefined
    (folder / "main.c").write_text("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n" + source)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread", *["-static"] * bool(emulator)]
    subprocess.run([compiler, *flags, folder / "main.c", *objects, "-o", folder / "main"], check=True)
    return subprocess.run([*emulator, folder / "main"], input=stdin, stdout=subprocess.PIPE, check=True).stdout


def run_exported(jobs):
    """For each export and its calls, each a list of inputs, gives each call's outputs or error message."""
    source, stdin, types = "", [], []
    for export, calls in jobs:
        name, header = export.header.stem, export.header.read_text()
        types.append(_output_types(header))
        reads, writes = (
            " ".join(
                f"{verb}({name}_{side}{i}(arena), 1, {name.upper()}_{side.upper()}{i}_BYTES, {file});"
                for i in range(count)
            )
            for verb, side, count, file in (
                ("fread", "input", len(calls[0]), "stdin"),
                ("fwrite", "output", len(types[-1]), "stdout"),
            )
        )
        source += _RUN.format(name=name, NAME=name.upper(), calls=len(calls), reads=reads, writes=writes)
        stdin += [np.asarray(array).tobytes() for inputs in calls for array in inputs]
    source += f"int main(void) {{ {' '.join(f'run_{export.header.stem}();' for export, _ in jobs)} }}\n"
    printed = io.BytesIO(run_c(source, [export for export, _ in jobs], b"".join(stdin)))
    return [[_read_call(printed, outputs) for _ in calls] for (_, calls), outputs in zip(jobs, types, strict=True)]


def _output_types(header):
    found = re.findall(r'_OUTPUT\d+_TYPE "(\w+)"\n.*_RANK (\d+)\n.*_SHAPE {(.*)}', header)
    return [(np.dtype(dtype), [int(n) for n in shape.split(",")][: int(rank)]) for dtype, rank, shape in found]


def _read_call(printed, types):
    error = printed.readline().decode().strip()
    arrays = [
        np.frombuffer(printed.read(dtype.itemsize * int(np.prod(shape))), dtype).reshape(shape)
        for dtype, shape in types
    ]
    return error or arrays
