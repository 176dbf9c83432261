"""Shows long work on standard error, if that is a terminal. The display is erased when the work ends."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from litejit.media.loaded_model import LoadedModel

PATIENCE_SECONDS = 0.5


class ModelWithProgress(LoadedModel):
    """Shows progress while a long compile lasts."""

    def _allocate(self) -> None:
        with waiting("Compiling"):
            super()._allocate()


@contextlib.contextmanager
def waiting(activity: str) -> Iterator[None]:
    """Show a pulsing bar and the time so far, once the block has lasted a while."""
    if not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()

    def show() -> None:
        if not finished.wait(PATIENCE_SECONDS):
            with counting(activity):
                finished.wait()

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


@contextlib.contextmanager
def counting(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how much is done, and of how much. Until it is called, the bar only pulses."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(activity),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:,}/{task.total:,}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    ) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
