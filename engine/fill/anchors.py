"""Anchors: frames whose background is filled in full, with what no frame shows invented on them once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cleanplate.engine.core.colour import colour_channels, decode, encode
from cleanplate.engine.core.grid import Grid, block_any, to_pixels, widen
from cleanplate.engine.core.masks import GUARD
from cleanplate.engine.core.tiles import Tiles
from cleanplate.engine.errors import InputError
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.region import Region
from cleanplate.engine.fill.render import Renderer
from cleanplate.engine.fill.still import Still, tiles_round
from cleanplate.engine.runtime.cache import Cache
from cleanplate.engine.runtime.frames import Frames, reduce
from cleanplate.engine.runtime.store import Arrays

# From (H, W, C) levels, their hole and their usable pixels, to the hole's (N, colours) levels in `np.nonzero` order.
type Inpainter = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_SLACK = GUARD + 1  # pixels


@dataclass(frozen=True)
class Anchors:
    frames: Frames
    cache: Cache
    renderer: Renderer
    quality: str
    inpainter: Inpainter | None

    def make(self, frame: int, choose: Callable[[Hole], Choice]) -> Still:
        """`choose` gives the sources of all that need not be invented."""
        return Still.unpack(frame, self.cache.get(("anchor", frame), lambda: self._make(frame, choose)))

    def _make(self, frame: int, choose: Callable[[Hole], Choice]) -> Arrays:
        frames, grid, masks = self.frames, self.frames.grid, self.frames.masks(frame)
        if masks.wanted.any():
            region = Region.round(masks.wanted, grid)
            choice = choose(Hole.of(frame, region.cells, frames.proxy(frame).cells))
            levels, patchwork = self.renderer.render(frame, masks, region, choice, bridge=False)

        # Only now, since choosing may make other anchors, and theirs would pile up.
        image, usable = frames.plate(frame).copy(), ~masks.hidden
        origin = np.zeros((*grid.size, 4), np.float32)
        origin[..., 0], origin[..., 1], origin[..., 2] = (
            np.arange(grid.size[1]),
            np.arange(grid.size[0])[:, None],
            frame,
        )
        if masks.wanted.any():
            filled = patchwork.pulled & masks.wanted[region.rows, region.columns]
            at = region.rows[filled], region.columns[filled]
            image[at], origin[at], usable[at] = decode(levels[filled], frames.space), patchwork.origin[filled], True
            for unseen, like in _by_surface(masks.wanted & ~usable, usable, choice, grid):
                self._invent(frame, image, origin, unseen, like)

        missing, covered = masks.hidden & ~masks.wanted, block_any(masks.wanted, grid.cell)
        cells, tiles = reduce(image, missing, grid.scale, frames.space).cells, tiles_round(covered, grid)
        cells[..., -1] = covered
        return Still(
            frame, Tiles.cut(image, missing, tiles), cells, Tiles.cut(origin, missing, tiles, picture=False)
        ).pack()

    def _slack(self, frame: int, unseen: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) bool: pixels beside the unseen ones that the search must not lean on, and those of them to invent too.

        Synthesis is chaotic. So it is kept from a band along the outline that most of three mattes agree on, and a
        small fix to one of them changes nothing.
        """
        numbers = self.frames.numbers
        first = max(min(frame - 1, numbers.stop - 3), numbers.start)
        holes = [self.frames.drawn(other).hole.view(np.uint8) for other in range(first, min(first + 3, numbers.stop))]
        agreed = 2 * np.sum(holes, 0, np.uint8) > len(holes)
        uncovered = usable & ~widen(~agreed, _SLACK)  # the object moves here, so any fix changes the search anyway
        band = widen(unseen, 2 * _SLACK) & widen(~agreed, 1) & ~widen(uncovered, 5 * _SLACK)
        return band & widen(agreed, _SLACK), band & widen(agreed, 1) & widen(unseen, 2)

    def _invent(
        self, frame: int, image: np.ndarray, origin: np.ndarray, unseen: np.ndarray, usable: np.ndarray
    ) -> None:
        """Synthesise the `unseen` pixels of an image and its origins, in place."""
        from cleanplate.engine.pmbp.synthesis import synthesise  # slow to import, and many shots need none

        if not usable.any():
            raise InputError(f"The matte covers all of frame {frame}, and no other frame shows what is behind it.")
        known = encode(cv2.copyTo(image, usable.view(np.uint8)).reshape(image.shape), self.frames.space)
        slack, rim = self._slack(frame, unseen, usable)
        if has_room := (usable & ~slack & np.isfinite(known[..., 0])).any():
            unseen = unseen | rim
        quality = "draft" if self.inpainter else self.quality
        levels, source = synthesise(known, unseen, usable, quality=quality, slack=slack * has_room)
        if self.inpainter:  # it gives colour only. The other channels, and depth and IDs, still need a source
            levels[:, : colour_channels(image.shape[2])] = self.inpainter(known, unseen, usable & ~unseen)
        image[unseen], origin[unseen] = decode(levels, self.frames.space), origin[source[:, 1], source[:, 0]]
        origin[unseen, 3] = 1


def _by_surface(
    unseen: np.ndarray, usable: np.ndarray, choice: Choice, grid: Grid
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The (H, W) unseen pixels in lots, each with those of the usable ones that it may copy: its own surface's."""
    if not unseen.any():
        return
    if not (depth := next((each.depth for each in choice.pulled if each.depth), None)):
        yield unseen, usable
        return
    in_front = depth.in_front_of(block_any(unseen, grid.cell))
    for surface in in_front, ~in_front:
        if (lot := unseen & to_pixels(surface, grid.cell, grid.size)).any():
            like = usable & ~to_pixels(widen(~surface, 1), grid.cell, grid.size)  # an edge is known only to a cell
            yield lot, like if np.count_nonzero(like) > np.count_nonzero(lot) else usable
