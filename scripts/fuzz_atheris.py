"""Coverage-guided fuzzing of the reader and the operators' checks. It needs `pip install atheris`.

    python scripts/fuzz_atheris.py FINDS CORPUS -max_total_time=600

CORPUS is the folder of that name that `fuzz.py` makes, and FINDS an empty folder. The flags are libFuzzer's.
"""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["litejit"]):
    import litejit.ops  # noqa: F401 (registers the operators)
    from litejit.format import read_model
    from litejit.graph.nodes import Type
    from litejit.ops.core.lowering import Request, lower_segment


def check(content):
    """Builds the graph of each subgraph. Nothing is compiled or run."""
    try:
        model = read_model(content)
    except ValueError:
        return
    for index, subgraph in enumerate(model.subgraphs):
        inputs = {i: Type(subgraph.tensors[i].shape, subgraph.tensors[i].dtype) for i in subgraph.inputs}
        with contextlib.suppress(RuntimeError):
            lower_segment(model, Request(index, 0, inputs))


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-timeout=10", "-rss_limit_mb=3000", "-max_len=4096", *sys.argv[1:]], check)
    atheris.Fuzz()
