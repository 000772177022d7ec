"""A progress bar for reading files."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from time import monotonic

_WORTH_A_BAR_SECONDS = 0.4
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(sizes: Sequence[int | None]) -> Iterator[Callable[[int], None] | None]:
    """What to call with each number of bytes read. Only a terminal is drawn on, after a wait."""
    total = None if None in sizes else sum(filter(None, sizes))
    done, due = 0, monotonic() + _WORTH_A_BAR_SECONDS

    @cache
    def drawer() -> Callable[[int], None]:
        from rich import console, progress

        columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
        # Refreshing by itself takes a thread, and a process with threads cannot share out a file.
        bar = progress.Progress(
            *columns, console=console.Console(stderr=True), transient=True, auto_refresh=False
        )
        task = shown.enter_context(bar).add_task("", total=total)
        return lambda completed: bar.update(task, completed=completed, refresh=True)

    def advance(size: int) -> None:
        nonlocal done, due
        done += size
        if monotonic() > due:
            drawer()(done)
            due = monotonic() + _REDRAW_SECONDS

    with ExitStack() as shown:
        yield advance if sys.stderr.isatty() else None
