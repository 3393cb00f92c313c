"""The pixels and cells that one frame's fill works on, as lists, so that work follows the matte's area."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.grid import Grid, block_any, centres, widen
from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.core.sampling import bilinear, corners

RING = 4  # cells round the hole in which sources are compared with the frame
_PROBE, _PROBE_REACH = 4, 24  # cells between those that exposure is read from, and how far from the hole they lie
_EVERY_CELL = np.empty(0, np.float32)


class Cells(NamedTuple):
    """The n cells that hold the region or lie near it."""

    rows: np.ndarray  # (n,)
    columns: np.ndarray  # (n,)
    inner: np.ndarray  # (n,) bool: holds pixels of the region
    shape: tuple[int, int]  # of the whole cell grid
    step: int  # pixels across a cell
    box: np.ndarray  # (h, w): the number of each cell in their bounding box, or n
    places: np.ndarray  # (n,) in that box, counted row by row
    centres: np.ndarray  # (n, 2) x, y
    probes: np.ndarray  # the numbers of those on a sparse lattice that reaches well beyond the object's shadow

    def image(self, values: np.ndarray) -> np.ndarray:
        """(n, ...) values laid out on the cells' bounding box, with zeros between."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
        return padded.take(self.box, 0)

    def pick(self, image: np.ndarray) -> np.ndarray:
        """The inverse of `image`."""
        return image.reshape(-1, *image.shape[2:]).take(self.places, 0)

    def of(self, picture: np.ndarray) -> np.ndarray:
        """(n, ...) from a picture of the whole cell grid."""
        return picture.reshape(-1, *picture.shape[2:]).take(self.rows * self.shape[1] + self.columns, 0)


