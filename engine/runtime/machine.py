"""How much of the machine to use: the threads, and the memory for caches and for frames in progress."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import cv2
from threadpoolctl import ThreadpoolController

from cleanplate.engine.core.grid import Grid
from cleanplate.engine.errors import InputError
from cleanplate.engine.runtime.devices import choose_gpu
from cleanplate.engine.runtime.workers import cores
from cleanplate.engine.settings import Settings, uses_networks

_MEGABYTE, _GIGABYTE = 1 << 20, 1 << 30
_LIBRARIES, _TORCH = 400 * _MEGABYTE, 300 * _MEGABYTE
_CUDA = 1000 * _MEGABYTE  # an allowance for the driver's context and kernels
_LEAST_FOR_A_GPU = 4.0  # gigabytes; under a smaller limit its libraries would crowd out the work
_FRAME_BYTES = 42  # for each pixel of a frame that a thread is on
_HOLE_BYTES = 450  # more for each pixel that it fills
_PROXY_BYTES = 340  # for each proxy pixel: the proxies and the motion that one frame's search goes through
_CACHES = 0.2  # their share of a memory limit
_MOST_THREADS = 16  # beyond this the threads queue for Python's lock


class Room:
    """The memory for fills in progress. A large one waits until it has enough."""

    def __init__(self, pixels: int, settings: Settings) -> None:
        self._pixels, self._libraries, self._change = pixels, _libraries(settings), threading.Condition()
        self._whole = self._free = float("inf") if settings.memory is None else (1 - _CACHES) * _spare(settings)

    @contextmanager
    def for_fill(self, frame: int, hole_pixels: int) -> Iterator[None]:
        needed = _FRAME_BYTES * self._pixels + _HOLE_BYTES * hole_pixels
        if needed > self._whole:
            gigabytes = (needed / (1 - _CACHES) + self._libraries) / _GIGABYTE + 0.05
            raise InputError(f"Filling frame {frame} takes {gigabytes:.1f} GB, which is more than the memory limit.")
        with self._change:
            self._change.wait_for(lambda: self._free >= needed)
            self._free -= needed
        try:
            yield
        finally:
            with self._change:
                self._free += needed
                self._change.notify_all()


class Budget(NamedTuple):
    threads: int
    analysis: int  # bytes
    tiles: int  # bytes
    room: Room


def within_memory(settings: Settings) -> Settings:
    """Looking for a GPU imports torch, so under a small memory limit `auto` is the CPU without a look."""
    is_tight = settings.device == "auto" and settings.memory is not None and settings.memory < _LEAST_FOR_A_GPU
    return settings.model_copy(update={"device": "cpu"}) if is_tight else settings


def plan_memory(size: tuple[int, int], settings: Settings, stored: bool) -> Budget:
    """Unless the analysis is `stored` elsewhere too, what is dropped must be worked out again, so far more is held."""
    pixels = size[0] * size[1]
    proxy_pixels = max(pixels // Grid.of(size, settings.quality).scale ** 2, 100_000)
    threads, analysis = (
        min(cores(), _MOST_THREADS),
        (0 if stored else 450 * _MEGABYTE) + _PROXY_BYTES * proxy_pixels + 16 * pixels,
    )
    tiles, room = (
        min(50 * _MEGABYTE + 200 * pixels, 150 * _MEGABYTE + 80 * pixels, 2150 * _MEGABYTE),
        Room(pixels, settings),
    )
    if settings.memory is None:
        return Budget(threads, analysis, tiles, room)
    spare = _spare(settings)
    threads = min(max(spare // (4 * _FRAME_BYTES * pixels), 1), threads)
    return Budget(threads, min(analysis, int(spare * _CACHES / 3)), min(tiles, int(spare * _CACHES * 2 / 3)), room)


def _libraries(settings: Settings) -> int:
    wants_gpu = settings.device == "cuda" or uses_networks(settings)
    on_gpu = wants_gpu and settings.memory is not None and choose_gpu(settings.device) is not None
    return _LIBRARIES + _TORCH * (on_gpu or uses_networks(settings)) + _CUDA * on_gpu


def _spare(settings: Settings) -> int:
    assert settings.memory is not None
    return max(int(settings.memory * _GIGABYTE) - _libraries(settings), 50 * _MEGABYTE)


class OneThread:
    """Holds a library to the calling thread for as long as any thread is inside.

    Frames already run side by side, and sums then come out the same on any number of cores.
    """

    def __init__(self, get_threads: Callable[[], int], set_threads: Callable[[int], object]) -> None:
        self._get, self._set = get_threads, set_threads
        self._lock, self._users, self._usual = threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._usual = self._get()
            self._users += 1
            if self._get() != 1:
                self._set(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._set(self._usual)


_BLAS = ThreadpoolController().select(user_api="blas").lib_controllers  # numpy's, which is loaded by now
_OWN_THREADS = [OneThread(cv2.getNumThreads, cv2.setNumThreads)]
_OWN_THREADS += [OneThread(library.get_num_threads, library.set_num_threads) for library in _BLAS]


@contextmanager
def one_thread() -> Iterator[None]:
    """For OpenCV and BLAS."""
    with ExitStack() as held:
        for library in _OWN_THREADS:
            held.enter_context(library)
        yield
