"""What operators are written with, and how a subgraph's operators become a graph."""

from litejit.ops.core.context import Context, Tensor, require_dtype
from litejit.ops.core.registry import REGISTRY, operator

__all__ = ["REGISTRY", "Context", "Tensor", "operator", "require_dtype"]
