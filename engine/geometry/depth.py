"""The depth of what one frame's matte hides, from the frames that see it. Distances are in proxy pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import CELL, all_centres, closest_of, spread, widen
from cleanplate.engine.core.halves import from_halves
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import corners
from cleanplate.engine.geometry.cameras import Cameras
from cleanplate.engine.geometry.planes import SAME, nearness_on, on_plane, planes_through, sides, smoothed
from cleanplate.engine.geometry.rig import Rig
from cleanplate.engine.geometry.seen import exposure
from cleanplate.engine.geometry.surfaces import SCRATCH, Views, costs_of, front_surface, sweep_surfaces
from cleanplate.engine.pmbp.grid import grid_of
from cleanplate.engine.pmbp.solver import Solver
from cleanplate.engine.runtime.store import Arrays

_MOST_LEVELS = 64
_SMOOTHNESS = 0.1  # the cost of a break between two cells, against a whole mismatch of one
# For each sweep: the radii of its draws, and how many rows and columns away its further hints come from.
_SWEEPS = (((0.1, 0.04), ((0, -3), (0, 3))), ((0.05, 0.02), ((-3, 0), (3, 0))))
_UNSEEN = 16  # cells over which what no frame shows goes on from the far side of its edge
_TRIAL = 0, -2, 2, -4, 4, -6, 6, -8, 8  # frames from the middle of a span, on which its rim is tried
_EXPLAINED = 0.34  # the most that the rim may cost on average
_APART = 8  # cells: parts of a mask with twice this between them may lie on different surfaces
_KEEP = 0.1  # the cost for a pixel to leave its cell's surface


class Depth(NamedTuple):
    planes: np.ndarray  # (h, w, 3) on the frame's cells
    cost: np.ndarray  # (h, w) how ill the frames agree there, from 0; NaN where it was not solved
    owners: np.ndarray  # (H, W) int32: the cell, counted row by row, whose plane each proxy pixel lies on

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N,) nearness at (N, 2) x, y, and a cell on the same surface, as in `owners`. Edges stay sharp."""
        return _nearness_at(self.planes.reshape(-1, 3), self.owners, points)

    def in_front_of(self, marked: np.ndarray) -> np.ndarray:
        """(h, w) bool: the cells that are nearer than the typical plane of the closest part of an (h, w) mask."""
        count, parts = cv2.connectedComponents(widen(marked, _APART).view(np.uint8))
        typical, points = np.zeros((count, 3), np.float32), all_centres(marked.shape, CELL)
        for part in range(1, count):
            planes, at = self.planes[inside := marked & (parts == part)], points[inside]
            typical[part, :2] = np.median(planes[:, :2], 0)
            typical[part, 2] = np.median(((planes[:, :2] - typical[part, :2]) * at).sum(1) + planes[:, 2])
        gap = self.planes - typical[parts.astype(int).take(closest_of(marked))]
        return (gap[..., :2] * points).sum(2) + gap[..., 2] > SAME


def solve_depth(rig: Rig, middle: int, cameras: Cameras, numbers: list[int], wanted: np.ndarray) -> Depth | None:
    """For the (h, w) bool `wanted` cells of the first of these frames. Elsewhere it is what that frame shows."""
    views = _views(rig, middle, cameras, numbers)
    if not len(known := (some := views.nearness[:, ::5, ::5, 0])[np.isfinite(some)]):
        return None
    far, near = np.quantile(known, [0.002, 0.998]) + np.array([-SAME, SAME])
    levels = np.linspace(near, far, min(int((near - far) / SAME) + 1, _MOST_LEVELS), dtype=np.float32)
    front, grid = views.nearness[0, ..., 0].copy(), grid_of(wanted, _SMOOTHNESS)
    front[wanted] = front_surface(views, grid.y, grid.x, levels)
    front, square = cv2.medianBlur(_continued(front), 3), np.ones((3, 3))
    views.front[..., 0], views.front[..., 1] = cv2.erode(front, square), cv2.dilate(front, square)

    planes = smoothed(planes_through(front, CELL), wanted.astype(np.float32), CELL, 0.5)
    solver = Solver(sweep_surfaces, views, grid, planes[wanted], particles=2, seed=0, scratch=SCRATCH, threads=1)
    for radii, offsets in _SWEEPS:
        rows, columns = (np.array([grid.y, grid.x]).T[:, None] + offsets).clip(0, np.array(wanted.shape) - 1).T
        solver.sweep(radii, hints=planes[rows.T, columns.T])
    cost = np.full(wanted.shape, np.nan, np.float32)
    planes[wanted], cost[wanted] = solver.best, solver.particles.unaries[:, 0]
    planes = smoothed(planes, 1 / (cost + np.float32(0.1)), CELL, 0.2)  # far frames magnify any noise
    return Depth(planes, cost, _owners(views, planes, wanted))


