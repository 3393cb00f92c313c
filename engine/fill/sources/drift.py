"""Take the drift out of the tracks, by matching what earlier frames show of the hole with what later ones do.

Motion that is a little off under the matte puts the two sides out in opposite directions, each in proportion to how
many frames away it is. So the gap between them gives the error in a frame's motion.
"""

import numpy as np

from cleanplate.engine.core.grid import NODE, all_centres, block_mean
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import look_up
from cleanplate.engine.fill.proposal import Proposal
from cleanplate.engine.fill.region import Cells
from cleanplate.engine.flow import patch
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.solvers.fields import fit_field, weighted

_LARGEST = 8  # samples between the two sides. A larger gap is a false match
_SPAN = 4  # frames between them, below which the gap says little
_SURE = 0.02  # pixels of doubt. Such tracks follow a plane, and are more exact than this match
_REACH = 6  # the most that a point is moved, in units of its doubt
_STIFFNESS, _PRIOR = 0.3, 0.005  # against a perfect match: of the error's field, and of its being zero


def without_drift(
    frames: Frames, cells: Cells, views: list[Proposal], frame: int, details: tuple[int, ...]
) -> list[Proposal]:
    """There is a round for each of `details`, as in `Effort`."""
    if len({seen.frame > frame for seen in views}) < 2 or all((seen.doubt < _SURE).mean() > 0.5 for seen in views):
        return views
    moved, error = views, np.zeros((len(cells.rows), 2), np.float32)
    for detail in details:
        error += _error(frames, cells, moved, frame, detail)
        moved = [seen._replace(points=_shifted(seen.points, error, seen.frame - frame, seen.doubt)) for seen in views]
    return moved


def _error(frames: Frames, cells: Cells, views: list[Proposal], frame: int, detail: int) -> np.ndarray:
    """(n, 2) plate pixels a frame, from mosaics with `detail` samples across a cell."""
    sides = [[seen for seen in views if (seen.frame - frame) * way > 0] for way in (-1, 1)]
    (past, ago), (future, ahead) = (_mosaic(frames, cells, side, frame, detail) for side in sides)
    found = patch.match(patch.pyramid(past)[:2], patch.pyramid(future)[:2], reach=0)
    span = np.nan_to_num(block_mean(ago + ahead, NODE // detail), nan=1)
    plausible = (np.abs(found.flow) < _LARGEST).all(2) & (span > 1)
    weight = found.weight * (plausible * np.minimum(span / _SPAN, 1) ** 2)[..., None]
    pull, error = weighted(weight, found.flow / span[..., None]), np.zeros_like(found.flow)
    weight[..., ::2] += _PRIOR / detail**2
    for _ in range(2):
        error = fit_field(error, weight, pull, np.full_like(error, _STIFFNESS))
    places = np.stack(np.divmod(cells.places, cells.box.shape[1])[::-1], 1, dtype=np.float32)
    return look_up(error, NODE / detail, places) * np.float32(cells.step / detail)


@kernel
def _shifted(points: np.ndarray, error: np.ndarray, hops: int, doubt: np.ndarray) -> np.ndarray:
    moved = np.empty_like(points)
    for n in range(len(points)):
        limit = doubt[n] * np.float32(_REACH)
        for axis in range(2):
            moved[n, axis] = points[n, axis] + min(max(np.float32(hops) * error[n, axis], -limit), limit)
    return moved


def _mosaic(
    frames: Frames, cells: Cells, views: list[Proposal], frame: int, detail: int
) -> tuple[np.ndarray, np.ndarray]:
    """On the cells' bounding box: the grey of the nearest view of each, and how many frames away it is; or NaN."""
    offsets = (all_centres((detail, detail), 1).reshape(-1, 2) - (detail - 1) / 2) * np.float32(cells.step / detail)
    nearest, left = np.zeros((len(cells.rows), 1 + detail**2), np.float32), np.ones(len(cells.rows), bool)
    for seen in sorted(views, key=lambda seen: abs(seen.frame - frame)):
        if not len(shown := np.flatnonzero(seen.shown & left)):
            continue
        proxy = frames.proxy(seen.frame)
        image = proxy.cells if detail == 1 else proxy.float_grey[..., None]
        values = look_up(image, cells.step / detail, (seen.points.take(shown, 0)[:, None] + offsets).reshape(-1, 2))
        nearest[shown, 0], left[shown] = abs(seen.frame - frame), False
        nearest[shown, 1:] = values[:, (values.shape[1] - 1) // 2].reshape(-1, detail**2)
    image = cells.image(nearest)
    image[image[..., 0] == 0] = np.nan
    greys = image[..., 1:].reshape(*image.shape[:2], detail, detail).swapaxes(1, 2)
    return greys.reshape(len(image) * detail, -1), image[..., 0]
