"""The frame's own edges and shading, continued across a thin or small hole.

Each pixel lies on lines in many directions, each between two visible pixels. A line counts for more when it is short,
when its two ends look alike, and when it runs along the edges that it meets there.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cleanplate.engine.core.colour import colour_channels, decode, encode
from cleanplate.engine.core.grid import CELL, to_pixels, widen
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.hole import THIN, Hole
from cleanplate.engine.fill.proposal import Kind, Proposal, Search, no_origin
from cleanplate.engine.fill.region import Region
from cleanplate.engine.runtime.frames import Frames

_LINES = 16
_ANGLES = np.arange(_LINES) * np.pi / _LINES
_WAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)
_ROUND = 2  # cells round the hole whose edges are read
_ALIKE = np.float32(0.04) ** 2  # on the working curve: ends that differ by less are the same
_FAINT = np.float32(0.006) ** 2  # a slope, a pixel, that has no direction to speak of


@dataclass(frozen=True)
class OwnRim:
    frames: Frames

    def __call__(self, hole: Hole, wanted: np.ndarray, search: Search) -> list[Proposal]:
        cells, grid, space = hole.cells, self.frames.grid, self.frames.space
        marked = np.zeros(cells.shape, bool)
        marked[cells.rows[wanted], cells.columns[wanted]] = True
        band = Region.round(to_pixels(widen(marked, _ROUND), grid.cell, grid.size), grid)
        places = np.full(grid.size, -1, np.int32)
        places[band.rows, band.columns] = np.arange(len(band.rows))
        levels = _continued(band, places, encode(self.frames.sample(hole.frame, band.points), space), grid.scale)

        count, colours = cells.shape[0] * cells.shape[1], np.empty_like(hole.own)
        in_cell, own = (
            band.rows // grid.cell * cells.shape[1] + band.columns // grid.cell,
            cells.rows * cells.shape[1] + cells.columns,
        )
        sizes = np.maximum(np.bincount(in_cell, minlength=count)[own], 1)
        for channel in range(colours.shape[1]):
            colours[:, channel] = np.where(wanted, np.bincount(in_cell, levels[:, channel], count)[own] / sizes, np.nan)
        sample, zeros = partial(_sample, places, decode(levels, space)), np.zeros(len(colours), np.float32)
        return [
            Proposal(
                Kind.RIM,
                hole.frame,
                sample,
                cells.centres,
                zeros,
                colours,
                zeros,
                gain=np.ones(colours.shape[1], np.float32),
                grain=0.0,
            )
        ]


def _sample(places: np.ndarray, values: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns, rows = np.rint(points).astype(int).clip(0, np.array(places.shape[::-1]) - 1).T
    found = places[rows, columns]
    return np.where(found[:, None] >= 0, values[found], np.float32(np.nan)), no_origin(len(points), invented=1)


def _continued(band: Region, places: np.ndarray, levels: np.ndarray, scale: int) -> np.ndarray:
    """The band's (N, C) levels, with their NaN filled where a line reaches a visible pixel."""
    beside, hidden = band.beside, np.flatnonzero(np.isnan(levels).any(1))
    levels[hidden] = np.nan
    smooth = blur_listed(np.ascontiguousarray(levels[:, : colour_channels(levels.shape[1])]), beside, False)
    smooth = blur_listed(smooth, beside, scale > 1)
    edges = blur_listed(blur_listed(_structure(smooth, beside), beside, False), beside, True)
    ends, lengths = _lines(band.columns[hidden], band.rows[hidden], places, levels, 3 * THIN * CELL * scale)

    numbers = np.full(len(levels), -1, np.int32)
    numbers[hidden] = np.arange(len(hidden))
    among = np.where((among := numbers[beside[hidden]]) >= 0, among, numbers[hidden, None])
    unlike = _unlikeness(ends, smooth)
    for wide in (False, True, True, True):
        unlike = blur_listed(unlike, among, wide)
    levels[hidden] = _mixed(ends, lengths, unlike, edges, levels)
    return levels


