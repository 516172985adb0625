"""How the web thread reads Redis without slowing the agents, with which it shares the interpreter."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

REST = 9  # A job is followed by a rest this many times its CPU time, so all viewers together get a tenth of a core.
BURST_SECONDS = 30  # This much rest may be owed before anyone waits, so that a large fleet's first page comes at once.


class Throttle:
    """Runs blocking jobs in another thread, one at a time."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._rested = 0.0

    async def run(self, job: Callable[[], T]) -> T:
        async with self._lock:
            await asyncio.sleep(self._rested - time.monotonic() - BURST_SECONDS)
            return await asyncio.to_thread(self._charged, job)

    def _charged(self, job: Callable[[], T]) -> T:
        began, cpu = time.monotonic(), time.thread_time()
        try:
            return job()
        finally:
            self._rested = max(self._rested, began) + (1 + REST) * (time.thread_time() - cpu)


class Cached(Generic[T]):
    """A job's result, shared by all who ask within `seconds`, or within longer if the job is costly."""

    def __init__(self, job: Callable[[], T], seconds: float) -> None:
        self._job, self._seconds = job, seconds
        self._expires = 0.0

    def __call__(self) -> T:
        if time.monotonic() > self._expires:
            cpu = time.thread_time()
            self._result = self._job()
            # A few such jobs share what the throttle allows.
            self._expires = time.monotonic() + max(self._seconds, 3 * (1 + REST) * (time.thread_time() - cpu))
        return self._result
