"""Worker processes that are copies of this one, and so start at once, with its imports and its data."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import psutil

Item = TypeVar("Item")
Out = TypeVar("Out")

_inherited: dict[str, Any] = {}  # in a copy, the task and its items


def can_fork() -> bool:
    """Say whether this process may be copied. A copy would wait for ever for any lock that another thread held."""
    return sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.current_process().daemon


def map_in_copies(task: Callable[[Item], Out], items: Sequence[Item], n_copies: int) -> Iterator[Out]:
    """Yield `task(item)` for each item. Only the results are pickled."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(n_copies, len(items)), context, _start_copy, (task, items, os.getpid())) as pool:
        try:
            futures = deque(pool.submit(_run_inherited, position) for position in range(len(items)))
            while futures:
                yield futures.popleft().result()
        except BaseException:  # or else the pool would finish all its work first
            for copy in set(multiprocessing.active_children()) - others:
                copy.kill()
            raise


def exit_with_parent(parent_pid: int) -> None:
    """Make this worker process exit when its parent does. A parent that is killed cannot end its workers."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent_pid)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_copy(task: Callable[[Any], Any], items: Sequence[Any], parent_pid: int) -> None:
    _inherited.update(task=task, items=items)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends its copies
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent(parent_pid)


def _run_inherited(position: int) -> Any:
    return _inherited["task"](_inherited["items"][position])
