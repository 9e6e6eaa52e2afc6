"""The life of a worker process: warm up, then do one job at a time and report on it."""

from __future__ import annotations

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import parent_process
from multiprocessing.connection import Connection

from regsift._progress import Advance, watched_by
from regsift._report.remedies import in_words
from regsift._report.spelling import settings_in
from regsift._web.protocol import Job, Message
from regsift.errors import RegsiftError

UNEXPECTED = (
    "regsift met a problem that it did not expect, and your file is unchanged. The window in "
    "which you started regsift has the details: please include them if you report this."
)
_SECONDS_BETWEEN_REPORTS = 0.1
# Work may report from several threads, which must not write to the pipe at once.
_reporting = threading.Lock()


def work(pipe: Connection) -> None:
    """Do the jobs that come down the pipe, until the server goes."""
    # Ctrl-C reaches every process of a terminal, but it is the server that ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Imported here, so that the server itself never loads the library.
    from regsift._web.jobs import JOBS, warm_ups

    with suppress(EOFError, ConnectionError):
        for warm_up in warm_ups():
            while pipe.poll():
                perform(JOBS, pipe.recv(), pipe.send)
            perform(JOBS, warm_up, lambda message: None)
        while True:
            perform(JOBS, pipe.recv(), pipe.send)


def perform(
    jobs: dict[str, Callable[[Job], Iterator[Message]]], job: Job, send: Callable[[Message], None]
) -> None:
    """Send a job's progress, its results and its ending."""
    try:
        with watched_by(partial(_watch, send)):
            for message in jobs[job.kind](job):
                send(message)
    except RegsiftError as error:
        send(_refusal(str(error), job))
    except Exception:
        traceback.print_exc()
        send({"error": UNEXPECTED})
    else:
        send({"done": True})


def _refusal(text: str, job: Job) -> Message:
    """In words, with the options that it names. Those for reading are shown by name on the page."""
    named = [setting.name for *_, setting in settings_in(text)]
    return {"error": text if job.kind == "read" else in_words(text, named), "named": named}


@contextmanager
def _watch(
    send: Callable[[Message], None], label: str, total: float | None, unit: str
) -> Iterator[Advance]:
    last = time.monotonic()

    def report(done: float) -> None:
        with _reporting:
            send({"progress": label, "share": min(float(done / total), 1) if total else None})

    def advance(done: float) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            report(done)

    if total is None:  # Such work may never report, as a compiler does not.
        report(0)
    yield advance


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(0)
