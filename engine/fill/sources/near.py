"""The frames nearby that show what the hole hides, along the background's motion."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cleanplate.engine.core.effort import Effort
from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.core.sampling import is_on_screen, value_at
from cleanplate.engine.core.spans import NEAR, around, common
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Proposal, Search, from_frame
from cleanplate.engine.fill.sources.drift import without_drift
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.flow.step import COVERED, DOUBT, start_track
from cleanplate.engine.runtime.frames import Frames

_CLEAR, _FAR = 2, 12  # cells from the matte for a view to count; the last must be out of the object's shadow too
_MOST_DOUBT = 3  # cells; a track that may be further off would smear
_SOFT = 1  # proxy pixels squared of blur that the frame does not have
_DENSE = 3  # sources at each spacing


@dataclass(frozen=True)
class NearFrames:
    frames: Frames
    motion: Motion
    effort: Effort

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        window = common(around(hole.frame, NEAR), search.window)
        found = [each for end in (window[0], window[-1]) for each in self._towards(hole, wanted, search, end)]
        return without_drift(self.frames, hole.cells, found, hole.frame, self.effort.drift_details)

    def _towards(self, hole: Hole, wanted: np.ndarray, search: Search, end: int) -> list[Proposal]:
        wanting = wanted * np.int8(self.effort.views)  # how many more views each cell can use
        regular: list[Proposal] = []
        spare: list[Proposal] = []
        unseen, (views, sharp) = wanted.copy(), np.zeros((2, len(wanted)), np.int8)
        for other, track in self._sightings(hole, search, end, wanting, unseen):
            is_regular = _is_regular(other, hole.frame)
            seen = from_frame(self.frames, other, track)
            seen.hide(_is_lost(seen.doubt, track[:, COVERED], hole.cells.step))
            # A blurred view does not end the search for a sharp one.
            soft = blur.excess > _SOFT if is_regular and (blur := search.blur(seen)) else np.zeros_like(wanted)
            # More views of a cell cost time and tell the check nothing new, but for one that is out of the shadow.
            seen.hide(wanted & (sharp >= self.effort.views) & ((wanting <= 0) | (seen.clearance <= _FAR)))
            seen.hide(wanted & soft & (views >= self.effort.views))
            shown = seen.shown
            if is_regular and (shown & (wanting > 0)).any():
                regular.append(seen)
                views, sharp = views + shown, sharp + (shown & ~soft)
                wanting -= shown & ~soft & ((seen.clearance > _FAR) | ((wanting > 1) & (seen.clearance > _CLEAR)))
            elif (unseen & shown).any():
                spare.append(seen)
            unseen &= ~shown
        missing = wanted.copy()
        for seen in regular:
            missing &= ~seen.shown
        for seen in spare[::-1]:
            if (missing & seen.shown).any():
                regular.append(seen)
                missing &= ~seen.shown
        return regular

    def _sightings(
        self, hole: Hole, search: Search, end: int, wanting: np.ndarray, unseen: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """The frames that show a cell which the caller still wants, each with the track of all the cells.

        Few cells are wanted for long, so they go ahead as scouts, and the rest catch up when there is cause.
        """
        way, scouts = 1 if end > hole.frame else -1, np.flatnonzero(wanting > 0)
        track = start_track(hole.cells.centres)
        ahead, behind = track.take(scouts, 0), []
        for hops, step in enumerate(self.motion.steps(hole.frame, way, end), 1):
            other = hole.frame + way * hops
            if hops <= _DENSE:  # these nearly always show something
                ahead = (track := step.carry(track)).take(scouts, 0)
            else:
                ahead = step.carry(ahead)
                behind.append(step)
            asking = ahead if _is_regular(other, hole.frame) else ahead.compress(unseen[scouts], 0)
            if not (len(asking) and search.allows(other)):
                continue
            if not _shows_any(self.frames.proxy(other).cells, hole.cells.step, asking):
                continue
            while behind:
                track = behind.pop(0).carry(track)
            yield other, track
            if not len(scouts := scouts[kept := wanting[scouts] > 0]):
                return
            ahead = ahead.compress(kept, 0)


@inlined
def _is_lost(doubt: Any, covered: Any, step: int) -> Any:
    return (doubt > _MOST_DOUBT * step) | (covered > 0)


@kernel
def _shows_any(cells: np.ndarray, step: int, track: np.ndarray) -> bool:
    for n in range(len(track)):
        x, y = track[n, 0], track[n, 1]
        is_there = not _is_lost(track[n, DOUBT], track[n, COVERED], step) and is_on_screen(cells, step, x, y)
        if is_there and not np.isnan(value_at(cells, step, x, y, 0)):
            return True
    return False


def _is_regular(source: int, frame: int) -> bool:
    """Sources thin out with distance, on a fixed grid: neighbouring frames then share them, and few are read."""
    spacing = 1 << max((abs(source - frame) // _DENSE).bit_length() - 1, 0)
    return source % spacing == 0
