"""Spreading batch work over the cores. Threads end with the call, so none runs beside a control loop."""

from __future__ import annotations

import contextvars
import itertools
import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from fastrwr import checks
from fastrwr.errors import InvalidValueError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PARTS = 16
# A part of fewer multiply-adds than this does not pay for starting a thread.
_PART_COST = 6_000_000
_limit: int | None = None
# Work that is shared out already is not shared out again, which would pass the limit.
_sharing = contextvars.ContextVar("sharing", default=False)


def set_threads(count: int | None) -> None:
    """Use at most `count` threads for batches and fits. None: FASTRWR_THREADS, otherwise every core.

    No result depends on the number of threads.
    """
    global _limit
    _limit = None if count is None else checks.integer(count, "the number of threads", 1)


def available() -> int:
    """The number of threads that a call may use."""
    if _limit is not None:
        return _limit
    if text := os.environ.get("FASTRWR_THREADS"):
        if not text.isdecimal() or int(text) < 1:
            raise InvalidValueError(f"FASTRWR_THREADS must be a whole number of at least 1, but is {text!r}")
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split(rows: int, cost: int) -> list[slice]:
    """Slices of rows, at `cost` multiply-adds a row. They depend on the job alone, never on the machine."""
    if rows * cost < 2 * _PART_COST:
        return [slice(0, rows)]
    parts = min(MAX_PARTS, 1 << (rows * cost // _PART_COST).bit_length() - 1)
    size = -(-rows // (parts * 32)) * 32
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def run(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. The caller's thread works too, and sees the earliest error."""
    if len(items) < 2 or _sharing.get() or (count := min(len(items), available())) == 1:
        return list(map(function, items))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    tickets = itertools.count()

    def work() -> None:
        _sharing.set(True)
        while not errors and (index := next(tickets)) < len(items):
            try:
                results[index] = function(items[index])
            except BaseException as error:
                errors[index] = error

    threads = [threading.Thread(target=work) for _ in range(count - 1)]
    for thread in threads:
        thread.start()
    contextvars.copy_context().run(work)
    for thread in threads:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
