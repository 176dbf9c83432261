"""`litejit inspect`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import typer

from litejit.cli import flags
from litejit.cli.progress import waiting
from litejit.cli.shapes import InputLayer, InputLayerShape, resized_inputs
from litejit.cli.terminal import format_size, print_json, print_line, print_table
from litejit.format import Model, Subgraph
from litejit.media.loaded_model import LoadedModel
from litejit.media.tensors import Tensor, format_shape
from litejit.runtime import Engine, Runner


def inspect(
    model_path: flags.ModelPath,
    tensors: Annotated[bool, typer.Option("--tensors", help="List every tensor and operator.")] = False,
    input_layer: InputLayer = None,
    input_layer_shape: InputLayerShape = None,
    as_json: flags.Json = False,
) -> None:
    """Show what a model holds and whether litejit supports it, without running it."""
    from litejit.ops.core.registry import REGISTRY

    loaded = LoadedModel(model_path)
    model, main = loaded.file, loaded.file.subgraphs[0]
    counts = Counter(node.name for subgraph in model.subgraphs for node in subgraph.operators)
    report = {
        "file_bytes": len(model.content),
        "constant_bytes": _constant_bytes(model),
        **_try_compiling(model, resized_inputs(loaded, input_layer, input_layer_shape)),
        "inputs": [_tensor(main, index) for index in main.inputs],
        "outputs": [_tensor(main, index) for index in main.outputs],
        "signatures": {
            key: {
                side: [
                    _tensor(model.subgraphs[signature.subgraph], index) | {"name": name}
                    for name, index in by_name.items()
                ]
                for side, by_name in (("inputs", signature.inputs), ("outputs", signature.outputs))
            }
            for key, signature in model.signatures.items()
        },
        "operators": dict(counts.most_common()),
        "unsupported": sorted(counts.keys() - REGISTRY.keys()),
    }
    if tensors:
        report["subgraphs"] = list(map(_subgraph, model.subgraphs))
    (print_json if as_json else _print_report)(report)


def _constant_bytes(model: Model) -> int:
    """A buffer counts once, however many tensors share it."""
    stored = sorted((t.data for each in model.subgraphs for t in each.tensors if t.data), key=len)
    return sum({np.frombuffer(data, np.uint8).ctypes.data: data.nbytes for data in stored}.values())


def _try_compiling(model: Model, inputs: Sequence[Tensor]) -> dict[str, Any]:
    runner = Runner(Engine(model, 1), 0)
    for tensor in inputs:
        runner.resize(tensor.index, tensor.shape)
    try:
        with waiting("Compiling"):
            stage = runner.allocate()
    except (ValueError, RuntimeError, MemoryError) as error:
        return {"arena_bytes": None, "problem": str(error)}
    is_whole = stage.outline.stop is None
    return {"arena_bytes": stage.session.program.arena_size if stage.session and is_whole else None, "problem": None}


def _tensor(subgraph: Subgraph, index: int) -> dict[str, Any]:
    info = subgraph.tensors[index]
    report = {"index": index, "name": info.name, "type": info.type.lower(), "shape": info.shape_signature}
    if (quantization := info.quantization) and len(quantization.scales) == 1:
        report |= {"scale": float(quantization.scales[0]), "zero_point": int(quantization.zero_points[0])}
    return report | ({} if info.data is None else {"constant_bytes": info.data.nbytes})


def _subgraph(subgraph: Subgraph) -> dict[str, Any]:
    return {
        "tensors": [_tensor(subgraph, index) for index in range(len(subgraph.tensors))],
        "operators": [
            {"name": node.name, "inputs": node.inputs, "outputs": node.outputs} for node in subgraph.operators
        ],
    }


def _print_report(report: dict[str, Any]) -> None:
    sizes = {"File": report["file_bytes"], "Constants": report["constant_bytes"], "Arena": report["arena_bytes"]}
    rows: list[tuple[str, ...]]
    rows = [(name, "not known before a run" if size is None else format_size(size)) for name, size in sizes.items()]
    rows.append(("Unsupported", ", ".join(report["unsupported"]) or report["problem"] or "nothing"))
    print_table(rows, "<<")
    for title, sides in {
        "Main graph": report,
        **{f"Signature {k}": v for k, v in report["signatures"].items()},
    }.items():
        rows = [(side[:-1], *_columns(tensor)) for side in ("inputs", "outputs") for tensor in sides[side]]
        _print_section(title, rows, "<<<<")
    _print_section("Operators", [(str(count), name) for name, count in report["operators"].items()], "><")
    for index, subgraph in enumerate(report.get("subgraphs", ())):
        rows = [(str(tensor["index"]), *_columns(tensor)) for tensor in subgraph["tensors"]]
        _print_section(f"Tensors of subgraph {index}", rows, "><<<")
        rows = [
            (str(position), node["name"], f"{format_shape(node['inputs'])} -> {format_shape(node['outputs'])}")
            for position, node in enumerate(subgraph["operators"])
        ]
        _print_section(f"Operators of subgraph {index}", rows, "><<")


def _columns(tensor: dict[str, Any]) -> tuple[str, str, str]:
    notes = [f"scale {tensor['scale']:.6g}, zero point {tensor['zero_point']}"] if "scale" in tensor else []
    notes += [format_size(tensor["constant_bytes"])] if "constant_bytes" in tensor else []
    return f"{tensor['type']} {format_shape(tensor['shape'])}", ", ".join(notes), tensor["name"]


def _print_section(title: str, rows: Sequence[Sequence[str]], alignments: str) -> None:
    print_line()
    print_line(title)
    print_table(rows, alignments, "  ")
