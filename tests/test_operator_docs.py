"""The table of operators is current, and the guide's example works."""

import re
import runpy
from pathlib import Path

import litejit.ops  # noqa: F401 (registers the operators)
from litejit.ops.core import REGISTRY

ROOT = Path(__file__).resolve().parents[1]


def test_the_table_of_operators_is_current():
    script = runpy.run_path(ROOT / "scripts/list_operators.py")
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run python scripts/list_operators.py"


def test_the_example_of_a_new_operator(target):
    guide, names = (ROOT / "docs/adding-an-operator.md").read_text("utf-8"), {}
    try:
        exec("".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), names)
        names["test_soft_shrink"](target)
    finally:
        REGISTRY.pop("SoftShrink", None)
