"""Running pieces of array work side by side."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_taken, _counting = Lock(), Lock()
# The BLAS thread count belongs to the whole process, so the last caller to finish restores it.
_limits: list[Any] = []


def cores() -> int:
    """How many cores this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On small matrices more threads gain nothing, and they spin on in the way of our own."""
    with _counting:
        _limits.append(None if _limits else _blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _counting:
            if (first := _limits.pop()) is not None:
                first.restore_original_limits()


@contextmanager
def cores_taken() -> Iterator[bool]:
    """While other threads fill the cores, BLAS and `side_by_side` keep to their caller's thread.

    It gives False if the cores had already been taken.
    """
    if not _taken.acquire(blocking=False):
        yield False
        return
    try:
        with one_blas_thread():
            yield True
    finally:
        _taken.release()


def side_by_side(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`work` on each item, on threads that each get one core's worth of BLAS."""
    if len(items) > 1:
        from concurrent.futures import ThreadPoolExecutor

        with cores_taken() as are_ours:
            if are_ours:
                # A new thread would lose who watches the progress, and what `np.errstate` allows.
                context = copy_context()
                with ThreadPoolExecutor(cores()) as pool:
                    return list(pool.map(lambda item: context.copy().run(work, item), items))
    return [work(item) for item in items]
