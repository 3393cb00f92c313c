"""Threads, cancelling and progress."""

import ctypes
import os
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

from cleanplate.engine.errors import Cancelled

Progress = Callable[[int, int], None]  # steps done, and steps in all
Cancel = Callable[[], bool]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_watcher: ContextVar[Callable[[int | None], None]] = ContextVar("watcher", default=lambda _frame: None)


def cores() -> int:
    return os.process_cpu_count() or 1


def share_one_heap() -> None:
    """For a process of our own. glibc's heap for each thread strands freed frames: 500 MB of them at 2K.

    Even one heap is left full of holes by whole pictures, so those are mapped apart.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 4 << 20), (_M_TRIM_THRESHOLD, 64 << 20):
            ctypes.CDLL(None).mallopt(option, value)


def checkpoint(analysed: int | None = None) -> None:
    """Raise `Cancelled` if the caller asks for that, and report a frame as analysed."""
    _watcher.get()(analysed)


@contextmanager
def watched(
    frames: Iterable[int] = (), progress: Progress | None = None, cancel: Cancel | None = None
) -> Iterator[Callable[[int], None]]:
    """Connect `checkpoint` to a caller's callbacks. Yields the function that reports one of `frames` as finished.

    A frame counts as two steps, since it may be analysed long before it is filled.
    """
    waiting, lock, done = set(frames), threading.Lock(), 0
    total = 2 * len(waiting)

    def advance(frame: int | None, finished: bool = False) -> None:
        nonlocal done
        if cancel is not None and not finished and cancel():
            raise Cancelled("Cancelled.")
        with lock:
            steps = finished + (frame in waiting)
            waiting.discard(frame)
            done += steps
            if steps and progress is not None:
                progress(done, total)

    token = _watcher.set(advance)
    try:
        yield lambda frame: advance(frame, finished=True)
    finally:
        _watcher.reset(token)


def in_parallel(work: Callable[[int], object], frames: Iterable[int], threads: int) -> None:
    """Do the frames roughly in order. The first failure, or Ctrl-C, stops the others at their next checkpoint."""
    outer, stopped = _watcher.get(), threading.Event()

    def watcher(frame: int | None) -> None:
        if stopped.is_set():
            raise Cancelled("Cancelled.")
        outer(frame)

    def task(frame: int) -> None:
        _watcher.set(watcher)
        checkpoint()
        work(frame)

    running: deque[Future[None]] = deque()
    with ThreadPoolExecutor(threads, "cleanplate") as pool:
        try:
            for frame in frames:
                running.append(pool.submit(copy_context().run, task, frame))
                if len(running) > 4 * threads:
                    running.popleft().result()
            while running:
                running.popleft().result()
        finally:
            stopped.set()
