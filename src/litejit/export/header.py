"""Writes the C header. Text from the model appears only inside escaped string literals."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from litejit.format import Quantization
from litejit.graph.nodes import Type
from litejit.native import Cpu

_C_TYPES = {"float32": "float", "float64": "double", "complex64": "float", "bool": "uint8_t"}


class Port(NamedTuple):
    """An input or an output."""

    name: str
    type: Type
    offset: int
    quantization: Quantization | None


def identifier(text: str) -> str:
    """A C name that resembles the text."""
    name = "_".join(re.findall("[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def header_text(
    name: str, cpu: Cpu, arena_size: int, inputs: Sequence[Port], outputs: Sequence[Port], errors: Sequence[str]
) -> str:
    sides = ("input", inputs), ("output", outputs)
    ports = "".join(_port(f"{name}_{side}{i}", port) for side, group in sides for i, port in enumerate(group))
    cases = "".join(
        f"    case {status}: return {_string(text)};\n" for status, text in enumerate(["no error", *errors])
    )
    macro = name.upper()
    return f"""\
/* Written by litejit for the target {cpu.target} on {cpu.triple}. Link with the object file of the same name. */
#ifndef LITEJIT_{macro}_H
#define LITEJIT_{macro}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* The arena holds the inputs, the outputs and all state. Calls on different arenas may run at the same time. */
#define {macro}_ARENA_BYTES {arena_size}
#define {macro}_ARENA_ALIGNMENT 64
#define {macro}_INPUT_COUNT {len(inputs)}
#define {macro}_OUTPUT_COUNT {len(outputs)}

/* Clears the arena and resets the model's state. Call it before writing the first inputs. */
void {name}_init(void *arena);

/* Runs the model once. Returns 0, or a status that {name}_error describes. */
int {name}_invoke(void *arena);

static inline const char *{name}_error(int status) {{
    switch (status) {{
{cases}    default: return "unknown status";
    }}
}}
{ports}
#ifdef __cplusplus
}}
#endif
#endif
"""


def _port(name: str, port: Port) -> str:
    (shape, dtype), quantization = port.type, port.quantization
    facts = {
        "NAME": _string(port.name),
        "TYPE": _string(dtype.name),
        "RANK": len(shape),
        "SHAPE": f"{{{', '.join(map(str, shape or [1]))}}}",
        "ELEMENTS": math.prod(shape),
        "BYTES": math.prod(shape) * dtype.itemsize,
        "OFFSET": port.offset,
    }
    if quantization and len(quantization.scales) and all(map(math.isfinite, quantization.scales)):
        scales, zeros = (
            ", ".join(f"{scale:.8e}f" for scale in quantization.scales),
            ", ".join(map(str, quantization.zero_points)) or "0",
        )
        facts |= (
            {"SCALE": f"({scales})", "ZERO_POINT": f"({zeros})"}
            if len(quantization.scales) == 1
            else {"SCALES": f"{{{scales}}}", "ZERO_POINTS": f"{{{zeros}}}", "QUANTIZED_AXIS": quantization.axis}
        )
    element = _C_TYPES.get(dtype.name, f"{'' if dtype.kind == 'i' else 'u'}int{8 * dtype.itemsize}_t")
    macros = "".join(f"#define {name.upper()}_{fact} {value}\n" for fact, value in facts.items())
    body = f"return ({element} *)(void *)((char *)arena + {name.upper()}_OFFSET);"
    return f"\n{macros}static inline {element} *{name}(void *arena) {{ {body} }}\n"


def _string(text: str) -> str:
    """An octal escape has at most three digits, so it cannot swallow the next character."""
    escaped = re.sub(rb"[^\w (),.:;=<>+\[\]/'-]", lambda match: b"\\%03o" % match[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'
