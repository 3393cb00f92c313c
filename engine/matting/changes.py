"""Where a frame differs from the empty set, as other frames show it. It works on cells."""

from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.colour import relit
from cleanplate.engine.core.exponentials import exp
from cleanplate.engine.core.grid import all_centres
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.spans import EFFECTS_SPAN
from cleanplate.engine.fill.look.exposure import fit_gain
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.matting.views import views
from cleanplate.engine.runtime.frames import Frames

_DISTANCES = (3, 6, 9, 12, 15, 18, 21, 24, EFFECTS_SPAN)  # frames away, at which the set is looked at
_CLEARANCE = 2  # cells round a matte that may hold the object's fringe
_ALIKE = np.float32(0.035)  # on the working curve, where a stop is 0.19: views this far apart agree
_BRIGHTER = np.float32(5)  # a view's vote grows by e for each 1/this of its level: a shadow may outlast the light
_FAINTEST = np.float32(0.012)  # on the working curve: 4% of the light
_VIGNETTE = np.float32(0.08)  # the most that is put down to the lens


class Changes(NamedTuple):
    """Each is (h, w) float16, in units of what could pass for misalignment or noise; NaN where nothing is known."""

    darkening: np.ndarray  # how much light is missing, from all colours alike
    difference: np.ndarray  # of any kind


def find_changes(frames: Frames, motion: Motion, frame: int) -> Changes:
    grid, cells = frames.grid, frames.proxy(frame).cells
    own = np.where(cells[..., -1:] > 1, cells[..., :-1], np.float32(np.nan))
    nodes, centres = all_centres(grid.blocks(grid.node), grid.node), all_centres(cells.shape, 1)
    seen, votes = [np.full_like(own, np.nan)], [0.0]
    for other, track in views(frames, motion, frame, nodes.reshape(-1, 2), _DISTANCES):
        shifts = cv2.resize((track[:, :2].reshape(nodes.shape) - nodes) / grid.cell, None, fx=2, fy=2)
        landed = centres + shifts[: own.shape[0], : own.shape[1]]
        view = cv2.remap(frames.proxy(other).cells, landed, None, cv2.INTER_LINEAR, borderValue=(np.nan,) * 4)  # type: ignore[call-overload]
        theirs = np.where(view[..., -1:] > _CLEARANCE, view[..., :-1], np.float32(np.nan)).reshape(-1, own.shape[2])
        seen.append(relit(theirs, fit_gain(theirs, own.reshape(theirs.shape))).reshape(own.shape))
        votes.append(np.sqrt(abs(other - frame)))  # the object has had longer to move on
    empty, unrest = _consensus(np.stack(seen, 2), np.array(votes, np.float32))

    change = _smooth(empty - own, 0.8)
    change -= _vignette(change)
    texture = np.abs(empty - _smooth(empty, 1)).mean(2, keepdims=True)
    noise = _FAINTEST + _smooth(0.35 * texture + unrest[..., None], 1.5)[..., 0]
    dimmed = change.mean(2)
    darkening = np.minimum(dimmed, 2.5 * change.min(2))
    with np.errstate(over="ignore"):
        return Changes(*((each / noise).astype(np.float16) for each in (darkening, np.sqrt(np.square(change).mean(2)))))


def _vignette(change: np.ndarray) -> np.ndarray:
    """The slight, broad part of an (h, w, C) change: the lens darkens the set as it moves into a corner."""
    sparse = change[::4, ::4]
    slight = np.abs(sparse).max(2, keepdims=True) < _VIGNETTE
    sums = cv2.GaussianBlur(np.dstack([np.where(slight, sparse, np.float32(0)), slight]), (0, 0), len(sparse) / 8)
    sums = cv2.resize(sums, change.shape[1::-1])
    return sums[..., :-1] / (sums[..., -1:] + np.float32(0.01))


def _smooth(image: np.ndarray, sigma: float) -> np.ndarray:
    """An (h, w, C) image blurred, with NaN neither spread nor filled."""
    known = np.isfinite(image).all(2, keepdims=True)
    sums = cv2.GaussianBlur(np.dstack([np.where(known, image, np.float32(0)), known]), (0, 0), sigma)
    return np.where(known, sums[..., :-1] / np.maximum(sums[..., -1:], np.float32(1e-6)), np.float32(np.nan))


@kernel
def _consensus(seen: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (h, w, K, C) views with (K,) votes: the (h, w, C) mode, and the (h, w) spread of the views round it."""
    height, width, count, colours = seen.shape
    mode = np.full((height, width, colours), np.nan, np.float32)
    unrest = np.full((height, width), np.nan, np.float32)
    shown, weights = np.empty((count, colours), np.float32), np.empty(count, np.float32)
    gaps, supports = np.empty((count, count), np.float32), np.empty(count, np.float32)
    for y in range(height):
        for x in range(width):
            n = 0
            for k in range(count):
                if not np.isnan(seen[y, x, k, 0]):
                    level = np.float32(0)
                    for c in range(colours):
                        shown[n, c] = seen[y, x, k, c]
                        level += shown[n, c] / np.float32(colours)
                    weights[n] = votes[k] * exp(_BRIGHTER * min(level, np.float32(2)))
                    n += 1
            if n < 2:
                continue
            for k in range(n):
                gaps[k, k] = supports[k] = 0
                # A view has no vote for itself, so that something bright which passes once is not the set.
                for j in range(k):
                    gap = np.float32(0)
                    for c in range(colours):
                        gap += (shown[k, c] - shown[j, c]) * (shown[k, c] - shown[j, c])
                    gaps[k, j] = gaps[j, k] = gap = gap / (np.float32(colours) * _ALIKE * _ALIKE)
                    support = min(weights[j], weights[k]) / ((np.float32(1) + gap) * (np.float32(1) + gap))
                    supports[k] += support
                    supports[j] += support
            best = 0
            for k in range(n):
                best = k if supports[k] > supports[best] else best
            total, others, spread = np.float32(0), np.float32(1e-30), np.float32(0)
            for c in range(colours):
                mode[y, x, c] = 0
            for j in range(n):
                say = weights[j] / (np.float32(1) + gaps[best, j]) ** 2
                total += say
                for c in range(colours):
                    mode[y, x, c] += say * shown[j, c]
                if j != best:
                    others, spread = others + say, spread + say * np.sqrt(gaps[best, j])
            for c in range(colours):
                mode[y, x, c] /= total
            unrest[y, x] = _ALIKE * spread / others
    return mode, unrest
