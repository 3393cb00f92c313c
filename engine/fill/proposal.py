"""What passes between the policy and its sources."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from cleanplate.engine.core.kernel import Real, kernel
from cleanplate.engine.core.sampling import is_on_screen, value_at
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.flow.step import DOUBT
from cleanplate.engine.geometry.depth import Depth
from cleanplate.engine.runtime.frames import Frames

# From (M, 2) x, y to (M, C) plate values with NaN for none, and their (M, 4) origin: x, y, frame, share invented.
type Sampler = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_HIDDEN: Real = np.float32(np.nan)


class Kind(Enum):
    BACKGROUND = auto()  # another picture of the set, along the background's motion
    DIRECT = auto()  # another frame, along motion that was measured straight to it
    RIM = auto()
    INVENTION = auto()
    PAINT = auto()


class Blur(NamedTuple):
    """A Gaussian that a picture lacks, against the frame. A negative variance is one that it has too much of."""

    axes: np.ndarray  # (2, 2) each one's x, y
    variances: np.ndarray  # (2, n) along each, in proxy pixels squared; the lesser first

    @property
    def excess(self) -> np.ndarray:
        """(n,) the variance that it has too much of."""
        return -np.minimum(self.variances, 0).sum(0)


class Proposal(NamedTuple):
    """The n cells of a hole, as another picture shows them."""

    kind: Kind
    frame: int
    sample: Sampler
    points: np.ndarray  # (n, 2) x, y in that picture
    doubt: np.ndarray  # (n,) pixels by which the points may be off
    colours: np.ndarray  # (n, colours) on the working curve; NaN where the picture does not show the cell
    clearance: np.ndarray  # (n,) cells to the nearest thing hidden in that picture; NaN off screen
    share: np.ndarray = np.empty(0)  # (n,) of each cell that it claims; empty where the check decides
    gain: np.ndarray | None = None  # (colours,) in linear light, to the frame's exposure. Without one, it is fitted
    pasted: bool = False  # its edge is part of the picture, as a painted patch's is, and is not blended away
    grain: float = 1.0  # the share of a frame's grain variance that its pixels hold
    blur: Blur | None = None
    warp: Callable[[np.ndarray], np.ndarray] | None = None  # `points` for any (M, 2) pixels, where they jump at edges
    depth: Depth | None = None  # that `warp` goes through
    settles: np.ndarray | None = None  # (n,) bool: cells that later sources are kept out of. They are asked for others

    @property
    def shown(self) -> np.ndarray:
        return _shown(self.colours)

    def hide(self, cells: np.ndarray) -> None:
        """Withdraw its views of these (n,) bool cells, in place."""
        _hide(self.colours, cells)


class Search(NamedTuple):
    """What the policy lets a source take."""

    window: range  # the frames that may be walked through
    allows: Callable[[int], bool]  # whether a frame's own pixels may be used
    vouches: Callable[[int], bool]  # the same for any frame of the shot, from what lies near that frame alone
    anchors: list[int]  # the frames whose invention may be used, the preferred first
    blur: Callable[[Proposal], Blur | None] = lambda _: None  # what a proposal lacks


class Source(Protocol):
    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        """Where else the (n,) `wanted` cells can be seen."""


def from_frame(frames: Frames, frame: int, track: np.ndarray, kind: Kind = Kind.BACKGROUND) -> Proposal:
    """What a frame of the plate shows at a track."""
    points, doubt, colours, clearance = read_cells(frames.proxy(frame).cells, frames.grid.cell, track)
    return Proposal(kind, frame, partial(_sample_plate, frames, frame), points, doubt, colours, clearance)


@kernel
def read_cells(
    cells: np.ndarray, step: int, track: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A track's points and doubt, and the colours and the last channel there of a picture like `Proxy.cells`."""
    count, last = len(track), cells.shape[2] - 1
    points, colours = np.empty((count, 2), np.float32), np.empty((count, last), np.float32)
    doubt, rest = np.empty(count, np.float32), np.empty(count, np.float32)
    for n in range(count):
        x, y = track[n, 0], track[n, 1]
        one = two = three = four = _HIDDEN
        if is_on_screen(cells, step, x, y):  # all are read before any is written, so that they share their corners
            one, two = value_at(cells, step, x, y, 0), value_at(cells, step, x, y, last // 2)
            three, four = value_at(cells, step, x, y, last - 1), value_at(cells, step, x, y, last)
        points[n, 0], points[n, 1], doubt[n], rest[n] = x, y, track[n, DOUBT], four
        colours[n, 0], colours[n, last // 2], colours[n, last - 1] = one, two, three
    return points, doubt, colours, rest


@kernel
def _shown(colours: np.ndarray) -> np.ndarray:
    shown = np.empty(len(colours), np.bool_)
    for n in range(len(colours)):
        shown[n] = abs(colours[n, 0]) < np.inf
    return shown


@kernel
def _hide(colours: np.ndarray, cells: np.ndarray) -> None:
    for n in range(len(cells)):
        for c in range(colours.shape[1] if cells[n] else 0):
            colours[n, c] = np.nan


def _sample_plate(frames: Frames, frame: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origin = np.zeros((len(points), 4), np.float32)
    origin[:, 0], origin[:, 1], origin[:, 2] = points[:, 0], points[:, 1], frame
    return frames.sample(frame, points), origin


def no_origin(count: int, invented: float = 0) -> np.ndarray:
    """For pixels that are not from the plate."""
    return np.tile(np.array([np.nan, np.nan, np.nan, invented], np.float32), (count, 1))
