"""The threads of a workgroup, which run one at a time and in order, and meet at collectives."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .reports import counted, fault
from .rewrite import Place, current_place


class _Cancelled(BaseException):
    """Unwinds a waiting thread once another has failed."""


@dataclass
class _Meeting:
    what: str
    members: range
    place: Place
    brought: dict[int, Any] = field(default_factory=dict)
    result: Any = None


@dataclass(frozen=True, slots=True)
class Thread:
    """A tile kernel has one in each workgroup."""

    group: "Workgroup"
    number: int


class Workgroup:
    """Thread 0 runs on the caller's Python thread, where a debugger may be waiting.

    A Python thread runs one kernel thread after another, and more are made only while some wait.
    """

    def __init__(self, place: tuple[int, ...], size: int) -> None:
        self.place = place
        self.size = size
        self.barriers = 0
        """How many it has passed."""
        self.shared: list[Any] = []
        """Its shared arrays, in the order that each thread makes them."""
        self._started = 0
        self._meetings: dict[tuple[range, Place], _Meeting] = {}
        self._ready: list[int] = []
        self._turns: dict[int, threading.Semaphore] = {}
        self._helpers: list[threading.Thread] = []
        self._done = threading.Event()
        self._error: BaseException | None = None

    def run(self, body: Callable[[Thread], None]) -> None:
        self._body = body
        try:
            self._work()
            self._done.wait()
        except BaseException as error:
            self._fail(error)
        for helper in self._helpers:
            helper.join()
        if self._error:
            raise self._error

    def meet[T, R](
        self, what: str, thread: int, members: range, value: T, combine: Callable[[Sequence[T]], R]
    ) -> R:
        """Waits for all of `members`. Each gets what `combine` makes, once, of their values."""
        key = members, current_place()
        meeting = self._meetings.setdefault(key, _Meeting(what, *key))
        meeting.brought[thread] = value
        if len(meeting.brought) == len(members):
            del self._meetings[key]
            meeting.result = combine([meeting.brought[member] for member in members])
            self._ready += members
        turn = self._turns.setdefault(thread, threading.Semaphore(0))
        self._pass_on()
        turn.acquire()
        if self._error:
            raise _Cancelled
        result: R = meeting.result
        return result

    def _work(self) -> None:
        try:
            while not self._error:
                self._started += 1
                self._body(Thread(self, self._started - 1))
                if self._ready or self._started == self.size:
                    self._pass_on()
                    return
        except BaseException as error:
            self._fail(error)

    def _pass_on(self) -> None:
        """Lets the next thread run. The caller then touches nothing until its own turn."""
        if self._error:
            return
        if self._ready:
            self._turns[self._ready.pop(0)].release()
        elif self._started < self.size:
            self._helpers.append(threading.Thread(target=self._work, daemon=True))
            self._helpers[-1].start()
        elif self._meetings:
            self._fail(self._stuck())
        else:
            self._done.set()

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        for turn in list(self._turns.values()):
            turn.release()
        self._done.set()

    def _stuck(self) -> Exception:
        meeting, *others = self._meetings.values()
        absent = next(member for member in meeting.members if member not in meeting.brought)
        elsewhere = next((other.place for other in others if absent in other.brought), None)
        reached = counted(len(meeting.brought), "thread")
        return fault(
            f"only {reached} of {len(meeting.members)} reached this {meeting.what}",
            "it must be reached together; move it out of any branch or loop that depends on "
            "the thread",
            *([] if elsewhere else [f"thread {absent} finished without it"]),
            at=meeting.place,
            other=(f"thread {absent} waits here instead", elsewhere) if elsewhere else None,
        )
