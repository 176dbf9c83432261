"""Compiles a whole model for export, or says why it cannot be."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from litejit.codegen.targets import TARGETS
from litejit.evaluate.arrays import guard_mode
from litejit.export.arena import lay_out
from litejit.export.entries import entry_functions
from litejit.export.header import Port, header_text, identifier
from litejit.format import Model, read_model
from litejit.graph.nodes import Type
from litejit.native.cpu import any_cpu
from litejit.ops.core.lowering import Request, lower_segment
from litejit.runtime.program import FIRST_ARRAY, Program
from litejit.runtime.stage import outline_of


class Exported(NamedTuple):
    object_file: Path
    header: Path
    target: str
    arena_bytes: int


def export_model(
    model_path: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    target: str | None = None,
    system: str | None = None,
    name: str | None = None,
    signature: str | None = None,
    input_shapes: Sequence[Sequence[int]] | None = None,
) -> Exported:
    """Writes NAME.o (NAME.obj for Windows) and NAME.h into a folder.

    `target` and `system` default to this machine's, and `name`, which also begins each C name, to the model file's.
    Raises ValueError, naming the operators, for a model that needs Python to run.
    """
    cpu, path = any_cpu(target, system), Path(model_path)

    from litejit.native.llvm import compile_object
    from litejit.runtime.compiler import write_program

    name, model = identifier(name or path.stem), read_model(path.read_bytes())
    index, named_inputs, named_outputs = _ends(model, signature)
    subgraph = model.subgraphs[index]
    inputs = _input_types(model, index, [i for _, i in named_inputs], input_shapes)
    segment = lower_segment(model, Request(index, 0, inputs, keep=model.inner_outputs(index)))
    program, kernels = write_program(segment.graph, outline_of(segment), cpu)
    arrays = inputs | program.outline.outputs
    _require_native(program, model, index, arrays)

    arena = lay_out(program, list(arrays.values()))
    offsets = {i: arena.starts[space] for space, i in enumerate(arrays, FIRST_ARRAY)}
    ports = (
        [Port(label, arrays[i], offsets[i], subgraph.tensors[i].quantization) for label, i in side]
        for side in (named_inputs, named_outputs)
    )
    checks = [(step.origin, program.python_steps[step.python]) for step in program.steps if step.python is not None]
    errors = [f"{origin}: {check.message.replace('{}', '<value>')}" for origin, check in checks]
    header = header_text(name, cpu, arena.size, next(ports), next(ports), errors)
    entries = entry_functions(name, program, arena, TARGETS[cpu.target](cpu.features))
    code = compile_object([*kernels, *entries.values()], cpu, public=entries)

    stem = Path(folder, name)
    object_file = stem.with_suffix(".obj" if "windows" in cpu.triple else ".o")
    stem.parent.mkdir(parents=True, exist_ok=True)
    object_file.write_bytes(code)
    stem.with_suffix(".h").write_text(header, "ascii")
    return Exported(object_file, stem.with_suffix(".h"), cpu.target, arena.size)


def _ends(model: Model, key: str | None) -> tuple[int, list[tuple[str, int]], list[tuple[str, int]]]:
    """The subgraph to export, and the name and tensor of each input and each output."""
    if key is None:
        main = model.subgraphs[0]
        return 0, main.named(main.inputs), main.named(main.outputs)
    signature = model.signature(key)
    return signature.subgraph, list(signature.inputs.items()), list(signature.outputs.items())


def _input_types(model: Model, index: int, order: list[int], shapes: Sequence[Sequence[int]] | None) -> dict[int, Type]:
    subgraph = model.subgraphs[index]
    if shapes is not None and (len(shapes) != len(order) or any(n < 0 for shape in shapes for n in shape)):
        raise ValueError(f"Give one shape for each of the {len(order)} input(s), with no negative dimension.")
    given = {i: tuple(map(int, shape)) for i, shape in zip(order, shapes or (), strict=False)}
    return {i: Type(given.get(i, subgraph.tensors[i].shape), subgraph.tensors[i].dtype) for i in subgraph.inputs}


def _require_native(program: Program, model: Model, index: int, arrays: dict[int, Type]) -> None:
    subgraph, stop = model.subgraphs[index], program.outline.stop
    calls = [step for step in program.steps if step.python is not None]
    origins = [step.origin for step, call in zip(calls, program.python_steps, strict=True) if call.function != "fail"]
    reasons = [f"{', '.join(dict.fromkeys(origins))} can run only in Python"] if origins else []
    if stop is not None:
        reasons.append(f"{subgraph.operators[stop].name} (node {stop}) needs shapes or values that only a run gives")
    for i, (_, dtype) in arrays.items():
        if dtype.hasobject or dtype.itemsize > 8:
            reasons.append(f"tensor {subgraph.tensors[i].name!r} has the type {subgraph.tensors[i].type}")
    if program.objects and not reasons:
        reasons.append("guard pages are switched on" if guard_mode() else "it handles strings")
    if reasons:
        raise ValueError(f"Cannot export the model: {'; '.join(reasons)}.")
