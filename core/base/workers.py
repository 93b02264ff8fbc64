"""Where work runs: this machine's cores, or a Dask cluster.

Every task uses one BLAS thread and results come back in order, so numbers do not depend on how many
workers there are.
"""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  loads SciPy's own BLAS, so that the controller finds it
from threadpoolctl import ThreadpoolController

from .errors import InputError
from .limits import GIB, available_memory
from .processes import can_fork, exit_with_parent, map_in_copies

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Out = TypeVar("Out")
_TRIED_IN_THREADS = 2  # items, which show how long the rest will take
_WORTH_COPIES = 0.25  # seconds of work


@dataclass(frozen=True)
class Workers:
    """The number of tasks to run at once on this machine, or the address of a Dask scheduler to run them on."""

    jobs: int = 1
    scheduler: str | None = None
    forks: bool = True  # whether copies of this process may do the work, where that is safe
    kept: Path | None = None  # a folder for finished parts of long work, named for all that the work depends on

    @classmethod
    def of(cls, jobs: int | None = None, scheduler: str | None = None) -> "Workers":
        """Make workers from the user's settings. None or -1 means all cores; there are at most four for each core."""
        if jobs is None or jobs == -1:
            return cls(joblib.cpu_count(), scheduler)
        if jobs < 1:
            raise InputError(f"⟦jobs⟧ should be 1 or more, or -1 for all cores, but it is {jobs}.")
        return cls(min(jobs, 4 * joblib.cpu_count()), scheduler)

    @property
    def start_at_once(self) -> bool:
        """Whether its processes would be copies of this one, which need not import anything."""
        return self.jobs > 1 and self.forks and can_fork()

    def within_memory(self, bytes_each: float) -> "Workers":
        """Lower the number of workers until their tasks, of `bytes_each`, fit in the free memory together."""
        if self.jobs * bytes_each < GIB:
            return self
        n_fitting = int(0.8 * available_memory() // bytes_each)
        return replace(self, jobs=max(1, min(self.jobs, n_fitting)))

    def map_in_threads(self, task: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        """Yield `task(item)` for each item, computed in threads that share memory.

        The caller must already be inside `one_blas_thread`.
        """
        if self.jobs == 1:
            yield from map(task, items)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from pool.map(task, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def map_shared(
        self,
        task: Callable[[Shared, Item], Out],
        shared: Shared,
        items: Sequence[Item],
        *,
        brief: bool = False,
    ) -> Iterator[Out]:
        """Yield `task(shared, item)` for each item, computed in processes or on the cluster.

        `shared` is sent to each worker once. `brief` work is not worth starting new processes for. It begins in
        threads, unless there is a cluster.
        """
        if not items:
            return
        if self.scheduler:
            with _dask_backend(self.scheduler, shared):
                yield from _run_with_joblib(task, shared, items, n_jobs=-1, batch_size=1, pre_dispatch="all")
        elif self.jobs == 1 or len(items) == 1:  # in this thread, which alone hears Ctrl+C
            with one_blas_thread():
                yield from map(partial(task, shared), items)
        elif brief:
            with one_blas_thread():
                yield from self._map_from_threads(partial(task, shared), items)
        elif self.start_at_once:
            with one_blas_thread():
                yield from map_in_copies(partial(task, shared), items, self.jobs)
        else:
            yield from _run_with_joblib(
                task,
                shared,
                items,
                n_jobs=self.jobs,
                batch_size=1,
                initializer=exit_with_parent,
                initargs=(os.getpid(),),
            )

    def _map_from_threads(self, task: Callable[[Item], Out], items: Sequence[Item]) -> Iterator[Out]:
        """Begin in threads, and go on in copies of this process if much is left. Python's own steps do not overlap."""
        if self.start_at_once:
            started = time.perf_counter()
            yield from list(self.map_in_threads(task, items[:_TRIED_IN_THREADS]))
            items, seconds_each = items[_TRIED_IN_THREADS:], (time.perf_counter() - started) / _TRIED_IN_THREADS
            if len(items) > 1 and len(items) * seconds_each > _WORTH_COPIES:
                yield from map_in_copies(task, items, self.jobs)
                return
        yield from self.map_in_threads(task, items)


SERIAL = Workers()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, for the length of a `with` block."""
    limit: AbstractContextManager[Any] = _thread_controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_controller() -> Any:
    return ThreadpoolController()


def _run_with_one_blas_thread(task: Callable[[Shared, Item], Out], shared: Shared, item: Item) -> Out:
    with one_blas_thread():
        return task(shared, item)


def _run_with_joblib(
    task: Callable[[Shared, Item], Out], shared: Shared, items: Sequence[Item], **options: Any
) -> Iterator[Out]:
    yield from joblib.Parallel(return_as="generator", **options)(
        joblib.delayed(_run_with_one_blas_thread)(task, shared, item) for item in items
    )


@contextmanager
def _dask_backend(address: str, shared: object) -> Iterator[None]:
    """Connect to a Dask scheduler, send `shared` to its workers, and have joblib use them within the block."""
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