@kernel
def _structure(smooth: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """(N, 3) xx, xy and yy of the gradient; NaN where the pixel is hidden."""
    tensors = np.zeros((len(smooth), 3), np.float32)
    for n in range(len(smooth)):
        for c in range(smooth.shape[1]):
            own = smooth[n, c]
            left, right, up, down = (
                smooth[beside[n, 0], c],
                smooth[beside[n, 1], c],
                smooth[beside[n, 2], c],
                smooth[beside[n, 3], c],
            )
            x = right - own if np.isnan(left) else own - left if np.isnan(right) else (right - left) / 2
            y = down - own if np.isnan(up) else own - up if np.isnan(down) else (down - up) / 2
            x, y = (own, own) if np.isnan(own) else (0 if np.isnan(x) else x, 0 if np.isnan(y) else y)
            tensors[n, 0] += x * x
            tensors[n, 1] += x * y
            tensors[n, 2] += y * y
    return tensors / np.float32(smooth.shape[1])


@kernel
def _lines(
    xs: np.ndarray, ys: np.ndarray, places: np.ndarray, levels: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """(M, lines, 2) the visible pixels at the ends of each line, or -1, and how far away they are."""
    ends, lengths = np.full((len(xs), _LINES, 2), -1, np.int32), np.full((len(xs), _LINES, 2), longest, np.float32)
    for m in range(len(xs)):
        for line in range(_LINES):
            for side in range(2):
                across, down = _WAYS[line, 0] * np.float32(1 - 2 * side), _WAYS[line, 1] * np.float32(1 - 2 * side)
                x, y = np.float32(xs[m] + 0.5), np.float32(ys[m] + 0.5)
                for length in range(1, longest):
                    x, y = x + across, y + down
                    if not (0 <= x < places.shape[1] and 0 <= y < places.shape[0]):
                        break
                    place = places[np.uint32(y), np.uint32(x)]
                    if place < 0:
                        break
                    if not np.isnan(levels[np.uint32(place), 0]):
                        ends[m, line, side], lengths[m, line, side] = place, length
                        break
    return ends, lengths


@kernel
def _unlikeness(ends: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """(M, lines) mean square difference of each line's ends; NaN where it lacks one."""
    unlike = np.full(ends.shape[:2], np.nan, np.float32)
    for m in range(len(ends)):
        for line in range(_LINES):
            one, other = ends[m, line, 0], ends[m, line, 1]
            if one >= 0 and other >= 0:
                total = np.float32(0)
                for c in range(smooth.shape[1]):
                    total += (smooth[one, c] - smooth[other, c]) ** 2
                unlike[m, line] = total / np.float32(smooth.shape[1])
    return unlike


@kernel
def _mixed(
    ends: np.ndarray, lengths: np.ndarray, unlike: np.ndarray, edges: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    values = np.zeros((len(ends), levels.shape[1]), np.float32)
    for m in range(len(ends)):
        total = np.float32(0)
        for line in range(_LINES):
            x, y, whole, crossing = (
                _WAYS[line, 0],
                _WAYS[line, 1],
                lengths[m, line, 0] + lengths[m, line, 1],
                np.float32(0.05),
            )
            for side in range(2):
                end = ends[m, line, side]
                if end >= 0:
                    along = x * x * edges[end, 0] + 2 * x * y * edges[end, 1] + y * y * edges[end, 2] + _FAINT
                    crossing += (
                        lengths[m, line, 1 - side] / whole * along / (edges[end, 0] + edges[end, 2] + 2 * _FAINT)
                    )
            nearness = whole / (lengths[m, line, 0] * lengths[m, line, 1])
            weight = nearness * nearness / np.sqrt(whole * crossing**3)
            weight /= np.float32(1) if np.isnan(unlike[m, line]) else unlike[m, line] + _ALIKE
            for side in range(2):
                end = ends[m, line, side]
                if end >= 0:
                    share = weight * lengths[m, line, 1 - side] / whole
                    total += share
                    for c in range(levels.shape[1]):
                        values[m, c] += share * levels[end, c]
        for c in range(levels.shape[1]):
            values[m, c] = values[m, c] / total if total > 0 else np.nan
    return values
