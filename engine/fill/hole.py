"""One frame's hole, on the cells that sources are chosen for, and the way from each to the visible rim."""

from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import distance_to, widen
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.fill.region import Cells

THIN = 11  # cells from the middle of a hole to its rim, up to which the rim says much of what is inside
_LIMB = 3 * THIN  # cells within which a thin part belongs to a thick one, as a leg does
_MARKER = 6  # cells from the middle of the largest marker to its rim
# Rows and columns to the eight neighbours. The first four are left, right, up and down.
_STEPS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, 1), (-1, 1), (1, -1)])


class Hole(NamedTuple):
    frame: int
    cells: Cells
    own: np.ndarray  # (n, colours): what the frame shows, on the working curve; NaN where it is hidden
    depth: np.ndarray  # (n,) cells to the nearest visible one
    thickness: np.ndarray  # (n,) the greatest depth nearby
    thin: np.ndarray  # (n,) bool: in or beside a part that is thin all over, such as a wire or a marker
    casting: np.ndarray  # (n,) bool: in or beside a part that is neither a wire nor a marker, and so may have a shadow
    beside: np.ndarray  # (n, 8) int32: each cell's neighbours, or itself for none
    rays: np.ndarray  # (n, 8) int32: the first visible cell in each direction
    ray_weights: np.ndarray  # (n, 8): by nearness, and 0 where there is none

    @classmethod
    def of(cls, frame: int, cells: Cells, picture: np.ndarray) -> Hole:
        """`picture` is laid out like `Proxy.cells`."""
        own, count = cells.of(picture)[:, :-1].copy(), len(cells.rows)
        hidden = np.isnan(own[:, 0])
        depth = distance_to(~cells.image(hidden))
        thickness = cv2.dilate(depth, np.ones((THIN + 4,) * 2, np.uint8))
        thin = distance_to(depth > THIN) > _LIMB if depth.max() > THIN else np.ones(depth.shape, bool)
        box = np.pad(cells.box, 1, constant_values=count)
        rows, columns = np.divmod(cells.places, cells.box.shape[1])
        beside = box[rows[:, None] + 1 + _STEPS[:, 0], columns[:, None] + 1 + _STEPS[:, 1]]
        beside = np.where(beside < count, beside, np.arange(count)[:, None]).astype(np.int32)
        depth, thickness, thin, casting = map(cells.pick, (depth, thickness, thin, ~thin | _near_blobs(depth)))
        return cls(frame, cells, own, depth, thickness, thin, casting, beside, *_rays(hidden, beside))

    @property
    def hidden(self) -> np.ndarray:
        """(n,) bool: the cells that need a source."""
        return self.cells.inner & (self.depth > 0)

    def gaps(self, missing: np.ndarray, slivers: bool) -> np.ndarray:
        """The (n,) missing cells that are worth a search. The blend bridges slivers beside a cell that has a source.

        With `slivers`, they count if they are many.
        """
        if slivers and missing.sum() > 0.01 * self.cells.inner.sum():
            return missing
        return missing & ~self.touching(self.hidden & ~missing) if missing.any() else missing

    def touching(self, marked: np.ndarray) -> np.ndarray:
        """(n,) bool: the cells that are `marked`, or have a neighbour that is."""
        return self.cells.pick(widen(self.cells.image(marked), 1))


def _near_blobs(depth: np.ndarray) -> np.ndarray:
    """(h, w) bool: round the parts of a hole that are thicker than a marker, and shorter than a wire."""
    if depth.max() <= _MARKER:
        return np.zeros(depth.shape, bool)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((depth > 0).view(np.uint8))
    parts = labels.astype(int)
    is_blob = (np.bincount(parts[depth > _MARKER], minlength=count) > 0) & (boxes[:, 2:4].max(1) < _LIMB * 2)
    return distance_to(is_blob[parts]) < THIN


@kernel
def _rays(hidden: np.ndarray, beside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells are listed row by row, so a ray continues that of a neighbour which has been done."""
    count = len(hidden)
    rays, lengths = np.empty((count, 8), np.int32), np.empty((count, 8), np.float32)
    for way in range(8):
        for index in range(count):
            n = index if way % 2 == 0 else count - 1 - index
            other = beside[n, way]
            if not hidden[n] or other == n:
                rays[n, way], lengths[n, way] = n, np.inf if hidden[n] else 0
            else:
                rays[n, way], lengths[n, way] = rays[other, way], lengths[other, way] + (1 if way < 4 else 1.414)
    return rays, np.float32(1) / np.square(np.maximum(lengths, np.float32(1)))
