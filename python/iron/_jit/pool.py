"""A pool of threads that Ctrl-C stops, though only the main thread gets it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from .. import _ironrt

_NEVER_SET = bytearray(1)


class _Worker(threading.local):
    stop = _NEVER_SET
    """Native code reads it, without the interpreter's lock."""


worker = _Worker()


class Pool(ThreadPoolExecutor):
    """Leaving its `with` block drops the jobs that have not started, and waits for the others.

    After Ctrl-C it first stops them. A pool that a job makes stops with that job's pool.
    """

    def __init__(self, threads: int) -> None:
        self._stop = bytearray(1) if worker.stop is _NEVER_SET else worker.stop
        super().__init__(threads, initializer=self._start_thread)

    def stop(self) -> None:
        """Raises KeyboardInterrupt in the jobs' compiles, copies and waits for a device."""
        self._stop[0] = True
        self.shutdown(wait=False, cancel_futures=True)

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure and not issubclass(failure, Exception):
            self.stop()
        try:
            self.shutdown(cancel_futures=True)
        except KeyboardInterrupt:
            self.stop()
            raise

    def _start_thread(self) -> None:
        worker.stop = self._stop
        _ironrt.stop_thread_on(self._stop)
