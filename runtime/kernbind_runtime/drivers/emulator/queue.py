"""Streams and events on the CPU: queues of jobs, and the threads that take them in order."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from kernbind_contract import KernelFaultError
from kernbind_runtime.drivers.marker import WAKE_SECONDS, Fault, Marker
from kernbind_runtime.drivers.protocol import Interrupted

# As on a GPU, a caller who runs this many launches ahead is made to wait.
_DEPTH = 1024
_MOST_STANDING_BY = 2


class Crew:
    """Threads for the queues that have jobs. One more stands by, so none waits for another.

    With a thread for each queue, hundreds could be woken at once, and would fight over the GIL.
    """

    def __init__(self) -> None:
        self.calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: set[threading.Thread] = set()
        self._standing_by = 0
        self._lock = threading.Lock()
        with self._lock:
            self._hire()

    def dismiss(self) -> None:
        """Return once all jobs are done, and all threads have ended."""
        self.calls.put(None)
        while threads := [each for each in self._threads.copy() if each.is_alive()]:
            for thread in threads:
                thread.join()

    def _hire(self) -> None:
        """Under the lock that found none standing by, or those that finish meanwhile stay too."""
        # A daemon, or an endless kernel would keep the process from exiting.
        thread = threading.Thread(target=self._work, name="kernbind-stream", daemon=True)
        thread.start()
        self._threads.add(thread)
        self._standing_by += 1

    def _work(self) -> None:
        for call in iter(self.calls.get, None):
            with self._lock:
                self._standing_by -= 1
                if not self._standing_by:
                    with suppress(RuntimeError):  # At the system's limit, queues take turns.
                        self._hire()
            call()
            with self._lock:
                if self._standing_by >= _MOST_STANDING_BY:
                    self._threads.remove(threading.current_thread())
                    return
                self._standing_by += 1
        self.calls.put(None)


class Queue:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._jobs: deque[Callable[[], object]] = deque()
        self._room = threading.Semaphore(_DEPTH)
        self._fault: Fault | None = None
        self._has_called = False
        self._turn = threading.Lock()

    def launch(self, run: Callable[[], None]) -> None:
        def job() -> None:
            try:
                run()
            finally:
                self._room.release()

        while not self._room.acquire(timeout=WAKE_SECONDS):
            pass
        self._put(job)

    def mark(self) -> Marker:
        marker = Marker()

        def job() -> None:
            marker.time = time.perf_counter()
            marker.fault, self._fault = self._fault, None
            marker.reached.set()

        self._put(job)
        return marker

    def order_after(self, marker: Marker) -> None:
        self._put(marker.reached.wait)

    def _put(self, job: Callable[[], object]) -> None:
        """Safe in a finaliser, as `SimpleQueue.put` is."""
        self._jobs.append(job)
        if not self._has_called:
            self._has_called = True
            self._crew.calls.put(self._serve)

    def _serve(self) -> None:
        with self._turn:
            while True:
                while self._jobs:
                    self._run(self._jobs.popleft())
                self._has_called = False
                if not self._jobs:  # One may have come just before that.
                    return

    def _run(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:  # Whatever it was, it belongs to whoever waits.
            kind = Interrupted if isinstance(error, Interrupted) else KernelFaultError
            self._fault = self._fault or (kind, str(error) or repr(error))
