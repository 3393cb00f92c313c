"""Give a proposal the frame's motion blur and defocus.

The difference is taken as a Gaussian. Its shape is fitted round the whole hole, and its size then varies from place to
place, as focus does with depth. A source that has too much already is sharpened a little, and counts for less.
"""

from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from cleanplate.engine.core.grid import CELL
from cleanplate.engine.core.sampling import blur_listed, look_up
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.look.sharpness import BLOCK, measure_sharpness, normal_equations
from cleanplate.engine.fill.proposal import Blur, Proposal, Sampler
from cleanplate.engine.runtime.frames import Frames

_PLACES, _ROUNDS = 800, 4
_SLIGHT = np.float32(0.25)  # proxy pixels squared: a variance that resampling alone may give
_NO_SHAPE, _NO_CHANGE = np.diag([0.3, 0.6, 0.3]), 0.003  # priors: that it is round, and the same all over
_REACH = 5, 1.7  # blocks across and down that its size is pooled over. On level ground, depth changes down the picture
_UNDERSTATED = 8  # proxy pixels squared: a fit of this much is half the truth, since blur leaves the grain as it was
_MOST_TAPS = 16
_SHARPENING = 0.22  # of the second difference, at 1.5 standard deviations


class BlurMatcher:
    """For one hole."""

    def __init__(self, frames: Frames, hole: Hole) -> None:
        self._frames, self._hole, self._step = frames, hole, BLOCK * frames.grid.scale
        self._fitted = WeakKeyDictionary[Sampler, Blur | None]()  # a sampler may hold this matcher

    def lacking(self, proposal: Proposal) -> Blur | None:
        """None where the two are alike."""
        if proposal.sample not in self._fitted:
            self._fitted[proposal.sample] = None if proposal.frame == self._hole.frame else self._fit(proposal)
        return self._fitted[proposal.sample]

    @cached_property
    def _own(self) -> tuple[np.ndarray, np.ndarray]:
        """The (P,) cells round the hole that it is measured at, and the frame's measures there."""
        cells = self._hole.cells
        found = self._measures(self._hole.frame, cells.centres.take(cells.probes, 0))
        clear = np.flatnonzero(np.isfinite(found[:, 0]))
        clear = clear[:: len(clear) // _PLACES + 1]
        return cells.probes[clear], found.take(clear, 0)

    def _measures(self, frame: int, points: np.ndarray) -> np.ndarray:
        frames = self._frames
        kept = frames.cache.get(
            ("sharpness", frame), lambda: {"blocks": measure_sharpness(frames.proxy(frame).float_grey)}
        )
        return look_up(kept["blocks"], self._step, points, on_screen=True)

    def _fit(self, proposal: Proposal) -> Blur | None:
        (places, ours), cells, shape = self._own, self._hole.cells, np.zeros(3, np.float32)
        theirs = self._measures(proposal.frame, proposal.points.take(places, 0))
        blocks = tuple(axis // (BLOCK // CELL) for axis in np.divmod(cells.places[places], cells.box.shape[1]))
        sizes = np.zeros([-(-side * CELL // BLOCK) for side in cells.box.shape], np.float32)
        prior = np.float32(_NO_CHANGE * (len(places) + 1) / (len(cells.probes) + 1))
        # The sizes go first, or detail that runs one way at one depth would pass for blur that runs one way.
        for _ in range(_ROUNDS):
            local = normal_equations(ours, theirs, shape, sizes[blocks])[1]
            sums, (weight, total) = np.zeros((*sizes.shape, 2), np.float32), local.sum(0)
            sums[blocks] = local
            pooled = cv2.GaussianBlur(sums, (0, 0), _REACH[0], sigmaY=_REACH[1], borderType=cv2.BORDER_CONSTANT)
            sizes = (pooled[..., 1] + prior * total / (weight + np.float32(0.3))) / (pooled[..., 0] + prior)
            system = normal_equations(ours, theirs, shape, sizes[blocks])[0]
            shape += np.linalg.solve(system[:, :3] + _NO_SHAPE, system[:, 3] - _NO_SHAPE @ shape)
            variances, axes = np.linalg.eigh(shape[[[0, 1], [1, 2]]])
            if max(variances[1] + sizes.max(), -variances[0] - sizes.min()) < 1.2 * _SLIGHT:
                return None
        at = cells.centres - np.array([cells.columns.min(), cells.rows[0]], np.float32) * cells.step
        variances = variances[:, None] + look_up(sizes[..., None], self._step, at).T
        variances -= _SLIGHT**2 * variances / np.maximum(np.square(variances), _SLIGHT**2)
        return Blur(axes.T, variances * (1 + np.maximum(variances, 0) / _UNDERSTATED))


def with_blur(hole: Hole, proposal: Proposal, blur: Blur) -> Proposal:
    """Its cells are blurred at once, so that the check sees it as it will be."""
    colours, wanted = proposal.colours, np.maximum(blur.variances, 0).mean(0) / (CELL * CELL)
    for wide, added in (False, 0.5), (True, 2):  # cells squared
        if wanted.max() > 0.1:
            change = blur_listed(colours, hole.beside, wide) - colours
            colours = colours + np.clip(wanted / added, 0, 1)[:, None] * change
        wanted = wanted - added
    return proposal._replace(blur=blur, colours=colours)


def through_blur(
    sampler: Sampler, points: np.ndarray, values: np.ndarray, axes: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Change the (M, C) values that were sampled at (M, 2) x, y by (M, 2) variances along the axes, in place.

    Gives the (M,) share of their grain's variance that is left.
    """
    grain, spreads = np.ones(len(points), np.float32), np.sqrt(np.maximum(variances, 0))
    if len(chosen := np.flatnonzero(spreads[:, 1] > 0.35)):
        sizes = spreads.take(chosen, 0)
        taps = _taps(*sizes.max(0))
        values[chosen] = _mean(sampler, points.take(chosen, 0), values.take(chosen, 0), (taps[:, None] * sizes) @ axes)
        area = np.sqrt((1 + 12 * sizes[:, 0] ** 2) * (1 + 12 * sizes[:, 1] ** 2))
        grain[chosen] = 1 / np.minimum(area, len(taps))
    for axis, variance in zip(axes, variances.T, strict=True):
        if len(chosen := np.flatnonzero(variance < -0.5)):
            own, offsets = values.take(chosen, 0), 1.5 * np.sqrt(-variance[chosen, None]) * axis
            around = _mean(sampler, points.take(chosen, 0), own, np.stack([offsets, -offsets]))
            change = 2 * _SHARPENING * (own - around)
            values[chosen] = own + change.clip(-0.3 * np.abs(own), 0.3 * np.abs(own))  # or a highlight would ring black
            grain[chosen] *= (1 + 2 * _SHARPENING) ** 2 + 2 * _SHARPENING**2
    return grain


def _taps(narrow: float, wide: float) -> np.ndarray:
    """(K, 2) offsets of unit variance, spread evenly over a disc: enough for those standard deviations in pixels."""
    count = min(int(3 + 1.5 * wide * (1 + 1.5 * narrow)), _MOST_TAPS)
    along = np.linspace(-1, 1, count)
    across = (np.arange(count) * 0.618 % 1 - 0.5) * np.sqrt(1.2 - along**2)
    across -= across.mean() + along * (along @ across) / (along @ along)
    return np.stack([across / across.std(), along / along.std()], 1, dtype=np.float32)


def _mean(sampler: Sampler, points: np.ndarray, own: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(M, C) over (K, M, 2) offsets from the points. Where one is hidden, the point's `own` value stands in."""
    values = sampler((points + offsets).reshape(-1, 2))[0].reshape(len(offsets), *own.shape)
    return np.where(np.isnan(values), own, values).mean(0) + 0 * own  # NaN stays NaN
