"""Carries `install()` into the fresh interpreters that `multiprocessing` starts."""

import multiprocessing.spawn
import sys
from collections.abc import Callable

from litejit.compat.imports import install


class _InstallsWhenUnpickled:
    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return _install_in_child, ()


def _install_in_child() -> None:
    install()
    install_in_children()


def install_in_children() -> None:
    """A child unpickles its preparation data before it imports the main script."""
    original = multiprocessing.spawn.get_preparation_data
    multiprocessing.spawn.get_preparation_data = lambda name: original(name) | {"litejit": _InstallsWhenUnpickled()}
    if sys.platform != "win32":
        multiprocessing.set_forkserver_preload([])  # The server would import the main script sooner than that.
