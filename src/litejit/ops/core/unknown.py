"""Refuses to run operators that have no function."""

from litejit.format import Model
from litejit.ops.core.registry import REGISTRY


def require_known_operators(model: Model, subgraph: int) -> None:
    """Names all unknown operators of the model if the subgraph may reach one. Other signatures remain usable."""
    unknown = [{node.name for node in each.operators} - REGISTRY.keys() for each in model.subgraphs]
    if not any(unknown) or not any(unknown[index] for index in _reachable(model, subgraph)):
        return
    names = sorted(set().union(*unknown))
    if "edgetpu-custom-op" in names:
        raise RuntimeError("This model was compiled for the Edge TPU (edgetpu-custom-op). Use its CPU version.")
    raise RuntimeError(f"The model has operators that litejit does not know: {', '.join(map(repr, names))}")


def _reachable(model: Model, subgraph: int) -> list[int]:
    reached = [subgraph]
    for index in reached:
        callees: set[int] = set()
        for node in model.subgraphs[index].operators:
            callees.update(value for name, value in node.options.items() if name.endswith("subgraph_index"))
            callees.update(node.options.get("branch_subgraph_indices", ()))
        reached.extend(callees.difference(reached))
    return reached
