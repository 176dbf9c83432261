"""Writes docs/operators.md from the registry of operators."""

import textwrap
from collections import defaultdict
from pathlib import Path

import litejit.ops  # noqa: F401 (registers the operators)
from litejit.ops.core import REGISTRY
from litejit.ops.flex.builtins import BUILTIN_OF

PAGE = Path(__file__).resolve().parents[1] / "docs/operators.md"
INTRODUCTION = """\
# Operators

<!-- `python scripts/list_operators.py` writes this page. -->

litejit runs every builtin operator that LiteRT 2.4.1 registers, and the custom and Flex operators below. Results match
LiteRT's reference kernels, but for the [deliberate differences](differences.md).
[Adding an operator](adding-an-operator.md) takes one function.

| Term | Meaning |
| --- | --- |
| compiled | It becomes machine code. |
| mixed | It becomes machine code in common cases. Others, such as a shape that depends on data, take a step in NumPy. |
| python | It runs in NumPy, between compiled steps. |
| floats | float32, float16, bfloat16 and float64 |
| quantised | int8, uint8 and int16, with a scale and a zero point |
| 16x8 | int16 activations with int8 weights |
| dynamic-range | float activations with integer weights |

Whatever the table says, NumPy handles strings, complex arithmetic, float powers and remainders, ATAN2, and the
elementary functions of float64.

`python benchmarks/operators.py` times each operator beside LiteRT.
"""


def section(title, names):
    rows = [f"| {name} | {REGISTRY[name].types} | {REGISTRY[name].runs} |\n" for name in sorted(names, key=str.lower)]
    return f"## {title}\n\n| Operator | Types | Runs |\n| --- | --- | --- |\n" + "".join(rows)


def page():
    groups = defaultdict(list)
    for name in REGISTRY.keys() - {f"Flex{name}" for name in BUILTIN_OF}:
        groups["Flex" if name.startswith("Flex") else "Builtin" if name.isupper() else "Custom"].append(name)
    renamed = "These Flex operators are builtins under another name, with their types and also 16-bit floats: "
    renamed += ", ".join(sorted(BUILTIN_OF)) + "."
    sections = [section(f"{group} operators", groups[group]) for group in ("Builtin", "Custom", "Flex")]
    return "\n".join([INTRODUCTION, *sections, textwrap.fill(renamed, 120), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
