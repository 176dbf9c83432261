"""Opens a model in LiteRT, to compare with. litejit itself never needs it."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from litejit.media.tensors import Array


def open_in_litert(content: bytes, arrays: Sequence[Array], resolver: str, **options: Any) -> Any:
    """Return an interpreter with these inputs set."""
    try:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType
    except ImportError as error:
        raise ImportError("comparing needs LiteRT: pip install ai-edge-litert") from error
    with blaming_litert():
        peer = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType[resolver], **options)
        inputs = list(zip(peer.get_input_details(), arrays, strict=True))
        for details, array in inputs:
            if tuple(details["shape"]) != array.shape:
                peer.resize_tensor_input(details["index"], array.shape)
        peer.allocate_tensors()
        for details, array in inputs:
            peer.set_tensor(details["index"], array)
    return peer


@contextlib.contextmanager
def blaming_litert() -> Iterator[None]:
    """Say whose error it is, and drop LiteRT's log, which prints tensor names unescaped."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    except (ValueError, RuntimeError) as error:
        raise RuntimeError(f"LiteRT cannot run this model: {error}") from error
    finally:
        os.dup2(saved, 2)
        os.close(saved)
