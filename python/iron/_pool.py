"""A pool of threads that Ctrl-C stops, though only the main thread gets it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from . import _runtime


class _Worker(threading.local):
    stop = bytearray(1)
    """Native code reads it, without the interpreter's lock."""


worker = _Worker()


class Pool(ThreadPoolExecutor):
    """Leaving its `with` block drops the jobs that have not started, and waits for the others.

    After an exception, it first raises KeyboardInterrupt in their compiles and device waits.
    """

    def __init__(self, threads: int) -> None:
        self._stop = bytearray(1)
        super().__init__(threads, initializer=self._start_thread)

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self._stop[0] = failure is not None
        try:
            self.shutdown(cancel_futures=True)
        finally:
            self._stop[0] = True  # Ctrl-C may have ended that wait.

    def _start_thread(self) -> None:
        worker.stop = self._stop
        _runtime.stop_thread_on(self._stop)
