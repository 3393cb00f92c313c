"""The one place that knows the order of the sources, and which frames they may draw on."""

from functools import cache, partial

import numpy as np

from cleanplate.engine.core.effort import EFFORTS
from cleanplate.engine.core.spans import NEAR, anchors_of, around, common, is_limited, rank, search_range
from cleanplate.engine.fill.anchors import Anchors
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.dropouts import dropped_roto
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.judge import Judge
from cleanplate.engine.fill.look.blur import BlurMatcher, with_blur
from cleanplate.engine.fill.proposal import Proposal, Search, Source, from_frame
from cleanplate.engine.fill.rim_check import UNSTEADY, unrest
from cleanplate.engine.fill.sources.clean_plate import CleanPlate
from cleanplate.engine.fill.sources.direct import DirectFrames
from cleanplate.engine.fill.sources.far import FarFrames
from cleanplate.engine.fill.sources.invention import Invention
from cleanplate.engine.fill.sources.near import NearFrames
from cleanplate.engine.fill.sources.overlay import Overlay
from cleanplate.engine.fill.sources.paint import Paint
from cleanplate.engine.fill.sources.rim import OwnRim
from cleanplate.engine.fill.sources.solid import SolidSet
from cleanplate.engine.fill.still import Still
from cleanplate.engine.flow.tracker import Tracker
from cleanplate.engine.geometry.rig import Rig
from cleanplate.engine.runtime.cache import Cache
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.store import Arrays
from cleanplate.engine.settings import Settings
from cleanplate.engine.shot import Shot

_EXACT = 0.1  # pixels of doubt. Such a track follows the plane, and a slight unrest is only resampling
_PROBE = 4  # frames away, at which the background's motion is tried on the rim
_DEFORMING = 0.25, 0.5  # the `unrest` from which less is invented, and at which nothing is


