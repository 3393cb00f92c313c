"""Depth behind the matte as a PMBP problem. Distances are in proxy pixels.

A cell's label is a slanted plane of nearness: its slopes along x and y, and its value at the frame's origin. It is
right where the frames that see that plane agree on its picture, and no nearer surface is known to be in the way.
"""

from typing import Any, NamedTuple

import numpy as np

from cleanplate.engine.core.grid import CELL
from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.core.sampling import value_at
from cleanplate.engine.geometry.cameras import landing
from cleanplate.engine.geometry.lens import bent
from cleanplate.engine.geometry.planes import SAME, centre, on_plane
from cleanplate.engine.pmbp.kernels import uniform
from cleanplate.engine.pmbp.sweep import sweeper

_MOST = 6  # views of a cell that are compared
_FEATURES = 12  # of a view: nine greys, and a colour
_OF_A_CELL, _OF_A_PIXEL = (1.4, 1.0), (0.4, 0.5)  # the spacing of the greys, and the colour's weight
# Views count as half a mismatch when they differ by this on the working curve, and by this share of their variance.
_ALIKE, _ALIASING = np.float32(0.035) ** 2, np.float32(0.3)
_UNSURE, _PRIOR = np.float32(0.3), np.float32(3)  # the mismatch where no two frames see a plane, and its say in frames
_BEHIND = np.float32(0.25)  # the cost of lying behind a surface that may be there; twice that if it surely is
_ASTRAY, _EXACT = np.float32(0.3), np.float32(0.15)  # that of missing the depth which the frames show; half, by this
_BENT = np.float32(0.2)  # the gap between two cells' planes that costs half of a break
_STEEPEST = np.float32(0.3)
SCRATCH = _MOST * (_FEATURES + 1)


class Views(NamedTuple):
    """V frames as seen from one, the likeliest first. All are float32."""

    poses: np.ndarray  # (V, 4, 4)
    hops: np.ndarray  # (V,) frames away
    greys: np.ndarray  # (V, H, W, 1) proxies
    cells: np.ndarray  # (V, H / 2, W / 2, colours + 1)
    offsets: np.ndarray  # (V, 4) to add to the grey and the colours, for this frame's exposure
    nearness: np.ndarray  # (V, H / 2, W / 2, 2) as `Rig.nearness`
    to_ideal: np.ndarray  # as in `Lens`
    to_filmed: np.ndarray
    front: np.ndarray  # (H / 2, W / 2, 2): the least and the greatest nearness of the front surface round each cell


@inlined
def _cell(coordinate: Any) -> np.uint32:
    return np.uint32((coordinate + np.float32(0.5)) / CELL)


@inlined
def _sightings(views: Views, x: Any, y: Any, nearness: Any) -> tuple[Any, Any, Any]:
    """How many frames see a surface at a point of the ideal picture, how many see through it, and how much nearer."""
    seen, through, total = np.float32(0), np.float32(0), np.float32(0)
    for view in range(len(views.hops)):
        u, v, theirs = landing(views.poses[view], x, y, nearness)
        u, v = bent(views.to_filmed, u, v)
        if 0 <= u < views.greys.shape[2] - 1 and 0 <= v < views.greys.shape[1] - 1:
            gap = views.nearness[view, _cell(v), _cell(u), 0] - theirs
            if abs(gap) < SAME:
                seen, total = seen + 1, total + gap
            through += gap < -SAME
    return seen, through, total / max(seen, np.float32(1))


