"""A separately shot view of the empty set, aligned with each frame."""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from cleanplate.engine.core.tiles import Tiles, tiles_under
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Kind, Proposal, Search, no_origin, read_cells
from cleanplate.engine.flow.register import register
from cleanplate.engine.flow.step import start_track
from cleanplate.engine.runtime.frames import Frames, reduce

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CleanPlate:
    frames: Frames

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        if (clean := self.frames.door.read("clean_plate", hole.frame)) is None:
            return []
        grid, clean = self.frames.grid, np.ascontiguousarray(clean[..., :3], np.float32)
        clean = clean if hole.own.shape[1] == 3 else clean.mean(2, keepdims=True)
        scale = max(round(grid.scale * clean.shape[1] / grid.size[1]), 1)
        theirs = reduce(clean, np.zeros(clean.shape[:2], bool), scale, self.frames.space)
        greys = (proxy.float_grey for proxy in (self.frames.proxy(hole.frame), theirs))
        if (step := register(next(greys), next(greys), grid.scale, scale)) is None:
            log.warning("The clean plate does not match frame %d, so it is not used there.", hole.frame)
            return []
        track = start_track(step.move(hole.cells.centres))
        points, doubt, colours, clearance = read_cells(theirs.cells, grid.cell // grid.scale * scale, track)
        sample = partial(_sample, clean, self.frames.sample(hole.frame, track[:0, :2]).shape[1])
        share = np.isfinite(colours[:, 0]).astype(np.float32)
        return [Proposal(Kind.BACKGROUND, hole.frame, sample, points, doubt, colours, clearance, share)]


def _sample(clean: np.ndarray, channels: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """It has only colour. The other channels are flat, and the blend runs them in from round the hole."""
    colour = Tiles.cut(clean, np.zeros(clean.shape[:2], bool), tiles_under(points, *clean.shape[:2])).sample(points)
    return np.pad(colour, ((0, 0), (0, channels - colour.shape[1]))), no_origin(len(points))
