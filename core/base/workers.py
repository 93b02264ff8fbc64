"""Where work runs: this machine's cores, or a Dask cluster.

Every task uses one BLAS thread and results come back in order, so numbers do not depend on how many
workers there are.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

import joblib
import psutil
import scipy.linalg  # noqa: F401  loads SciPy's own BLAS, so that the controller finds it
from threadpoolctl import ThreadpoolController

from .errors import InputError
from .limits import GIB, available_memory

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Out = TypeVar("Out")


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    @classmethod
    def of(cls, jobs: int | None = None, scheduler: str | None = None) -> "Workers":
        """All cores, unless `jobs` is a positive number."""
        if jobs is not None and jobs < 1 and jobs != -1:
            raise InputError(f"⟦jobs⟧ should be 1 or more, or -1 for all cores, but it is {jobs}.")
        return cls(joblib.cpu_count() if jobs in (None, -1) else min(jobs or 1, 4 * joblib.cpu_count()), scheduler)

    def within_memory(self, bytes_each: float) -> "Workers":
        """No more at once than the free memory holds tasks of this size."""
        if self.jobs * bytes_each < GIB:
            return self
        return replace(self, jobs=max(1, min(self.jobs, int(0.8 * available_memory() // bytes_each))))

    def threads(self, task: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        """For array work that shares memory. The caller holds `one_blas_thread`."""
        if self.jobs == 1:
            yield from map(task, items)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from pool.map(task, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def spread(
        self,
        task: Callable[[Shared, Item], Out],
        shared: Shared,
        items: Sequence[Item],
        *,
        brief: bool = False,
    ) -> Iterator[Out]:
        """`task(shared, item)` for each item. `shared` is sent to each worker once.

        `brief` work is not worth starting processes for, and takes threads unless there is a cluster.
        """
        if self.scheduler:
            with _cluster(self.scheduler, shared):
                yield from _parallel(task, shared, items, n_jobs=-1, batch_size=1, pre_dispatch="all")
        elif brief or self.jobs == 1 or len(items) == 1:
            with one_blas_thread():
                yield from self.threads(partial(task, shared), items)
        else:
            yield from _parallel(
                task, shared, items, n_jobs=self.jobs, batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
            )


SERIAL = Workers()


def one_blas_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _controller() -> Any:
    return ThreadpoolController()


def _end_with(parent: int) -> None:
    """In a worker process. A parent that is killed outright cannot end its workers, so they watch for that."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(task: Callable[[Shared, Item], Out], shared: Shared, item: Item) -> Out:
    with one_blas_thread():
        return task(shared, item)


def _parallel(
    task: Callable[[Shared, Item], Out], shared: Shared, items: Sequence[Item], **options: Any
) -> Iterator[Out]:
    yield from joblib.Parallel(return_as="generator", **options)(
        joblib.delayed(_run)(task, shared, item) for item in items
    )


@contextmanager
def _cluster(address: str, shared: object) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "⟦scheduler⟧ needs Dask. Install Regionlens with its extra: pip install '.[cluster]'."
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check ⟦scheduler⟧.") from None
    # A cancelled run closes the client while results are on their way, and Dask logs a traceback for each.
    # Failures of the run itself are raised, not logged.
    for name in ("tornado.application", "asyncio", "distributed"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client:
        try:
            client.wait_for_workers(1, timeout=600)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} had no workers for ten minutes. Start some.") from None
        with joblib.parallel_config(backend="dask", client=client, scatter=[shared]):
            yield
