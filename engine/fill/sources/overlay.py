"""What is fixed to the frame and not to the set, such as a letterbox or a burn-in.

It is the same in every frame, and the background's motion does not reproduce it where this frame shows it.
"""

from functools import partial

import cv2
import numpy as np

from cleanplate.engine.core.grid import widen
from cleanplate.engine.core.sampling import look_up
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Proposal, Sampler, Search, from_frame
from cleanplate.engine.flow.step import start_track
from cleanplate.engine.flow.tracker import Tracker
from cleanplate.engine.runtime.frames import Frames

_HOPS = (-2, 2, -4, 4, -8, 8, -16, 16)
_SAME, _OTHER = 0.004, 0.06  # on the working curve: no change, and one that no grain explains
_WITNESSES = 8  # cells of the rim that the background's motion gets wrong


class Overlay:
    """For one hole. As a source it gives one proposal at most, whose sampler has only the pixels that are fixed."""

    def __init__(self, frames: Frames, tracker: Tracker, hole: Hole, search: Search) -> None:
        hops = (hop for hop in _HOPS if abs(hop) <= tracker.motion.span)
        self._frames, self._others = frames, [hole.frame + hop for hop in hops if search.allows(hole.frame + hop)]
        self._fixed = self._find(tracker, hole) if self._may_be_there(hole) else None  # (h, w) bool, on the cells

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        cells = hole.cells
        if self._fixed is None or not ((share := widen(self._fixed, 2)[cells.rows, cells.columns]) & wanted).any():
            return []
        views = [from_frame(self._frames, other, start_track(cells.centres)) for other in self._others]
        sample, gain = partial(_unchanging, [each.sample for each in views]), np.ones(hole.own.shape[1], np.float32)
        return [views[0]._replace(sample=sample, share=share.astype(np.float32), gain=gain)]

    def hide_in(self, hole: Hole, proposals: list[Proposal]) -> None:
        """It is no view of the set."""
        if self._fixed is not None:
            image = widen(self._fixed, 1)[..., None].astype(np.float32)
            for proposal in proposals:
                proposal.hide(look_up(image, hole.cells.step, proposal.points)[:, 0] > 0)

    def _may_be_there(self, hole: Hole) -> bool:
        """Whether enough of the rim is unchanged in a near frame: a quick test, which most holes fail."""
        rim = np.flatnonzero((hole.depth == 0) & hole.touching(hole.depth > 0))
        at = hole.cells.rows[rim], hole.cells.columns[rim]
        changes = (np.abs(self._frames.proxy(other).cells[at][:, :-1] - hole.own[rim]) for other in self._others[:2])
        return any((change.max(1) < _SAME / 2).sum() >= _WITNESSES for change in changes)

    def _find(self, tracker: Tracker, hole: Hole) -> np.ndarray | None:
        cells, visible = hole.cells, np.flatnonzero(hole.depth == 0)
        at, own = (cells.rows[visible], cells.columns[visible]), hole.own.take(visible, 0)
        # Only a cell that is the same in the nearest frame can be fixed, and few are.
        same = np.flatnonzero(~(np.abs(self._frames.proxy(self._others[0]).cells[..., 0][at] - own[:, 0]) >= _SAME))
        at, own, points = (at[0][same], at[1][same]), own.take(same, 0), cells.centres.take(visible[same], 0)
        tracks = ((other, tracker.track(points, hole.frame, other)) for other in self._others[:4])
        moved = [from_frame(self._frames, other, track).colours for other, track in tracks if track is not None]
        if not moved or (wrong := (np.abs(np.stack(moved) - own) > _OTHER).any((0, 2))).sum() < _WITNESSES:
            return None
        seen = np.stack([self._frames.proxy(other).cells[..., 0] for other in (hole.frame, *self._others)])
        fixed = (np.isfinite(seen).sum(0, np.uint8) > 1) & (np.fmax.reduce(seen) - np.fmin.reduce(seen) < _SAME)
        count, parts = cv2.connectedComponents(fixed.view(np.uint8), connectivity=4)
        fixed &= (np.bincount(parts[at], wrong, count) >= _WITNESSES)[parts]
        return fixed if fixed.any() else None


def _unchanging(samplers: list[Sampler], points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, origins = (np.stack(each) for each in zip(*(sampler(points) for sampler in samplers), strict=True))
    known, low, high = np.isfinite(values[..., 0]), np.fmin.reduce(values), np.fmax.reduce(values)
    same = (known.sum(0) > 1) & (high - low <= 2 * _SAME * (np.abs(high) + 0.2)).all(1)
    first = known.argmax(0), np.arange(len(points))
    return np.where(same[:, None], values[first], np.nan), origins[first]
