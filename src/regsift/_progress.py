"""Progress of long work. The work reports here; whoever is watching decides how to show it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
"""Called with the amount done so far. It may raise, which is how a watcher cancels the work."""

Watcher = Callable[[str, float | None, str], AbstractContextManager[Advance]]
"""Given a task's label, total and unit, follows that task for as long as its context lasts."""


def _unwatched(label: str, total: float | None, unit: str) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


_watcher: ContextVar[Watcher] = ContextVar("watcher")
_default: list[Watcher] = [_unwatched]


def task(label: str, total: float | None, unit: str = "") -> AbstractContextManager[Advance]:
    """Announce work that may be long: `with task("Bootstrap", 1000) as advance: advance(250)`."""
    return _watcher.get(_default[0])(label, total, unit)


def watch_by_default(watcher: Watcher) -> None:
    """Set the watcher for work that runs outside any `watched_by`."""
    _default[0] = watcher


@contextmanager
def watched_by(watcher: Watcher = _unwatched) -> Iterator[None]:
    """Send the progress of the work inside to `watcher`, or to nobody."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def as_one_step() -> AbstractContextManager[None]:
    """Hide the progress of the work inside. A wait with no total, as to compile, still shows."""
    outer = _watcher.get(_default[0])
    return watched_by(
        lambda label, total, unit: (outer if total is None else _unwatched)(label, total, unit)
    )
