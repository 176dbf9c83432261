"""Tells a module that wants `tensorflow.lite` from one that asks whether all of TensorFlow is there."""

import ast
import inspect
import linecache
import re


def importer_is_probing() -> bool:
    """Whether the running import is in a `try` block of a file that never mentions `lite`.

    Such a file goes on to use Keras or SavedModels if the import succeeds, and has another way if it fails.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("importlib", "_frozen_importlib", "litejit.compat")
    ):
        frame = frame.f_back
    if frame is None:
        return False
    source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    if re.search(r"\blite\b", source):
        return False
    try:
        blocks = [node.body for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Try) and node.handlers]
    except SyntaxError:  # A notebook's cell.
        return False
    return any(block[0].lineno <= frame.f_lineno <= (block[-1].end_lineno or 0) for block in blocks)
