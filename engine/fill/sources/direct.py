"""The next few frames, along motion that is measured straight to each."""

from dataclasses import dataclass

import numpy as np

from cleanplate.engine.core.spans import around, common, rank
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Kind, Proposal, Search, from_frame
from cleanplate.engine.fill.rim_check import UNSTEADY, unrest
from cleanplate.engine.flow.direct import DirectMatcher
from cleanplate.engine.flow.tracker import Tracker
from cleanplate.engine.runtime.frames import Frames


@dataclass(frozen=True)
class DirectFrames:
    frames: Frames
    tracker: Tracker
    hops: int

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        matcher, window = self._matcher(hole, wanted), common(around(hole.frame, self.hops), search.window)
        tracks = (each for end in (window[0], window[-1]) for each in matcher.tracks(end, search.allows))
        found = [from_frame(self.frames, other, track, Kind.DIRECT) for other, track in tracks]
        for proposal in found:
            proposal.hide(~matcher.matched)
        return found

    def track(self, hole: Hole, other: int) -> np.ndarray | None:
        """The cells' track in any frame: along the background, but straight where that reproduces the rim better."""
        chained = self.tracker.track(hole.cells.centres, hole.frame, other)
        if chained is None or other == hole.frame or not (hole.hidden & hole.thin).any():
            return chained
        miss = unrest(hole, [from_frame(self.frames, other, chained)])
        if not (wanted := hole.hidden & hole.thin & (miss > UNSTEADY)).any():
            return chained
        matcher = self._matcher(hole, wanted)
        *_, (_, straight) = matcher.tracks(
            other, lambda each: each == other or rank(hops := abs(each - hole.frame)) == hops
        )
        better = matcher.matched & (unrest(hole, [from_frame(self.frames, other, straight)]) < miss)
        return np.where(better[:, None], straight, chained)

    def _matcher(self, hole: Hole, wanted: np.ndarray) -> DirectMatcher:
        return DirectMatcher(self.frames, self.tracker.motion, hole.frame, hole.cells.centres, wanted)
