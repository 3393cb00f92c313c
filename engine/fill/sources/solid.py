"""The frames nearby that show what the hole hides, through the depth of a rigid set."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.grid import CELL, all_centres, to_proxy, widen
from cleanplate.engine.core.sampling import look_up
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Proposal, Search, from_frame
from cleanplate.engine.flow.step import start_track
from cleanplate.engine.geometry.cameras import Cameras
from cleanplate.engine.geometry.depth import Depth, explains_rim, solve_depth
from cleanplate.engine.geometry.rig import Rig
from cleanplate.engine.geometry.visibility import obstructed

_CLEAR = 2  # cells from the matte for a view to count
_WITNESSES, _SAMPLES = 4, 150  # views each way that the solve can use; and the cells that are asked if they have them
_SURE = 0.5  # the most that a cell's depth may cost for other sources to be kept out of it
_OBSTACLES = 12  # cells round the hole from which something may move in front of it
_DOUBT = 1.5  # proxy pixels, at a cost of 1
_OFF_SCREEN = -1e6


class _Solved(NamedTuple):
    middle: int
    cameras: Cameras
    others: list[int]
    depth: Depth
    centres: np.ndarray  # (n, 3) x, y and nearness of the hole's cells, in proxy pixels
    solid: np.ndarray  # (K, 3) the same of the cells in and round the hole whose depth is sure


class SolidSet:
    """For one hole. It settles none of its thin parts: those may lie on a performer, and depth sees the set behind."""

    def __init__(self, rig: Rig, views: int, hole: Hole, search: Search) -> None:
        self._rig, self._views, self._hole, self._search = rig, views, hole, search
        self._scale, self._hidden = rig.frames.grid.scale, hole.hidden

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        if not wanted.any() or not (solved := self._solved):
            return []
        cells, cost = hole.cells, np.nan_to_num(solved.depth.cost[hole.cells.rows, hole.cells.columns], nan=_SURE)
        offers, found, counts = [self._offer(solved, other) for other in solved.others], [], np.zeros((2, len(cost)))
        has_clear = np.any([seen.shown & clear for seen, clear in offers], 0)
        # Where something nearer covers a cell in every frame, the motion would only bring that thing's pixels.
        never_seen = ~hole.thin & ~np.any([seen.shown for seen, _ in offers], 0)
        for seen, clear in offers:
            count = counts[int(seen.frame > hole.frame)]
            seen.hide((wanted & (count >= self._views)) | (has_clear & ~clear))
            if (wanted & seen.shown).any():
                count += seen.shown & (seen.clearance > _CLEAR)
                shown = np.zeros(cells.shape, bool)
                shown[cells.rows, cells.columns] = seen.shown
                seen = seen._replace(doubt=cost * np.float32(_DOUBT * self._scale), pasted=True, depth=solved.depth)
                warp, sure = partial(self._warp, solved, seen.frame, shown), seen.shown & (cost < _SURE) & ~hole.thin
                found.append(seen._replace(warp=warp, settles=never_seen | sure))
        return found

    def track(self, other: int) -> np.ndarray | None:
        """The cells' track in another frame, off screen for those that it covers. None where no depth is known, or
        the cameras do not reach.
        """
        if not (solved := self._solved) or other not in solved.cameras.frames:
            return None
        landed, covered, _ = self._landed(solved, other)
        return start_track(np.where(covered[:, None], np.float32(_OFF_SCREEN), landed))

    @cached_property
    def _solved(self) -> _Solved | None:
        rig, frame, cells = self._rig, self._hole.frame, self._hole.cells
        if not self._hidden.any() or not (cameras := rig.cameras(middle := rig.middle(frame))):
            return None
        if frame not in cameras.frames or not explains_rim(rig, middle, cameras):
            return None
        if not (others := self._witnesses(middle, cameras)):
            return None
        marked = np.zeros(cells.shape, bool)
        marked[cells.rows[self._hidden], cells.columns[self._hidden]] = True
        if not (depth := solve_depth(rig, middle, cameras, [frame, *others], widen(marked, 2))):
            return None
        visible = rig.frames.proxy(frame).cells[..., -1] > 0
        sure = np.where(np.isnan(depth.cost), visible & widen(marked, _OBSTACLES), depth.cost < _SURE)
        points = to_proxy(cells.centres, self._scale), all_centres(sure.shape, CELL)[sure]
        return _Solved(middle, cameras, others, depth, *(np.column_stack([each, depth.at(each)[0]]) for each in points))

    def _witnesses(self, middle: int, cameras: Cameras) -> list[int]:
        """The frames that show what too few nearer ones do, at the far end of the set or the near, nearest first."""
        frame, points = self._hole.frame, self._hole.cells.centres[self._hidden]
        seen = self._rig.nearness(middle, frame)[::4, ::4, 0]
        depths = np.quantile(np.append(seen[np.isfinite(seen)], 0), [0.05, 0.5, 0.95]).astype(np.float32)
        points = to_proxy(points[:: len(points) // _SAMPLES + 1], self._scale)
        points, depths = np.tile(points, (len(depths), 1)), depths.repeat(len(points))
        counts, kept = np.zeros((2, len(points)), int), []
        for other in sorted(cameras.frames, key=lambda other: abs(other - frame))[1:]:
            count, hops = counts[int(other > frame)], abs(other - frame)
            is_regular = other % (1 if hops < 12 else 2 if hops < 24 else 4) == 0
            is_end = other in (cameras.frames[0], cameras.frames[-1])
            if (is_regular or is_end) and (count < _WITNESSES).any() and self._search.allows(other):
                landed = cameras.carry(points, depths, frame, other)
                shown = look_up(self._rig.frames.proxy(other).cells, CELL, landed, on_screen=True)[:, -1] > _CLEAR
                kept += [other] if (shown & (count < _WITNESSES)).any() else []
                count += shown
        return kept

    def _offer(self, solved: _Solved, other: int) -> tuple[Proposal, np.ndarray]:
        """What a frame shows that nothing nearer covers, and the (n,) cells that lie well clear of anything nearer."""
        landed, covered, beside = self._landed(solved, other)
        seen = from_frame(self._rig.frames, other, start_track(landed))
        seen.hide(covered)
        return seen, ~beside

    def _landed(self, solved: _Solved, other: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells' (n, 2) x, y in another frame, and then as `obstructed` gives them."""
        frame, points = self._hole.frame, (solved.centres, solved.solid)
        landed, solid = (solved.cameras.carry(each[:, :2], each[:, 2], frame, other) for each in points)
        covered, beside = obstructed(landed, solid, self._rig.nearness(solved.middle, other))
        return self._to_plate(landed[:, :2]), covered & (other != frame), beside

    def _warp(self, solved: _Solved, other: int, shown: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Beside an edge, a pixel on the surface that the frame does not show must not be taken with the other's."""
        nearness, owners = solved.depth.at(points := to_proxy(points, self._scale))
        landed = self._to_plate(solved.cameras.carry(points, nearness, self._hole.frame, other)[:, :2])
        landed[~shown.take(owners)] = _OFF_SCREEN
        return landed

    def _to_plate(self, points: np.ndarray) -> np.ndarray:
        return (np.fmax(points, np.float32(_OFF_SCREEN)) + np.float32(0.5)) * np.float32(self._scale) - np.float32(0.5)
