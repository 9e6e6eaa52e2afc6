"""Progress bars on a terminal, for work that turns out to be long."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from regsift._progress import Advance
from regsift._report.terminal import printable
from regsift._wording import number

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

DELAY = 0.5
"""The seconds for which a task runs before it gets a bar."""


@dataclass(eq=False)
class _Task:
    label: str
    total: float | None
    unit: str
    done: float = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, done: float) -> None:
        self.done = done

    def status(self) -> str:
        """Such as "40%  1,200 rows/s  3 s"."""
        seconds = max(time.monotonic() - self.began, 1e-9)
        rate = self.done / seconds
        parts = [f"{min(self.done / self.total, 1):.0%}"] if self.total else []
        if self.unit and self.done:
            parts.append(f"{f'{rate:,.0f}' if rate >= 10 else number(rate, 2)} {self.unit}/s")
        return "  ".join([*parts, f"{seconds:.0f} s"])


class _Display:
    """The one live display, shared by all tasks that have run long enough to be shown."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: list[_Task] = []
        self._live: Live | None = None

    def add(self, task: _Task) -> None:
        from rich.console import Console
        from rich.live import Live

        with self._lock:
            self._tasks = [*self._tasks, task]
            if self._live is None:
                self._live = Live(
                    console=Console(file=sys.stderr),
                    get_renderable=self._bars,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start(refresh=True)

    def remove(self, task: _Task) -> None:
        with self._lock:
            self._tasks = [other for other in self._tasks if other is not task]
            if self._live is not None and not self._tasks:
                self._live.stop()
                self._live = None

    def _bars(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 2))
        # Several threads may wait for one thing, such as the compiler.
        for task in {task.label: task for task in self._tasks}.values():
            bar = ProgressBar(task.total or None, task.done, width=24, complete_style="cyan")
            grid.add_row(Text(printable(task.label, sys.stderr)), bar, Text(task.status()))
        return grid


_display = _Display()


@contextmanager
def terminal_watcher(label: str, total: float | None, unit: str) -> Iterator[Advance]:
    """Follow a task with a bar on stderr, if that is a terminal. The bar leaves no trace."""
    task = _Task(label, total, unit)
    if sys.stderr is None or not sys.stderr.isatty():
        yield task.advance
        return
    timer = threading.Timer(DELAY, _display.add, [task])
    timer.daemon = True
    timer.start()
    try:
        yield task.advance
    finally:
        timer.cancel()
        timer.join()
        _display.remove(task)