def explains_rim(rig: Rig, middle: int, cameras: Cameras) -> bool:
    """Whether depth reproduces the rim of a span's middle frame. The set may be rigid only elsewhere."""

    def compute() -> Arrays:
        clearance = rig.frames.proxy(middle).cells[..., -1]
        rim = (clearance > 0) & (clearance <= 2)
        numbers = [middle + hop for hop in _TRIAL if middle + hop in cameras.frames]
        depth = solve_depth(rig, middle, cameras, numbers, rim) if rim.any() else None
        return {"cost": np.array([depth.cost[rim].mean() if depth else 0])}

    return bool(rig.cache.get(("rim", middle), compute)["cost"][0] < _EXPLAINED)


def _views(rig: Rig, middle: int, cameras: Cameras, numbers: list[int]) -> Views:
    """As seen from the first of these frames."""
    proxies, nearness = [rig.frames.proxy(each) for each in numbers], [rig.nearness(middle, each) for each in numbers]
    offsets, nodes = np.zeros((len(numbers), 4), np.float32), nearness[0][::2, ::2, 0]
    offsets[:, 1:] = [exposure(cameras, rig.frames, nodes, numbers[0], each)[:-1] for each in numbers]
    offsets[:, 0] = offsets[:, 1:].mean(1)
    return Views(
        np.stack([cameras.between(numbers[0], each) for each in numbers], dtype=np.float32),
        np.array([each - numbers[0] for each in numbers], np.float32),
        from_halves(np.stack([each.grey for each in proxies]))[..., None],
        np.stack([each.cells for each in proxies]),
        offsets,
        np.stack(nearness),
        *cameras.lens,
        np.empty_like(nearness[0]),
    )


def _continued(nearness: np.ndarray) -> np.ndarray:
    """(h, w) without NaN. What no frame sees was hidden by something, so it goes on from the farthest surface by it."""
    for _ in range(_UNSEEN // 4):  # further across than down, where one surface's own nearness changes most
        farthest = cv2.erode(np.nan_to_num(nearness, nan=1e9), np.ones((9, 2 * _UNSEEN + 1)))
        nearness = np.where(np.isnan(nearness) & (farthest < 1e9), farthest, nearness)
    return spread(nearness[..., None], np.isfinite(nearness).astype(np.float32))[..., 0]


def _owners(views: Views, planes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """As in `Depth`. Along an edge, each pixel chooses between the surfaces on either side."""
    edges = sides(planes, wanted, CELL, 2)
    owners = np.arange(wanted.size, dtype=np.int32).reshape(wanted.shape).repeat(CELL, 0).repeat(CELL, 1)
    rows, columns = np.nonzero((edges[0] >= 0).repeat(CELL, 0).repeat(CELL, 1))
    (near, far), own = edges[:, rows // CELL, columns // CELL], owners[rows, columns]
    points = np.stack([columns, rows], 1, dtype=np.float32)
    is_near = np.array([2, -1, -1]) @ nearness_on(planes, np.stack([own, near, far]), points) > 0
    near_cost, far_cost = (costs_of(views, points, planes.reshape(-1, 3)[each]) for each in (near, far))
    lead = np.zeros(owners.shape, np.float32)
    lead[rows, columns] = far_cost - near_cost + np.where(is_near, _KEEP, -_KEEP)
    wins = cv2.GaussianBlur(lead, (0, 0), 1)[rows, columns] > 0
    owners[rows, columns] = np.where(wins == is_near, own, np.where(wins, near, far))
    return owners


@kernel
def _nearness_at(planes: np.ndarray, pixels: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the four proxy pixels round a point, the surface with the most weight takes it, and is interpolated."""
    nearness, owners = np.empty(len(points), np.float32), np.empty(len(points), np.int32)
    values, weights, cells = np.empty(4, np.float32), np.empty(4, np.float32), np.empty(4, np.int32)
    for n in range(len(points)):
        x, y = points[n, 0], points[n, 1]
        left, right, across = corners(x, 1, pixels.shape[1])
        top, bottom, down = corners(y, 1, pixels.shape[0])
        for k in range(4):
            cells[k] = pixels[bottom if k > 1 else top, right if k % 2 else left]
            values[k] = on_plane(planes[cells[k]], x, y)
            weights[k] = (down if k > 1 else 1 - down) * (across if k % 2 else 1 - across)
        most, nearness[n], owners[n] = np.float32(0), values[0], cells[0]
        for k in range(4):
            support, total = np.float32(0), np.float32(0)
            for other in range(4):
                if abs(values[other] - values[k]) < SAME:
                    support, total = support + weights[other], total + weights[other] * values[other]
            if support + np.float32(0.01) * weights[k] > most:
                most, nearness[n], owners[n] = support + np.float32(0.01) * weights[k], total / support, cells[k]
    return nearness, owners
