"""Tracks between any two frames. A long one takes leaps, each made once of two shorter ones."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cleanplate.engine.core.grid import all_centres
from cleanplate.engine.core.spans import stops
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.flow.register import register
from cleanplate.engine.flow.step import DOUBT, PURE_INERTIA, Step, start_track
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.store import Arrays


class Tracker:
    """Tracks are (N, 6), as `Step.carry` takes them."""

    def __init__(self, frames: Frames, motion: Motion, shortest_leap: int) -> None:
        self.motion, self.shortest_leap, self._frames = motion, shortest_leap, frames
        self._cache = motion.cache.depending_on(shortest_leap)

    def follow(self, points: np.ndarray, frame: int, end: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame as far as `end` or a cut, with the track of (N, 2) x, y in it."""
        track, way = start_track(points), 1 if end > frame else -1
        for step in self.motion.steps(frame, way, end):
            frame, track = frame + way, step.carry(track)
            yield frame, track

    def track(self, points: np.ndarray, frame: int, other: int, *, skipping: bool = False) -> np.ndarray | None:
        """Their track in another frame; None beyond a cut. With `skipping`, leaps read no frame between their ends."""
        return self.onward(start_track(points), frame, other, skipping=skipping)

    def onward(self, track: np.ndarray, frame: int, other: int, *, skipping: bool = False) -> np.ndarray | None:
        """The same for a track that has come as far as `frame`."""
        for start, end in pairwise(stops(frame, other, self.shortest_leap)):
            if abs(end - start) < self.shortest_leap:
                if len(steps := list(self.motion.steps(start, 1 if end > start else -1, end))) < abs(end - start):
                    return None
                for step in steps:
                    track = step.carry(track)
            elif leap := self._leap(start, end, skipping):
                track = _leapt(leap, track)
            else:
                return None
        return track

    def _leap(self, start: int, end: int, skipping: bool) -> Step | None:
        def compute() -> Arrays:
            leap = self._registered(start, end) if skipping else self._composed(start, end)
            return {"plane": leap.plane, "field": leap.field} if leap else {}

        arrays = self._cache.get(("leap", start, end, skipping), compute)
        return Step(arrays["plane"], arrays["field"], PURE_INERTIA, float(self._frames.grid.node)) if arrays else None

    def _registered(self, start: int, end: int) -> Step | None:
        ours, theirs = (self._frames.proxy(frame).float_grey for frame in (start, end))
        return register(ours, theirs, self._frames.grid.scale, self._frames.grid.scale)

    def _composed(self, start: int, end: int) -> Step | None:
        grid, is_shortest = self._frames.grid, abs(end - start) == self.shortest_leap
        if is_shortest:
            parts = list(self.motion.steps(start, 1 if end > start else -1, end))
        else:
            parts = [leap for ends in pairwise((start, (start + end) // 2, end)) if (leap := self._leap(*ends, False))]
        if len(parts) < (self.shortest_leap if is_shortest else 2):
            return None
        nodes = all_centres(grid.blocks(grid.node), grid.node)
        track, plane = start_track(nodes.reshape(-1, 2)), np.eye(3)
        for part in parts:
            track, plane = part.carry(track) if is_shortest else _leapt(part, track), part.plane @ plane
        return Step.through(plane / np.abs(plane[2]).max(), track[:, :3].reshape(*nodes.shape[:2], 3), grid.node)


def _leapt(leap: Step, track: np.ndarray) -> np.ndarray:
    """A point's motion in a frame says nothing of its motion over a leap, so it is forgotten on either side."""
    moved = leap.carry(start_track(track[:, :2]))
    landed = start_track(moved[:, :2])
    landed[:, DOUBT] = track[:, DOUBT] + moved[:, DOUBT]
    return landed
