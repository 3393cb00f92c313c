"""Fill one frame."""

from dataclasses import dataclass

import numpy as np

from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.masks import Masks
from cleanplate.engine.core.result import Fill
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.confidence import confidence
from cleanplate.engine.fill.finish import composite, coverage
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.judge import Judge
from cleanplate.engine.fill.look.grain import regrain
from cleanplate.engine.fill.look.grain_meter import GrainMeter
from cleanplate.engine.fill.policy import Policy
from cleanplate.engine.fill.proposal import Kind
from cleanplate.engine.fill.region import Region
from cleanplate.engine.fill.render import Renderer
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.machine import Room


@dataclass(frozen=True)
class Filler:
    frames: Frames
    policy: Policy
    renderer: Renderer
    judge: Judge
    meter: GrainMeter
    grain: float
    room: Room

    def fill(self, frame: int) -> Fill:
        masks = self.frames.masks(frame)
        if not (hole_pixels := np.count_nonzero(masks.wanted)):
            return Fill.nothing(frame)
        with self.room.for_fill(frame, int(hole_pixels)):
            return self._fill(frame, masks)

    def prepare(self, frame: int) -> None:
        """Work out the motion, the anchors and the grain that filling a frame will need."""
        wanted = self.frames.masks(frame).wanted
        if hole_pixels := np.count_nonzero(wanted):
            with self.room.for_fill(frame, int(hole_pixels)):
                self.choose(frame, Region.round(wanted, self.frames.grid))
            self.meter.at(frame)

    def choose(self, frame: int, region: Region) -> Choice:
        return self.policy.choose(Hole.of(frame, region.cells, self.frames.proxy(frame).cells))

    def _fill(self, frame: int, masks: Masks) -> Fill:
        region = Region.round(masks.wanted, self.frames.grid)
        choice, cells = self.choose(frame, region), region.cells
        levels, patchwork = self.renderer.render(frame, masks, region, choice, bridge=True)
        if (grain := self.meter.at(frame)) is not None:
            regrain(region, levels, patchwork, grain, self.grain, frame)

        share = coverage(masks, (region.rows, region.columns))
        changed = np.flatnonzero(share)
        at = region.rows[changed], region.columns[changed]
        invented = patchwork.invented[changed]
        pixels = composite(self.frames, frame, masks, at, levels.take(changed, 0), invented)
        by_cell = np.stack(
            [confidence(choice, self.judge.error, self.frames.space), choice.shares[Kind.PAINT], cells.inner], 1
        )
        sure, painted, weight = region.enlarge(by_cell * by_cell[:, 2:]).take(changed, 0).T
        causes = np.zeros(cells.shape, np.uint8)
        causes[cells.rows, cells.columns] = choice.causes
        cause = causes[at[0] // cells.step, at[1] // cells.step]
        origin = _with_nearest_origins(region, patchwork.origin, ~masks.hidden[region.rows, region.columns], frame)
        source = origin.take(changed, 0)[:, :3]
        return Fill(frame, *at, pixels, share[changed], sure / weight, cause, invented, painted / weight, source)


def _with_nearest_origins(region: Region, origin: np.ndarray, visible: np.ndarray, frame: int) -> np.ndarray:
    """Painted and bridged pixels name the nearest real pixel, so that depth and ID layers lose the object too."""
    origin[visible, 0], origin[visible, 1], origin[visible, 2] = region.columns[visible], region.rows[visible], frame
    _flood(origin, region.neighbours)
    return origin


@kernel
def _flood(origin: np.ndarray, neighbours: np.ndarray) -> None:
    queue, head, tail = np.empty(len(origin), np.int32), 0, 0
    for n in range(len(origin)):
        if not np.isnan(origin[n, 2]):
            queue[tail] = n
            tail += 1
    while head < tail < len(origin):
        n = queue[head]
        head += 1
        for side in range(4):
            other = neighbours[n, side]
            if other >= 0 and np.isnan(origin[other, 2]):
                origin[other, 0], origin[other, 1], origin[other, 2] = origin[n, 0], origin[n, 1], origin[n, 2]
                queue[tail] = other
                tail += 1