class Policy:
    def __init__(
        self,
        shot: Shot,
        settings: Settings,
        frames: Frames,
        tracker: Tracker,
        cache: Cache,
        judge: Judge,
        anchors: Anchors,
    ) -> None:
        self._settings, self._named, self._frames, self._tracker = settings, shot.source_frames, frames, tracker
        self._cache, self._judge, self._anchors, self._effort = cache, judge, anchors, EFFORTS[settings.quality]
        motion, is_free = tracker.motion, settings.motion in ("auto", "dense") and shot.vectors is None
        direct = DirectFrames(frames, tracker, self._effort.hops)
        # Each lot is asked in order, for what the lots before it leave.
        self._overriding: list[Source] = [
            Paint(frames, direct.track, shot.paint_frames if shot.paint else (), frozenset(shot.approved_frames))
        ]
        self._rig = Rig(frames, motion) if is_free and settings.motion == "auto" else None
        self._background: list[Source] = [NearFrames(frames, motion, self._effort), FarFrames(frames, tracker, cache)]
        self._surface: list[Source] = [direct, OwnRim(frames)] if is_free else []
        self._standing_in: list[Source] = [CleanPlate(frames)]

    def choose(self, hole: Hole) -> Choice:
        return self._choose(hole, self.search(hole.frame), True)

    def search(self, frame: int) -> Search:
        numbers = self._frames.numbers
        window = search_range(frame, self._settings, numbers)

        @cache
        def allows(other: int) -> bool:
            return other in window and (self._vouches(other) or self._is_between_mattes(other, frame, window))

        nearest = frame if self._named is None else min(max(frame, self._named[0]), self._named[-1])
        anchors = sorted(anchors_of(frame, numbers) | anchors_of(nearest, numbers), key=self._standing, reverse=True)
        return Search(window, allows, self._vouches, anchors)

    def compete(
        self,
        hole: Hole,
        wanted: np.ndarray,
        search: Search,
        on_surfaces: bool = True,
        overlay: Overlay | None = None,
        solid: SolidSet | None = None,
    ) -> tuple[list[Proposal], np.ndarray]:
        """The proposals that the check decides between, and the (n,) share of each cell that is theirs."""
        proposals, unseen, settled = [], wanted.copy(), np.zeros_like(wanted)
        for source in [solid, *self._background] if solid else self._background:
            is_last = source is self._background[-1]
            if hole.gaps(asked := unseen if is_last else wanted & ~settled, slivers=not is_last).any():
                proposals += (offers := source(hole, asked, search))
                if overlay:
                    overlay.hide_in(hole, offers)
                for each in offers:
                    each.hide(settled)
                    unseen = unseen & ~each.shown
                for each in (each for each in offers if each.settles is not None):
                    settled = settled | (each.settles & wanted)
        surface = self._surface if on_surfaces else []
        moving = self._unrest(hole) if surface and (wanted & hole.thin).any() else np.zeros_like(hole.depth)
        if (unsteady := wanted & hole.thin & (moving > UNSTEADY)).any():
            proposals += [each for source in surface for each in source(hole, unsteady, search)]
        # What no frame shows is invented where it will stay on its surface. Elsewhere it would swim.
        claim = np.where(unseen, np.interp(moving, _DEFORMING, (0, 1)), 1)
        return _through_the_lens(hole, proposals, search), claim

    def dropped_roto(self, frame: int) -> tuple[int, ...]:
        """As in `Fill`."""
        frames, span = self._frames, self._tracker.motion.span

        def compute() -> Arrays:
            return {"box": np.array(dropped_roto(frames.outline, frame, frames.numbers, span, frames.grid.size), int)}

        return tuple(self._cache.get(("dropped", frame), compute)["box"].tolist())

    def _choose(self, hole: Hole, search: Search, on_surfaces: bool, real: bool = True) -> Choice:
        choice = Choice(hole, self._judge, self._effort.sharers, self._settings.lighting == "match")
        if self._settings.lighting != "off":
            search = search._replace(blur=BlurMatcher(self._frames, hole).lacking)
        overlay = Overlay(self._frames, self._tracker, hole, search) if real else None
        solid = SolidSet(self._rig, self._effort.views, hole, search) if real and self._rig else None
        for source in self._overriding if real else ():
            choice.take(_through_the_lens(hole, source(hole, choice.missing, search), search))
        if real:
            choice.weigh(*self.compete(hole, choice.missing, search, on_surfaces, overlay, solid))
        invention = Invention(self._frames, partial(self._track, hole, solid), self._anchor)
        for source in [*(self._standing_in if real else ()), invention]:
            if hole.gaps(choice.missing, slivers=True).any():
                choice.take(_through_the_lens(hole, source(hole, choice.missing, search), search))
        if overlay:
            choice.overlays = overlay(hole, hole.hidden, search)
        return choice

    def _track(self, hole: Hole, solid: SolidSet | None, anchor: int) -> np.ndarray | None:
        if solid and (track := solid.track(anchor)) is not None:
            return track
        return self._tracker.track(hole.cells.centres, hole.frame, anchor, skipping=is_limited(self._settings))

    def _anchor(self, frame: int) -> Still:
        """Under a limited search an anchor takes no real pixels, since each frame that it serves may see others."""

        def choose(hole: Hole) -> Choice:
            search = self.search(frame)
            above = [other for other in search.anchors if self._standing(other) > self._standing(frame)]
            if is_limited(self._settings):
                return self._choose(hole, search._replace(anchors=above, allows=lambda _: False), False, real=False)
            return self._choose(hole, search._replace(anchors=above), False)

        return self._anchors.make(frame, choose)

    def _standing(self, frame: int) -> tuple[bool, int, int]:
        return self._named is None or frame in self._named, rank(frame), frame

    def _vouches(self, frame: int) -> bool:
        if self._named is not None:
            return frame in self._named and not self.dropped_roto(frame)
        return bool(self._frames.outline(frame).area) and not self.dropped_roto(frame)

    def _is_between_mattes(self, other: int, frame: int, window: range) -> bool:
        """A frame without a matte shows the empty set, unless it is a handle or its roto was dropped."""
        beyond = range(other, window.stop) if other > frame else range(other, window.start - 1, -1)
        matted = (self._frames.outline(each).area for each in beyond[: 2 * NEAR])
        return self._named is None and any(matted) and not self.dropped_roto(other)

    def _unrest(self, hole: Hole) -> np.ndarray:
        """(n,) how badly the background's motion fits the surface round each cell."""
        near = common(around(hole.frame, _PROBE), self._frames.numbers)
        ends = [list(self._tracker.follow(hole.cells.centres, hole.frame, end))[-1:] for end in (near[0], near[-1])]
        furthest = max((abs(other - hole.frame) for end in ends for other, _ in end), default=0)
        probes = [
            from_frame(self._frames, *each) for end in ends for each in end if 2 * abs(each[0] - hole.frame) >= furthest
        ]
        on_plane = np.max([each.doubt for each in probes], 0) < _EXACT if probes else False
        return np.where(on_plane & ((found := unrest(hole, probes)) < 2 * UNSTEADY), 0, found)


def _through_the_lens(hole: Hole, proposals: list[Proposal], search: Search) -> list[Proposal]:
    return [with_blur(hole, each, blur) if (blur := search.blur(each)) else each for each in proposals]
