"""Bring another frame to the exposure of the one being filled."""

import numpy as np

from cleanplate.engine.core.colour import KNEE, WHITE, level_of, linear_of
from cleanplate.engine.core.exponentials import exp, log
from cleanplate.engine.core.kernel import kernel

_SAMPLES = 400
_BLACK = np.float32(1e-4) * KNEE  # scene-linear


def fit_gain(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """(colours,) factor in linear light between two (n, colours) sets of levels, where neither is NaN."""
    both = np.flatnonzero(np.isfinite(theirs[:, 0] + ours[:, 0]))
    both = both[:: len(both) // _SAMPLES + 1]
    theirs, ours = (np.ascontiguousarray(each.take(both, 0).T, np.float32) for each in (theirs, ours))
    # The start is the change of the typical level, so that a flash or a fade to black is in reach.
    return _gain(theirs, ours, *(np.abs(each).sum() / max(each.size, 1) for each in (theirs, ours)))


@kernel
def _gain(theirs: np.ndarray, ours: np.ndarray, start: np.float32, end: np.float32) -> np.ndarray:
    """By robust Gauss-Newton on the log of the gain, from (colours, n) levels."""
    colours, count = ours.shape
    gain, trust = np.empty(colours, np.float32), np.empty(count, np.float32)
    miss, slope = np.empty_like(ours), np.empty_like(ours)
    for c in range(colours):
        gain[c] = (linear_of(end) + _BLACK) / (linear_of(start) + _BLACK)
    for tolerance in (0.2, 0.05, 0.02):
        for n in range(count):
            trust[n] = 1
        for c in range(colours):
            factor, scale = gain[c], np.float32(1 / (colours * tolerance**2))
            for n in range(count):
                light = linear_of(theirs[c, n]) * factor
                miss[c, n], slope[c, n] = ours[c, n] - level_of(light), light / np.sqrt(KNEE * KNEE + light * light)
                trust[n] += miss[c, n] * miss[c, n] * scale
        for c in range(colours):
            pull, weight = np.float32(0), np.float32(0.1)
            for n in range(count):
                pull += slope[c, n] * miss[c, n] / trust[n]
                weight += slope[c, n] * slope[c, n] / trust[n]
            gain[c] = exp(min(max(log(gain[c]) + WHITE * pull / weight, np.float32(-12)), np.float32(4)))
    return gain
