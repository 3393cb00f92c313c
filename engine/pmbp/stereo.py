"""Disparity from a rectified pair. The right view is held mirrored, so that one piece of code solves both."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.errors import InputError
from cleanplate.engine.pmbp.grid import edge_aware, grid_of
from cleanplate.engine.pmbp.occlusion import landing, repaired
from cleanplate.engine.pmbp.planes import SCRATCH, disparities, sweep_views, views_of
from cleanplate.engine.pmbp.solver import Solver

BEND_WEIGHT = 0.01  # against a window's cost
EDGE_CONTRAST = 35  # on 0..255: the L1 step in colour at which smoothness falls to 1/e...
EDGE_FLOOR = 0.05  # ...and the least that is left of it
PARTICLES = 2
STEPS = 10  # sweeps, of each view in turn
DRAWS = 5
FINEST = 0.1  # pixels: the smallest search radius
SEARCHED_PIXELS = 250_000  # in the largest view that is solved from nothing
REFINING_STEPS = 4
REFINING_RADII = (2, 0.5, 0.15)  # pixels


class Stereo(NamedTuple):
    """A solved pair."""

    left: np.ndarray  # (H, W, 4) planes
    right: np.ndarray  # likewise, mirrored
    picture: np.ndarray  # (H, W, 3): the left view, on 0..255
    largest: float

    def disparity(self, *, raw: bool = False) -> np.ndarray:
        """(H, W) float32 pixels, of the left view. Unless `raw`, what the right view does not confirm is filled."""
        if raw:
            return disparities(self.left).clip(0, self.largest)
        return repaired(self.left, self.right, self.picture, self.largest)


def solve_stereo(
    left: np.ndarray,
    right: np.ndarray,
    largest: float,
    *,
    smoothness: float = 1,
    seed: int = 0,
    stepped: Callable[[], object] = lambda: None,
) -> Stereo:
    """For two finite (H, W, 3) views on a perceptual curve, with disparities from 0 to `largest` > 0 pixels.

    `smoothness` multiplies the pairwise energy; 0 is PatchMatch Stereo. `stepped` is called after each of `sweeps`.
    """
    (height, width), random = left.shape[:2], np.random.default_rng(seed)
    if right.shape[:2] != (height, width):
        raise InputError(
            f"The left view is {width}x{height} and the right is {right.shape[1]}x{right.shape[0]}. "
            "A stereo pair must be of one size."
        )
    largest, pictures = min(largest, width), _stretched(np.stack([left, right[:, ::-1]]))
    planes = _solve(list(pictures), largest, smoothness, random, stepped)
    return Stereo(planes[0], planes[1], pictures[0], largest)


def _solve(
    pictures: list[np.ndarray], largest: float, smoothness: float, random: np.random.Generator, swept: Callable
) -> list[np.ndarray]:
    """Each view's (H, W, 4) planes. A large pair starts from its solution at half the size, and is only refined."""
    size = pictures[0].shape[:2]
    if _is_searched(*size):
        starts, steps = [_facing(size, largest, random) for _ in pictures], STEPS
        radii = np.geomspace(0.5, FINEST / largest, DRAWS)
    else:
        halves = [cv2.resize(each, (size[1] // 2, size[0] // 2), interpolation=cv2.INTER_AREA) for each in pictures]
        coarse = _solve(halves, largest * (size[1] // 2) / size[1], smoothness, random, swept)
        starts, steps = [_enlarged(each, size) for each in coarse], REFINING_STEPS
        radii = np.array(REFINING_RADII) / largest
    solvers = [
        _solver(pictures[view], pictures[1 - view], starts[view], largest, smoothness, random) for view in (0, 1)
    ]
    planes = [solver.best.reshape(*size, 4) for solver in solvers]  # views, which follow the sweeps
    for step in range(steps):
        view = step % 2
        solvers[view].sweep(radii.tolist(), hints=_from_other(planes[view], planes[1 - view]).reshape(-1, 1, 4))
        swept()
    return planes


def sweeps(height: int, width: int) -> int:
    """How many a pair of this size takes."""
    return STEPS if _is_searched(height, width) else REFINING_STEPS + sweeps(height // 2, width // 2)


def _is_searched(height: int, width: int) -> bool:
    return height * width <= SEARCHED_PIXELS or min(height, width) < 2


def _facing(size: tuple[int, ...], largest: float, random: np.random.Generator) -> np.ndarray:
    planes = np.zeros((*size, 4), np.float32)
    planes[..., 2], planes[..., 3] = random.uniform(0, largest, size), 1
    return planes


def _enlarged(planes: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The same surfaces, in the pixels of a larger picture."""
    down, across = size[0] / planes.shape[0], size[1] / planes.shape[1]
    a, b, c, z = cv2.split(cv2.resize(planes, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
    c = across * (c + a * (0.5 / across - 0.5) + b * (0.5 / down - 0.5))
    return np.dstack([a, b * across / down, c, z])


def _stretched(pictures: np.ndarray) -> np.ndarray:
    """With the highlights at 255, so that a dark or an HDR pair keeps its detail in the matching cost's bytes."""
    return (pictures * (255 / max(np.percentile(pictures, 99.9), 1e-6))).astype(np.float32)


def _solver(
    this: np.ndarray,
    other: np.ndarray,
    start: np.ndarray,
    largest: float,
    smoothness: float,
    random: np.random.Generator,
) -> Solver:
    data = views_of(this, other[:, ::-1], largest)
    grid = grid_of(np.ones(this.shape[:2], bool), smoothness * BEND_WEIGHT)
    grid = edge_aware(grid, data.colours.astype(np.float32), EDGE_CONTRAST, EDGE_FLOOR)
    return Solver(sweep_views, data, grid, start.reshape(-1, 4), particles=PARTICLES, seed=random, scratch=SCRATCH)


def _from_other(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(H, W, 4): the other view's plane where each pixel lands, as a plane of this view."""
    width = own.shape[1]
    a, b, c, _ = np.take_along_axis(other, landing(disparities(own))[..., None], axis=1).transpose(2, 0, 1)
    # Its column is W − 1 − (x − d): put that into its plane, and solve for d.
    a, b, c = np.stack([-a, b, c + a * (width - 1)]) / np.maximum(1 - a, 0.1)
    return np.dstack([a, b, c, 1 / np.sqrt(1 + a * a + b * b)])
