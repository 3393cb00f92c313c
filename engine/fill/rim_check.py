"""A proposal against the rim: does it reproduce what the frame shows round the hole?"""

import numpy as np

from cleanplate.engine.core.colour import channel_mean, relit
from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.look.exposure import fit_gain
from cleanplate.engine.fill.proposal import Proposal

FLOOR = np.float32(0.002) ** 2  # on the working curve: the least mean square that anything is known to
UNSTEADY = 0.18  # the `unrest` from which a motion does not fit the surface
# What is found for each cell: the mean squares of the mismatch at its rim and of its own steps to its neighbours,
# the share of its rim that the proposal shows, its grey, and from there on the mismatch itself, by colour.
MISS, CONTRAST, COVER, GREY, TINT = range(5)


def with_gain(hole: Hole, proposal: Proposal, relight: bool) -> Proposal:
    if not relight:
        return proposal._replace(gain=np.ones(hole.own.shape[1], np.float32))
    if proposal.gain is not None:
        return proposal
    return proposal._replace(gain=fit_gain(*(each.take(hole.cells.probes, 0) for each in (proposal.colours, hole.own))))


def against_rim(hole: Hole, proposal: Proposal, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Its relit (n, colours), and the (m, TINT + colours) findings for the (m,) `chosen` cells, which it shows.

    Then, over all that both pictures show: the square of the mean mismatch, and the mean contrast of each.
    """
    assert proposal.gain is not None
    colours = relit(proposal.colours, proposal.gain)
    misses, overall = _misses(hole.own, colours, hole.beside)
    inside = _carried_in(misses, chosen, hole.beside, hole.rays, hole.ray_weights)
    return colours, _findings(inside, colours, chosen, hole.beside), overall.tolist()


def rim_contrast(hole: Hole) -> np.ndarray:
    """(n,) mean square step between the visible cells round each."""
    steps, everywhere = _own_steps(hole.own, hole.beside), np.arange(len(hole.own))
    return _carried_in(steps, everywhere, hole.beside, hole.rays, hole.ray_weights)[:, 0].copy()


def unrest(hole: Hole, proposals: list[Proposal]) -> np.ndarray:
    """(n,) how much the best of these misses the rim by, against the rim's own contrast; 0 where none shows it.

    Round what may cast a shadow, it does not count that the frame is merely darker.
    """
    least, everywhere = np.full(len(hole.own), np.nan, np.float32), np.arange(len(hole.own))
    for proposal in proposals:
        proposal, own = with_gain(hole, proposal, True), hole.own
        if proposal.gain is not None and hole.casting.any():
            darker = channel_mean(relit(proposal.colours, proposal.gain) - own)
            own = own + np.where(hole.casting, np.maximum(darker, 0), 0)[:, None]
        found = against_rim(hole._replace(own=own), proposal, everywhere)[1]
        least = np.fmin(least, np.where(found[:, COVER] > 0.2, found[:, MISS], np.nan))
    ratio = np.nan_to_num(np.sqrt(least / (rim_contrast(hole) + 4 * FLOOR)))[:, None]
    for wide in (False, True, True):
        ratio = blur_listed(ratio, hole.beside, wide)
    return ratio[:, 0]


@inlined
def _contrast(colours: np.ndarray, beside: np.ndarray, n: int) -> np.float32:
    total, count = np.float32(0), np.float32(1e-6)
    for way in range(4):
        other = np.uint32(beside[n, way])
        if other != n and not np.isnan(colours[other, 0]):
            for c in range(colours.shape[1]):
                total, count = total + (colours[other, c] - colours[n, c]) ** 2, count + np.float32(1)
    return total / count


@kernel
def _carried_in(
    values: np.ndarray, chosen: np.ndarray, beside: np.ndarray, rays: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(n, 4) values that are NaN but on visible cells, interpolated to the (m,) chosen ones: (m, 5), with the share of
    the rim that each rests on. The first value is averaged over a cell's neighbours too.
    """
    pooled, inside = np.full(len(values), -1, np.float32), np.empty((len(chosen), 5), np.float32)
    for m in range(len(chosen)):
        n, known, whole = np.uint32(chosen[m]), np.float32(1e-12), np.float32(1e-12)
        first, second, third, fourth = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
        for way in range(8):
            end, weight = np.uint32(rays[n, way]), weights[n, way]
            whole += weight
            if np.isnan(values[end, 0]):
                continue
            if pooled[end] < 0:
                total, count = values[end, 0], np.float32(1)
                for side in range(8):
                    value = values[np.uint32(beside[end, side]), 0]
                    if not np.isnan(value):
                        total, count = total + value, count + np.float32(1)
                pooled[end] = total / count
            known, first, second = known + weight, first + weight * pooled[end], second + weight * values[end, 1]
            third, fourth = third + weight * values[end, 2], fourth + weight * values[end, 3]
        inside[m, 0], inside[m, 1], inside[m, 2], inside[m, 3] = (
            first / known,
            second / known,
            third / known,
            fourth / known,
        )
        inside[m, 4] = known / whole if known > 2e-12 else 0
    return inside


@kernel
def _own_steps(own: np.ndarray, beside: np.ndarray) -> np.ndarray:
    values = np.zeros((len(own), 4), np.float32)
    for n in range(len(own)):
        values[n, 0] = np.nan if np.isnan(own[n, 0]) else _contrast(own, beside, n)
    return values


@kernel
def _misses(own: np.ndarray, colours: np.ndarray, beside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 4): the mean square mismatch, and the mismatch by colour. Then the overall figures of `against_rim`."""
    channels = own.shape[1]
    misses, overall, shared = np.zeros((len(own), 4), np.float32), np.zeros(3), 0
    for n in range(len(own)):
        if np.isnan(own[n, 0] + colours[n, 0]):
            misses[n, 0] = np.nan
            continue
        for c in range(channels):
            misses[n, 1 + c] = own[n, c] - colours[n, c]
            misses[n, 0] += misses[n, 1 + c] ** 2 / np.float32(channels)
        if n % 3 == 0 and not np.isnan(misses[n, 0]):
            overall[0] += np.sqrt(misses[n, 0])
            overall[1] += np.sqrt(_contrast(own, beside, n))
            overall[2] += np.sqrt(_contrast(colours, beside, n))
            shared += 1
    return misses, np.square((overall + 0.03) / (shared + 1))


@kernel
def _findings(inside: np.ndarray, colours: np.ndarray, chosen: np.ndarray, beside: np.ndarray) -> np.ndarray:
    channels = colours.shape[1]
    found = np.zeros((len(chosen), TINT + channels), np.float32)
    for m in range(len(chosen)):
        found[m, MISS], found[m, CONTRAST], found[m, COVER] = (
            inside[m, 0],
            _contrast(colours, beside, chosen[m]),
            inside[m, 4],
        )
        for c in range(channels):
            found[m, GREY] += colours[chosen[m], c] / np.float32(channels)
            found[m, TINT + c] = inside[m, 1 + c]
    return found
