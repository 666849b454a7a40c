"""The threads and the progress bar of one public call."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many cells, starting a thread takes longer than the work.
_SERIAL_CELLS = 1_000_000


class Workers:
    """Runs kernels on threads that end with the call, so a later `fork` inherits no pool.

    `n_jobs=None` takes the CPUs that quotas, affinity and `OMP_NUM_THREADS` allow. Negative
    values count back from all CPUs, as in joblib.
    """

    def __init__(self, n_jobs: int | None = 1, verbose: int = 0) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or a whole number but 0, not {n_jobs!r}.")
        self.n_jobs = n_jobs
        self.verbose = verbose
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()

    @cached_property
    def count(self) -> int:
        """The most threads that may run, including the caller's."""
        if self.n_jobs is not None and self.n_jobs > 0:
            return self.n_jobs
        import joblib  # here, so that `runtime` needs only NumPy

        if self.n_jobs is not None:
            return max(1, joblib.cpu_count() + 1 + self.n_jobs)
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        if limit.isdecimal() and int(limit):
            return min(int(limit), joblib.cpu_count())
        return joblib.cpu_count()

    def count_for(self, cells: float) -> int:
        """Return the number of threads for a job of this many cells."""
        return 1 if cells < _SERIAL_CELLS else self.count

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], cells: float
    ) -> list[Result]:
        """Return `function` of each item, in order. `cells` is the size of the whole job.

        The calling thread works too, and each thread takes the next item as soon as it is free.
        """
        if len(items) < 2 or self.count_for(cells) == 1:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        pending = enumerate(items)

        def work() -> None:
            try:
                for position, item in pending:
                    results[position] = function(item)
            finally:
                deque(pending, maxlen=0)  # after an error or Ctrl-C, leave the others no items

        helpers = []
        with suppress(RuntimeError):  # no new threads once the main thread has ended
            from concurrent.futures import ThreadPoolExecutor  # slow to import

            self._pool = self._pool or ThreadPoolExecutor(self.count - 1, "roughclust")
            for _ in range(min(self.count, len(items)) - 1):
                helpers.append(self._pool.submit(work))
        work()
        for helper in helpers:
            helper.result()
        return results

    def track(self, steps: Iterable[Item], label: str) -> Iterable[Item]:
        """Return the steps, wrapped in a progress bar if `verbose` is set."""
        if not self.verbose:
            return steps
        from tqdm.auto import tqdm

        return tqdm(steps, desc=label, leave=False)


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into pieces of at most `size`, and return their (start, stop)."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]
