"""Where other frames show the same part of the set, from motion that was measured between neighbours alone."""

from collections.abc import Collection, Iterator

import cv2
import numpy as np

from cleanplate.engine.core.grid import to_plate
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.flow.step import PURE_INERTIA, Step, start_track
from cleanplate.engine.runtime.frames import Frames


def views(
    frames: Frames, motion: Motion, frame: int, points: np.ndarray, distances: Collection[int]
) -> Iterator[tuple[int, np.ndarray]]:
    """The frames that far either side, short of a cut, each with the (N, 6) track of (N, 2) x, y in it."""
    for way in (1, -1):
        track = start_track(points)
        for other, step in _steps(frames, motion, frame, way, max(distances)):
            track = step.carry(track)
            if abs(other - frame) in distances:
                yield other, track


def planes(frames: Frames, motion: Motion, frame: int, distances: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """The same frames, each with the dominant motion to it as a homography of cells. No shadow drags that along."""
    enlarge = to_plate(frames.grid.cell)
    for way in (1, -1):
        plane = np.eye(3)
        for other, step in _steps(frames, motion, frame, way, max(distances)):
            plane = step.plane @ plane
            if abs(other - frame) in distances:
                yield other, np.linalg.inv(enlarge) @ plane @ enlarge


def _steps(frames: Frames, motion: Motion, frame: int, way: int, count: int) -> Iterator[tuple[int, Step]]:
    """Each frame on the way, with the step that leads to it."""
    grid, enlarge = frames.grid, to_plate(frames.grid.scale)
    for other in range(frame + way, frame + way * (count + 1), way):
        if other not in frames.numbers or (measured := motion.measured(other - (way > 0))).cut[0]:
            return
        plane = enlarge @ measured.plane[int(way < 0)] @ np.linalg.inv(enlarge)
        parallax = measured.parallax[int(way < 0)] * np.float32(grid.scale)
        field = np.asarray(cv2.merge([parallax, np.zeros(parallax.shape[:2], np.float32)]))
        yield other, Step(plane, field, PURE_INERTIA, float(grid.node))