class Region(NamedTuple):
    """The N wanted pixels and those touching them, in runs that lie between the same four cells' centres."""

    rows: np.ndarray  # (N,) int32
    columns: np.ndarray  # (N,) int32
    neighbours: np.ndarray  # (N, 4) int32: left, right, up, down; -1 for none
    beside: np.ndarray  # the same, with the pixel itself for none
    runs: np.ndarray  # (m + 1,) int32: where each run starts, and the end
    corners: np.ndarray  # (m, 4) int32: each run's cells, top left to bottom right
    cells: Cells

    @classmethod
    def round(cls, wanted: np.ndarray, grid: Grid) -> Region:
        """For an (H, W) bool mask that is not empty."""
        mask = widen(wanted, 1)
        inner = block_any(mask, grid.cell)
        near = widen(inner, RING)
        near[::_PROBE, ::_PROBE] |= widen(inner, _PROBE_REACH)[::_PROBE, ::_PROBE]
        rows, columns = np.nonzero(near)
        numbers = np.full(inner.shape, len(rows))
        numbers[rows, columns] = np.arange(len(rows))
        box = numbers[rows[0] : rows[-1] + 1, columns.min() : columns.max() + 1].copy()
        places = np.flatnonzero(box < len(rows))
        middles, probes = (
            centres(rows, columns, grid.cell),
            np.flatnonzero((rows % _PROBE == 0) & (columns % _PROBE == 0)),
        )
        cells = Cells(
            rows, columns, inner[rows, columns], grid.blocks(grid.cell), grid.cell, box, places, middles, probes
        )
        return cls(*_list_pixels(mask, int(np.count_nonzero(mask)), inner, numbers, grid.cell), cells)

    @property
    def points(self) -> np.ndarray:
        """(N, 2) float32 x, y."""
        return np.stack([self.columns, self.rows], 1, dtype=np.float32)

    def enlarge(self, values: np.ndarray, share: np.ndarray = _EVERY_CELL) -> np.ndarray:
        """Bilinear (N, K) pixel values from (n, K) cell values. With a `share`, only of the pixels that it reaches."""
        return self._enlarge(np.ascontiguousarray(values, np.float32), share)[0]

    def reached(self, points: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the M pixels beside a cell with some (n,) share: their (M, 3) motion to the cells' (n, 2) points and
        their share, and their (M,) indices.
        """
        return self._enlarge(_motion_and_share(points, self.cells.centres, share), share)

    def _enlarge(self, values: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells, share = self.cells, np.ascontiguousarray(share, np.float32)
        return _enlarge(self.rows, self.columns, self.runs, self.corners, share, values, cells.step, cells.shape)


@kernel
def _motion_and_share(points: np.ndarray, centres: np.ndarray, share: np.ndarray) -> np.ndarray:
    values = np.empty((len(points), 3), np.float32)
    for n in range(len(points)):
        values[n, 0], values[n, 1], values[n, 2] = points[n, 0] - centres[n, 0], points[n, 1] - centres[n, 1], share[n]
    return values


@kernel
def _list_pixels(
    mask: np.ndarray, total: int, inner: np.ndarray, numbers: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    height, width = mask.shape
    rows, columns = np.empty(total, np.int32), np.empty(total, np.int32)
    most = (inner.shape[0] + 1) * (inner.shape[1] + 1)
    runs, cells = np.zeros(most + 1, np.int32), np.empty((most, 4), np.int32)
    index = np.empty((height, width), np.int32)  # only the pages under the mask are ever touched
    count = run = 0
    for i in range(inner.shape[0] + 1):
        top, bottom = max(i - 1, 0), min(i, inner.shape[0] - 1)
        for j in range(inner.shape[1] + 1):
            left, right = max(j - 1, 0), min(j, inner.shape[1] - 1)
            if not (inner[top, left] or inner[top, right] or inner[bottom, left] or inner[bottom, right]):
                continue
            for y in range(max(i * step - step // 2, 0), min(i * step + step // 2, height)):
                for x in range(max(j * step - step // 2, 0), min(j * step + step // 2, width)):
                    if mask[y, x]:
                        rows[count], columns[count], index[y, x] = y, x, count
                        count += 1
            if count > runs[run]:
                cells[run, 0], cells[run, 1] = numbers[top, left], numbers[top, right]
                cells[run, 2], cells[run, 3] = numbers[bottom, left], numbers[bottom, right]
                run += 1
                runs[run] = count
    neighbours, beside = np.empty((total, 4), np.int32), np.empty((total, 4), np.int32)
    for n in range(total):
        y, x = rows[n], columns[n]
        neighbours[n, 0] = index[y, x - 1] if x > 0 and mask[y, x - 1] else -1
        neighbours[n, 1] = index[y, x + 1] if x < width - 1 and mask[y, x + 1] else -1
        neighbours[n, 2] = index[y - 1, x] if y > 0 and mask[y - 1, x] else -1
        neighbours[n, 3] = index[y + 1, x] if y < height - 1 and mask[y + 1, x] else -1
        for side in range(4):
            beside[n, side] = n if neighbours[n, side] < 0 else neighbours[n, side]
    return rows, columns, neighbours, beside, runs[: run + 1], cells[:run]


@inlined
def _corners_of(cells: np.ndarray, run: int) -> tuple[np.uint32, ...]:
    return np.uint32(cells[run, 0]), np.uint32(cells[run, 1]), np.uint32(cells[run, 2]), np.uint32(cells[run, 3])


@kernel
def _enlarge(
    rows: np.ndarray,
    columns: np.ndarray,
    runs: np.ndarray,
    cells: np.ndarray,
    share: np.ndarray,
    values: np.ndarray,
    step: int,
    shape: tuple[int, int],
) -> tuple[np.ndarray, np.ndarray]:
    chosen, taken, total = np.empty(len(cells), np.int32), 0, 0
    for run in range(len(cells)):
        a, b, c, d = _corners_of(cells, run)
        if not len(share) or share[a] + share[b] + share[c] + share[d] > 0:
            chosen[taken], taken, total = run, taken + 1, total + runs[run + 1] - runs[run]
    enlarged, indices, count = np.empty((total, values.shape[1]), np.float32), np.empty(total, np.int32), 0
    for run in chosen[:taken]:
        a, b, c, d = _corners_of(cells, run)
        for n in range(runs[run], runs[run + 1]):
            across = np.float32(corners(columns[n], step, shape[1])[2])
            down = np.float32(corners(rows[n], step, shape[0])[2])
            for k in range(values.shape[1]):
                enlarged[count, k] = bilinear(values[a, k], values[b, k], values[c, k], values[d, k], across, down)
            indices[count] = n
            count += 1
    return enlarged, indices
