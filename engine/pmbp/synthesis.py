"""Fill what no frame shows with the picture's own texture."""

import cv2
import numpy as np

from cleanplate.engine.core.colour import colour_channels
from cleanplate.engine.core.grid import Window, closest_of
from cleanplate.engine.errors import InputError
from cleanplate.engine.pmbp.grid import grid_of
from cleanplate.engine.pmbp.kernels import in_threads
from cleanplate.engine.pmbp.offsets import EFFORTS, Effort, find_offsets
from cleanplate.engine.pmbp.pieces import depths, reach, split, window_round
from cleanplate.engine.pmbp.seams import level_seams


def synthesise(
    image: np.ndarray,
    hole: np.ndarray,
    usable: np.ndarray,
    *,
    quality: str = "normal",
    seed: int = 0,
    slack: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Invent the `hole` of an (H, W, C) float32 image, on the engine's curve, from its `usable` pixels.

    Both masks are (H, W) bool. Nothing outside `usable` is read; pixels in neither are not filled. Colour channels
    are matched and blended, and any others are copied along. Returns, in `np.nonzero(hole)` order, the (N, C) values
    and the (N, 2) int32 x, y that each was copied from. The search takes the pixels of an (H, W) `slack` for hole too.
    """
    hole = np.ascontiguousarray(hole, bool)
    if not hole.any():
        return np.empty((0, image.shape[2]), np.float32), np.empty((0, 2), np.int32)
    searched = hole if slack is None else hole | slack
    left, top, width, height = cv2.boundingRect(searched.view(np.uint8))
    box = window_round(np.array([[left, left + width - 1], [top, top + height - 1]]), 1, hole.shape)
    corner = box[1].start, box[0].start
    points = np.argwhere(searched[box]).T[::-1] + _corner(box)
    depth = np.minimum(depths(np.ascontiguousarray(searched[box]))[searched[box]], max(hole.shape))
    context, colours = usable & ~searched, image[..., : colour_channels(image.shape[2])]

    def search(number: int) -> None:
        piece = pieces[number]
        random = np.random.default_rng([seed, number])
        problem = colours, context, points[:, piece], depth[piece].max(), EFFORTS[quality], random
        attempts = np.stack([_sources(*problem) for _ in range(EFFORTS[quality].attempts)])
        fills = colours[attempts[:, 1], attempts[:, 0]]
        sources[:, piece] = attempts[np.square(fills - fills.mean(0)).sum((1, 2)).argmin()]

    sources, (_, pieces) = np.empty_like(points), split(points, depth, np.arange(len(depth)))
    in_threads(search, range(len(pieces)))
    sources = sources[:, hole[searched]]
    values = image[sources[1], sources[0]].astype(np.float32)
    values[:, : colours.shape[2]] = level_seams(colours, usable & ~hole, grid_of(hole[box], corner=corner), sources)
    return values, np.ascontiguousarray(sources.T, np.int32)


def _corner(window: Window) -> np.ndarray:
    return np.array([[window[1].start], [window[0].start]])


def _surroundings(
    colours: np.ndarray, usable: np.ndarray, points: np.ndarray, margin: int
) -> tuple[Window, np.ndarray]:
    """A window round the points that has enough to copy from, and which of its pixels those are."""
    enough = max(2 * points.shape[1], margin**2)
    while True:
        window = window_round(points, margin, usable.shape)
        finite = (np.abs(colours[window]) < 1e6).all(axis=2)
        found = usable[window] & finite
        if np.count_nonzero(found) >= (enough if found.size < usable.size else 1):
            return window, found
        if found.size == usable.size:
            raise InputError("There is nothing to fill from: no pixel outside the matte holds a usable value.")
        margin += margin // 2


def _sources(
    colours: np.ndarray,
    usable: np.ndarray,
    points: np.ndarray,
    depth: float,
    effort: Effort,
    random: np.random.Generator,
) -> np.ndarray:
    """(2, N): the usable pixel that each of one piece's (2, N) x, y points is copied from."""
    window, usable = _surroundings(colours, usable, points, reach(depth))
    x, y = points - _corner(window)
    hole = np.zeros_like(usable)
    hole[y, x] = True
    offsets = find_offsets(np.ascontiguousarray(colours[window], np.float32), hole, usable, depth, effort, random)
    u = np.clip(x + offsets[y, x, 0].astype(int), 0, usable.shape[1] - 1)
    v = np.clip(y + offsets[y, x, 1].astype(int), 0, usable.shape[0] - 1)
    if not usable[v, u].all():
        v, u = np.divmod(closest_of(usable)[v, u], usable.shape[1])
    return np.stack([u, v]) + _corner(window)
