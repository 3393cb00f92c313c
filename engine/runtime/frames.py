"""The shot as the engine may see it: every frame has its hidden pixels taken out as it is read."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.colour import ColourSpace, colour_channels, encode
from cleanplate.engine.core.grid import CELL, Grid, block_any, block_mean, distance_to, widen
from cleanplate.engine.core.guard import BLOCK, tight_blocks
from cleanplate.engine.core.halves import from_halves
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.masks import Masks, Mattes, make_masks, sized
from cleanplate.engine.core.tiles import TILE, Tiles, tiles_under
from cleanplate.engine.errors import InputError
from cleanplate.engine.runtime.cache import Cache
from cleanplate.engine.runtime.machine import Budget
from cleanplate.engine.runtime.reads import Door, Input
from cleanplate.engine.runtime.store import Arrays, Memo, MemoryStore, Store, digest
from cleanplate.engine.runtime.workers import checkpoint
from cleanplate.engine.settings import Settings
from cleanplate.engine.shot import Shot

# Part of every cache key and signature. Raise it with any change to what is stored or to what a frame looks like.
REVISION = 13

_FRAMES_HELD = 48  # whose tiles fit the store: from those being filled to those being analysed
_AHEAD = 6  # tiles that are kept round one that was missed, since the next frames will want those
_MATTES: dict[Input, str] = {
    "matte": "matte",
    "holdout": "holdout",
    "exclude": "exclusion matte",
    "shadow": "shadow matte",
}


class Proxy(NamedTuple):
    """A frame at reduced size, on the working curve, with NaN where it is hidden."""

    grey: np.ndarray  # (h, w) float16, in proxy pixels
    cells: np.ndarray  # (h / 2, w / 2, colours + 1) float32: colour, then the distance in cells to anything hidden

    @property
    def float_grey(self) -> np.ndarray:
        return from_halves(self.grey)


class Outline(NamedTuple):
    area: int  # of a frame's hole, in pixels
    box: tuple[int, ...]  # its left, top, right and bottom


def reduce(image: np.ndarray, hidden: np.ndarray, scale: int, space: ColourSpace) -> Proxy:
    """The proxy of an (H, W, C) image."""
    colours = np.ascontiguousarray(image[..., : colour_channels(image.shape[2])])
    levels = encode(block_mean(colours, scale) if scale > 1 else colours, space)
    grey = _grey_and_hide(levels, block_any(hidden, scale))
    cells = block_mean(levels, CELL)
    return Proxy(grey.astype(np.float16), np.asarray(cv2.merge([cells, distance_to(np.isnan(cells[..., 0]))])))


@kernel
def _grey_and_hide(levels: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The (h, w) mean of (h, w, colours) levels. Both become NaN where they are hidden or damaged."""
    grey, last = np.empty(hidden.shape, np.float32), levels.shape[2] - 1
    for i in range(grey.shape[0]):
        for j in range(grey.shape[1]):
            grey[i, j] = (levels[i, j, 0] + levels[i, j, last // 2] + levels[i, j, last]) / np.float32(3)
            if hidden[i, j] or not abs(grey[i, j]) < np.inf:
                grey[i, j] = levels[i, j, 0] = levels[i, j, last // 2] = levels[i, j, last] = np.nan
    return grey


# The first pass's look at an (H, W, C) plate with the object in it. It joins the analysis, to save reading twice.
type Inspector = Callable[[np.ndarray, Masks, ColourSpace], Arrays]


class Frames:
    def __init__(
        self,
        shot: Shot,
        settings: Settings,
        budget: Budget,
        store: Store | None,
        tiles: Store | None,
        inspector: Inspector | None = None,
    ) -> None:
        self.door, self.numbers, self.space = Door(shot), shot.frames, shot.space
        self.grid, self._shaping = (
            Grid.of(shot.size, settings.quality),
            (0.0 if settings.grow == "auto" else settings.grow, settings.feather, shot.pixel_aspect),
        )
        self.recipe = digest(REVISION, self.grid, shot.space.name, self._shaping, inspector is None)
        self._shared, self._inspector = [] if store is None else [store], inspector
        self.cache = Cache(self.door, Memo(MemoryStore(budget.analysis), *self._shared), self.recipe)
        self._tiles = MemoryStore(budget.tiles) if tiles is None else tiles
        self._held, self._frame_bytes = Memo(self._tiles, *self._shared).peek, budget.tiles // _FRAMES_HELD

    def plate(self, frame: int) -> np.ndarray:
        """(H, W, C), with the object still in it."""
        plate = self.door.read("plate", frame)
        assert plate is not None
        if plate.ndim != 3 or plate.shape[:2] != self.grid.size:
            raise InputError(f"Frame {frame} has the shape {plate.shape}, but the shot's size is {self.grid.size}.")
        return np.ascontiguousarray(plate, np.float32)

    def mattes(self, frame: int) -> Mattes:
        read = ((self.door.read(name, frame), label) for name, label in _MATTES.items())
        matte, *others = (None if each is None else sized(each, frame, self.grid.size, label) for each, label in read)
        assert matte is not None
        return Mattes(matte, *others)

    def drawn(self, frame: int) -> Masks:
        """From the mattes alone, so with the whole guard."""
        return make_masks(self.mattes(frame), *self._shaping)

    def masks(self, frame: int) -> Masks:
        drawn = self.drawn(frame)
        return drawn.guarding(self.analysis(frame)["tight"], BLOCK) if drawn.hole.any() else drawn

    def proxy(self, frame: int) -> Proxy:
        analysis = self.analysis(frame)
        return Proxy(analysis["grey"], analysis["cells"])

    def outline(self, frame: int) -> Outline:
        def compute() -> Arrays:
            hole = self.drawn(frame).hole
            left, top, width, height = cv2.boundingRect(hole.view(np.uint8))
            return {"outline": np.array([np.count_nonzero(hole), left, top, left + width, top + height])}

        area, *box = self.cache.get(("outline", frame), compute)["outline"].tolist()
        return Outline(area, tuple(box))

    def sample(self, frame: int, points: np.ndarray) -> np.ndarray:
        """(N, C) plate values at (N, 2) x, y; NaN where the frame does not show the background."""
        return self.tiles(frame, tiles_under(points, *self.grid.size)).sample(points)

    def tiles(self, frame: int, needed: np.ndarray) -> Tiles:
        """At least the `needed` (rows, columns) tiles."""
        held = self._held(self._tiles_key(frame))
        if held is not None and held["table"][needed].all():
            return Tiles(**held)
        kept = np.zeros_like(needed) if held is None else held["table"] > 0
        needed = kept | widen(needed, 2) | widen(needed & ~kept & kept.any(), _AHEAD)
        return self._keep_tiles(frame, self.plate(frame), self.masks(frame), needed)

    def share_tiles(self, frame: int) -> None:
        """Put the frame's tiles, if at hand, in the store: another process reads them faster than the plate."""
        if held := self._tiles.get(key := self._tiles_key(frame)):
            for store in self._shared:
                store.put(key, held)

    def analysis(self, frame: int) -> Arrays:
        def compute() -> Arrays:
            plate, drawn = self.plate(frame), self.drawn(frame)
            masks = drawn.guarding(tight := tight_blocks(plate, drawn, self.space), BLOCK)
            self._keep_tiles(frame, plate, masks)  # it will be pulled from soon, and this saves a read
            checkpoint(analysed=frame)
            seen = self._inspector(plate, drawn, self.space) if self._inspector else {}
            return reduce(plate, masks.hidden, self.grid.scale, self.space)._asdict() | {"tight": tight} | seen

        return self.cache.get(("proxy", frame), compute)

    def _tiles_key(self, frame: int) -> str:
        return digest(self.recipe, [self.door.stamp(name, frame) for name in ("plate", *_MATTES)])

    def _keep_tiles(self, frame: int, plate: np.ndarray, masks: Masks, needed: np.ndarray | bool = False) -> Tiles:
        """Most pixels are pulled from where they come out from under the matte, so the nearest tiles are kept."""
        distance = distance_to(block_any(masks.wanted, TILE))
        value_bytes = Tiles.cut(plate, masks.hidden, _sample_of(distance.shape)).data.itemsize
        affordable = min(self._frame_bytes // (TILE * TILE * plate.shape[2] * value_bytes), distance.size - 1)
        reach = max(np.partition(distance.ravel(), affordable)[affordable], 3) if distance.min() == 0 else 0
        tiles = Tiles.cut(plate, masks.hidden, (distance <= reach) | needed)
        self._tiles.put(self._tiles_key(frame), tiles._asdict())
        return tiles


def _sample_of(shape: tuple[int, ...]) -> np.ndarray:
    """A few tiles from all over the picture."""
    return (np.arange(shape[0] * shape[1]) % 499 == 0).reshape(shape)
