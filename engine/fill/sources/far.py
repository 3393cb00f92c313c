"""Frames beyond the near search that show what the hole hides.

Each leap of the tracker keeps a map of its sightings: for each cell of its first frame, a frame within the leap that
shows it. So a frame asks a few maps, however long the shot, and then pulls straight from the frames that they name.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cleanplate.engine.core.grid import centres
from cleanplate.engine.core.sampling import look_up
from cleanplate.engine.core.spans import NEAR, stops
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Proposal, Search, from_frame
from cleanplate.engine.flow.step import COVERED, DOUBT, start_track
from cleanplate.engine.flow.tracker import Tracker
from cleanplate.engine.runtime.cache import Cache
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.store import Arrays

_UNSEEN = np.iinfo(np.int32).min
_CLEAR = 12  # cells from the matte, beyond which one view is as good as another
_MOST_DOUBT = 6  # cells. More than a near frame may have, since the alternative is to invent
_MOST = 4  # frames that are proposed from each leap


@dataclass(frozen=True)
class FarFrames:
    frames: Frames
    tracker: Tracker
    cache: Cache

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        paths = (stops(hole.frame, end, self.tracker.shortest_leap) for end in (search.window[0], search.window[-1]))
        leaps = sorted((ends for path in paths for ends in pairwise(path)), key=lambda ends: abs(ends[0] - hole.frame))
        tracks: dict[int, np.ndarray | None] = {hole.frame: start_track(hole.cells.centres)}
        before, wanted, found = {end: start for start, end in leaps}, wanted.copy(), []
        for start, end in leaps:
            if not wanted.any():
                break
            if start not in tracks:
                last = tracks[before[start]]
                tracks[start] = None if last is None else self.tracker.onward(last, before[start], start)
            if (track := tracks[start]) is None or abs(end - hole.frame) <= NEAR:
                continue
            others, votes = np.unique(self._sighted(track.compress(wanted, 0), start, end, search), return_counts=True)
            for other in others[np.argsort(-votes * (others != _UNSEEN), stable=True)[:_MOST]].tolist():
                # The few cells that are wanted go first, since most of these frames turn out not to show them.
                glimpse = other != _UNSEEN and self._view(track.compress(wanted, 0), start, other)
                if glimpse and glimpse.shown.any() and (seen := self._view(track, start, other)):
                    found.append(seen)
                    wanted &= ~seen.shown
        return found

    def _view(self, start: np.ndarray, frame: int, other: int) -> Proposal | None:
        if (track := self.tracker.onward(start, frame, other)) is None:
            return None
        seen = from_frame(self.frames, other, track)
        seen.hide(seen.doubt > _MOST_DOUBT * self.frames.grid.cell)
        return seen

    def _sighted(self, track: np.ndarray, start: int, end: int, search: Search) -> np.ndarray:
        """(N,) a frame from `start` to `end` that shows each point of a track in `start`, or _UNSEEN."""
        grid, sighted = self.frames.grid, np.full(len(track), _UNSEEN, np.int32)
        inside = ((track[:, :2] >= 0) & (track[:, :2] < grid.size[::-1])).all(1)
        if (inside := inside & (track[:, DOUBT] <= _MOST_DOUBT * grid.cell)).any():
            columns, rows = (track[inside, :2] // grid.cell).astype(int).T
            arrays = self.cache.get(("sightings", start, end), lambda: self._sightings(start, end, search))
            sighted[inside] = arrays["frames"][rows, columns]
        return sighted

    def _sightings(self, start: int, end: int, search: Search) -> Arrays:
        grid = self.frames.grid
        rows, columns = np.indices(grid.blocks(grid.cell)).reshape(2, -1)
        points = centres(rows, columns, grid.cell)
        if abs(end - start) > self.tracker.shortest_leap:
            middle = (start + end) // 2
            sighted = self._sighted(start_track(points), start, middle, search)
            if (track := self.tracker.track(points[unseen := sighted == _UNSEEN], start, middle)) is not None:
                sighted[unseen] = self._sighted(track, middle, end, search)
        else:
            sighted = self._walked(points, start, end, search)
        return {"frames": sighted.reshape(grid.blocks(grid.cell))}

    def _walked(self, points: np.ndarray, start: int, end: int, search: Search) -> np.ndarray:
        """Each point's clearest view."""
        step, picture = float(self.frames.grid.cell), self.frames.proxy(start).cells
        best = np.minimum(picture[..., -1].ravel(), _CLEAR) * search.vouches(start)
        sighted, open_ = np.where(best > 0, start, _UNSEEN).astype(np.int32), np.flatnonzero(best < _CLEAR)
        for other, track in self.tracker.follow(points[open_], start, end):
            if search.vouches(other):
                values = look_up(self.frames.proxy(other).cells, step, track, on_screen=True)
                clearance = np.minimum(values[:, -1], _CLEAR)
                better = np.isfinite(values[:, 0]) & (track[:, COVERED] == 0) & (clearance > 1.5 * best[open_])
                sighted[open_[better]], best[open_[better]] = other, clearance[better]
        return sighted
