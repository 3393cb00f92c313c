"""Pull pixels from the chosen sources at full size, resampling once, and fuse their gradients."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.colour import ColourSpace, encode
from cleanplate.engine.core.grid import CELL
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.fill.look.blur import through_blur
from cleanplate.engine.fill.look.interlace import in_field
from cleanplate.engine.fill.proposal import Proposal
from cleanplate.engine.fill.region import Region

# The sums of weights that are kept for each pixel.
_PIXEL, _RIGHT, _DOWN, _LARGEST, _SQUARES, _INVENTED = range(6)


class Patchwork(NamedTuple):
    """The sources side by side, before blending, for the N pixels of a region."""

    levels: np.ndarray  # (N, C) on the working curve; 0 where nothing was pulled
    pulled: np.ndarray  # (N,) bool
    gradients: np.ndarray  # (N, 2, C) to the right and down; 0 where no source shows both pixels
    origin: np.ndarray  # (N, 4) of the source that gave most; NaN for none
    invented: np.ndarray  # (N,) the share that was synthesised; 1 where nothing was pulled
    grain: np.ndarray  # (N,) the share of one frame's grain variance that is left after averaging


def pull(
    region: Region, sources: list[Proposal], channels: int, space: ColourSpace, by_field: bool = False
) -> Patchwork:
    """Each proposal has its share and its gain. `by_field` is for an interlaced frame."""
    count = len(region.rows)
    levels, gradients = np.zeros((count, channels), np.float32), np.zeros((count, 2, channels), np.float32)
    totals = np.zeros((count, 6), np.float32)
    origin, places = np.full((count, 4), np.nan, np.float32), np.full(count, -1, np.int32)
    points, pasted = region.points, np.zeros(count, bool)
    for source in sources:
        fields, indices = region.reached(source.points, source.share)
        there = points.take(indices, 0)
        if source.warp:
            there = source.warp(there)
        else:
            there[:, 0] += fields[:, 0]
            there[:, 1] += fields[:, 1]
        values, came_from = source.sample(there)
        if by_field:
            by_rows = in_field(lambda at, sample=source.sample: sample(at)[0], there, region.rows[indices])  # type: ignore[misc]
            values = np.where(np.isfinite(by_rows), by_rows, values)
        grain = np.full(len(indices), source.grain, np.float32)
        if source.blur and not by_field:
            variances = region.enlarge(source.blur.variances.T, source.share) * (region.cells.step // CELL) ** 2
            grain *= through_blur(source.sample, there, values, source.blur.axes, variances)
        values = encode(values, space, source.gain)
        _add(indices, fields, values, came_from, grain, region.neighbours, places, levels, gradients, totals, origin)
        if source.pasted:
            pasted[indices[np.isfinite(values[:, 0])]] = True
    pulled, invented, grain = _normalise(totals, levels, gradients)
    if pasted.any():
        # A gap beside a pasted edge takes its level from its other side, or it would drain the patch.
        near, known = levels.copy(), pulled.copy()
        for beside in [*region.neighbours.take(unpulled := np.flatnonzero(~pulled), 0).T] * 4:
            open_ = ~known[unpulled] & (beside >= 0) & known[beside] & ~pasted[beside]
            near[unpulled[open_]], known[unpulled[open_]] = near[beside[open_]], True
        for axis, beside in enumerate(region.neighbours[:, 1::2].T):
            edges = np.flatnonzero((beside >= 0) & (pasted | pasted[beside]) & known & known[beside])
            gradients[edges, axis] = near.take(beside[edges], 0) - near.take(edges, 0)
    return Patchwork(levels, pulled, gradients, origin, invented, grain)


@kernel
def _normalise(
    totals: np.ndarray, levels: np.ndarray, gradients: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn the sums into means, in place, and give the `pulled`, `invented` and `grain` of a `Patchwork`."""
    count, one, least = len(totals), np.float32(1), np.float32(1e-12)
    pulled, invented, grain = np.empty(count, np.bool_), np.empty(count, np.float32), np.empty(count, np.float32)
    for n in range(count):
        scale = one / max(totals[n, _PIXEL], least)
        right, down = one / max(totals[n, _RIGHT], least), one / max(totals[n, _DOWN], least)
        for c in range(levels.shape[1]):
            levels[n, c] *= scale
            gradients[n, 0, c] *= right
            gradients[n, 1, c] *= down
        pulled[n], grain[n] = totals[n, _PIXEL] > 0, totals[n, _SQUARES] * scale * scale
        invented[n] = min(max(totals[n, _INVENTED] * scale, 0), one) if pulled[n] else one
    return pulled, invented, grain


@kernel
def _add(
    indices: np.ndarray,
    fields: np.ndarray,
    values: np.ndarray,
    came_from: np.ndarray,
    grain: np.ndarray,
    neighbours: np.ndarray,
    places: np.ndarray,
    levels: np.ndarray,
    gradients: np.ndarray,
    totals: np.ndarray,
    origin: np.ndarray,
) -> None:
    """Add one source's M samples, weighted by fields[:, 2]. `places` is scratch, all -1 before and after."""
    channels = values.shape[1]
    for m in range(len(indices)):
        check = np.float32(0)
        for c in range(channels):
            check += values[m, c]
        places[indices[m]] = m if abs(check) < np.inf else -1  # fast maths folds `isfinite` away
    for m in range(len(indices)):
        n, weight = indices[m], fields[m, 2] + np.float32(1e-6)
        if places[n] < 0:
            continue
        totals[n, _PIXEL] += weight
        totals[n, _SQUARES] += weight * weight * grain[m]
        totals[n, _INVENTED] += weight * came_from[m, 3]
        for c in range(channels):
            levels[n, c] += weight * values[m, c]
        if weight > totals[n, _LARGEST]:
            totals[n, _LARGEST] = weight
            for k in range(4):
                origin[n, k] = came_from[m, k]
        for axis in range(2):
            beside = neighbours[n, 2 * axis + 1]
            if beside >= 0 and places[beside] >= 0:
                totals[n, _RIGHT + axis] += weight
                for c in range(channels):
                    gradients[n, axis, c] += weight * (values[places[beside], c] - values[m, c])
    for n in indices:
        places[n] = -1