@kernel
def front_surface(views: Views, rows: np.ndarray, columns: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(M,) for these cells: the nearest of the descending `levels` that frames see more often than they see through."""
    found = np.full(len(rows), np.nan, np.float32)
    for m in range(len(rows)):
        x, y = bent(views.to_ideal, centre(columns[m], CELL), centre(rows[m], CELL))
        best = np.float32(0)
        for level in levels:
            seen, through, nearer = _sightings(views, x, y, level)
            if seen == 0:
                continue
            # A level is a little off, and far frames may see a surface there that ends short of this cell.
            seen, through, nearer_still = _sightings(views, x, y, level + nearer)
            score = min(seen - through, np.float32(2))  # one sighting is enough only if no more lie further back
            if score > best:
                best, found[m] = score, level + nearer + nearer_still
            if best == 2:
                break
    return found


@inlined
def _cost(views: Views, column: int, row: int, label: np.ndarray, scratch: np.ndarray, bound: Any) -> Any:
    return _cost_at(views, centre(column, CELL), centre(row, CELL), label, _OF_A_CELL, scratch, bound)


@inlined
def _cost_at(
    views: Views, x: Any, y: Any, label: np.ndarray, footprint: tuple[float, float], scratch: np.ndarray, bound: Any
) -> Any:
    nearness, cell = on_plane(label, x, y), (np.uint32(y / CELL), np.uint32(x / CELL))
    cost = _BEHIND * (
        np.float32(nearness < views.front[cell[0], cell[1], 0] - SAME)
        + np.float32(nearness < views.front[cell[0], cell[1], 1] - 2 * SAME)
    )
    if cost > bound:
        return cost
    (x, y), spacing, colour = bent(views.to_ideal, x, y), np.float32(footprint[0]), np.float32(footprint[1])
    count, astray, contrast, last = 0, np.float32(0), np.float32(0), views.cells.shape[3] - 2
    for view in range(len(views.hops)):
        ideal_u, ideal_v, theirs = landing(views.poses[view], x, y, nearness)
        u, v = bent(views.to_filmed, ideal_u, ideal_v)
        if not (0 <= u < views.greys.shape[2] - 1 and 0 <= v < views.greys.shape[1] - 1):
            continue
        if not views.cells[view, _cell(v), _cell(u), last + 1] > 0:
            continue
        if views.hops[view] and views.nearness[view, _cell(v), _cell(u), 0] > theirs + 2 * SAME:
            continue
        right_u, right_v, _ = landing(views.poses[view], x + spacing, y, nearness + label[0] * spacing)
        down_u, down_v, _ = landing(views.poses[view], x, y + spacing, nearness + label[1] * spacing)
        at, grey, cells, total = count * (_FEATURES + 1), views.greys[view], views.cells[view], np.float32(0)
        for k in range(9):
            across, down = np.float32(k % 3 - 1), np.float32(k // 3 - 1)
            there_u = u + across * (right_u - ideal_u) + down * (down_u - ideal_u)
            there_v = v + across * (right_v - ideal_v) + down * (down_v - ideal_v)
            scratch[at + k] = value_at(grey, 1, there_u, there_v, 0) + views.offsets[view, 0]
            total += scratch[at + k]
        for c in range(3):
            scratch[at + 9 + c] = colour * (value_at(cells, CELL, u, v, min(c, last)) + views.offsets[view, 1 + c])
        if np.isnan(total + scratch[at + 9]):
            continue
        gap = abs(views.nearness[view, _cell(v), _cell(u), 0] - theirs) / _EXACT
        astray += gap * gap / (1 + gap * gap) if gap >= 0 else 0.5
        scratch[at + _FEATURES] = views.hops[view]
        for k in range(9):
            contrast += (scratch[at + k] - total / np.float32(9)) ** 2
        count += 1
        if count == _MOST:
            break

    if count == 0 and nearness > views.front[cell[0], cell[1], 0] + SAME:  # a near surface must be seen to be believed
        cost += _BEHIND
    # Frames that are close together agree at any depth, so their word counts for little.
    mismatch, weight = _UNSURE * _PRIOR, _PRIOR
    alike = _FEATURES * (_ALIKE + _ALIASING * contrast / np.float32(9 * max(count, 1)))
    for one in range(0, count * (_FEATURES + 1), _FEATURES + 1):
        for other in range(0, one, _FEATURES + 1):
            squares = np.float32(0)
            for k in range(_FEATURES):
                squares += (scratch[np.uint32(one + k)] - scratch[np.uint32(other + k)]) ** 2
            say = min(abs(scratch[one + _FEATURES] - scratch[other + _FEATURES]), np.float32(8))
            mismatch, weight = mismatch + say * squares / (squares + alike), weight + say
    return cost + mismatch / weight + _ASTRAY * (astray + np.float32(0.25)) / (np.float32(count) + np.float32(0.5))


@kernel
def costs_of(views: Views, points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """(M,) of (M, 3) planes at (M, 2) x, y, from hardly more than one pixel each."""
    costs, scratch = np.empty(len(points), np.float32), np.empty(SCRATCH, np.float32)
    for m in range(len(points)):
        costs[m] = _cost_at(views, points[m, 0], points[m, 1], planes[m], _OF_A_PIXEL, scratch, np.float32(9))
    return costs


@inlined
def _break(views: Views, column: int, row: int, label: np.ndarray, column2: int, row2: int, other: np.ndarray) -> Any:
    """How far each cell's point lies from the other's plane, from 0 to 1."""
    a, b, c = label[0] - other[0], label[1] - other[1], label[2] - other[2]
    here = a * centre(column, CELL) + b * centre(row, CELL) + c
    there = a * centre(column2, CELL) + b * centre(row2, CELL) + c
    gap = abs(here) + abs(there)
    return gap / (gap + _BENT)


@inlined
def _draw(views: Views, column: int, row: int, label: np.ndarray, radius: Any, key: int, proposal: np.ndarray) -> None:
    x, y, tilt = centre(column, CELL), centre(row, CELL), radius * np.float32(0.15)
    for axis in range(2):
        proposal[axis] = min(max(label[axis] + tilt * uniform(key, axis), -_STEEPEST), _STEEPEST)
    proposal[2] = label[2] + radius * uniform(key, 2) + (label[0] - proposal[0]) * x + (label[1] - proposal[1]) * y


sweep_surfaces = sweeper(_cost, _break, _draw)
