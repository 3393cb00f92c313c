"""Coarse-to-fine patch matching that counts visible pixels only.

It follows Dense Inverse Search (Kroeger et al., 2016), but each patch is masked, so that a hole neither
shows its object nor drags its neighbours. Distances are in pixels of the images given.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import NODE, block_any, block_mean, spread, widen
from cleanplate.engine.core.kernel import Real, inlined, kernel
from cleanplate.engine.core.lanes import WIDTH, filled, load, total
from cleanplate.engine.core.sampling import bilinear

_PATCH = WIDTH
_AREA = _PATCH * _PATCH
_PAD = 12  # hidden border round each level, so that the kernels need no bounds checks
_FEWEST = 24  # visible pixels that a patch needs
_SMALLEST = 20  # pixels on the short side of the coarsest level
_NO_MATCH = np.float32(1e9)
_HALF_WEIGHT = 0.3  # a match whose error is worth a shift of this many pixels counts half
_NOISE = np.float32(2e-5)  # variance that no picture is taken to be cleaner than, at unit contrast

Pyramid = list[np.ndarray]  # fine to coarse, each (4, h, w) padded: grey, x gradient, y gradient, visibility


class Matches(NamedTuple):
    """One match for each node."""

    flow: np.ndarray  # (h, w, 2)
    weight: np.ndarray  # (h, w, 3): xx, xy, yy of how well it is pinned down; eigenvalues in 0..1, 0 for no match


def pyramid(grey: np.ndarray, most: int = 99) -> Pyramid:
    """The levels of an (H, W) float32 image with NaN where it is hidden."""
    visible = np.isfinite(grey)
    images = cv2.copyTo(grey, visible.view(np.uint8)), visible.astype(np.float32)
    weighted, share = (cv2.GaussianBlur(image, (3, 3), 0.7).reshape(grey.shape) for image in images)
    levels = [_level(weighted, share, 0.99)]
    while len(levels) < most and min(share.shape) >= 2 * _SMALLEST - 1:
        weighted, share = cv2.pyrDown(weighted), cv2.pyrDown(share)
        levels.append(_level(weighted, share, 0.7))
    return levels


@kernel
def _level(weighted: np.ndarray, share: np.ndarray, enough: float) -> np.ndarray:
    height, width = share.shape
    level, pad, one = np.zeros((4, height + 2 * _PAD, width + 2 * _PAD), np.float32), np.uint64(_PAD), np.uint64(1)
    for y in range(np.uint64(height)):
        for x in range(np.uint64(width)):
            level[0, y + pad, x + pad] = weighted[y, x] / max(share[y, x], np.float32(1e-6))
            level[3, y + pad, x + pad] = share[y, x] > np.float32(enough)
    for y in range(pad, pad + np.uint64(height)):
        for x in range(pad + one, pad + np.uint64(width - 1)):
            level[1, y, x] = np.float32(0.5) * (level[0, y, x + one] - level[0, y, x - one])
        for x in range(pad, pad + np.uint64(width if _PAD < y < _PAD + height - 1 else 0)):
            level[2, y, x] = np.float32(0.5) * (level[0, y + one, x] - level[0, y - one, x])
    return level


def match(first: Pyramid, second: Pyramid, guess: np.ndarray | None = None, reach: int = 4) -> Matches:
    """Where each node of `first` lies in `second`. A `guess` at the nodes is polished instead of searching.

    The coarsest level is searched in full as far as `reach`.
    """
    found, noise = None, _noise(first)
    for level in reversed(range(len(first) if guess is None else 1)):
        shape = _nodes(first[level])
        if found is not None:
            flow = _finer(found, shape)
        else:
            flow = np.zeros((*shape, 2), np.float32) if guess is None else guess.copy()
        reach = reach if found is None and guess is None else 0
        found = Matches(flow, _search(first[level], second[level], flow, flow, np.ones(shape, bool), reach, noise))
    assert found is not None
    return found


def match_near(first: Pyramid, second: Pyramid, guess: np.ndarray, active: np.ndarray) -> Matches:
    """Match the (h, w) `active` nodes only, coarse to fine from a `guess` that is tried again at every level."""
    found, noise = None, _noise(first)
    for level in reversed(range(len(first))):
        rival = block_mean(guess, 2**level) / np.float32(2**level)
        flow = rival.copy() if found is None else _finer(found, rival.shape)
        chosen = widen(block_any(active, 2**level), min(level, 1))
        found = Matches(flow, _search(first[level], second[level], flow, rival, chosen, 2 * (found is None), noise))
    assert found is not None
    return found


def _nodes(level: np.ndarray) -> tuple[int, ...]:
    return tuple(-(-(side - 2 * _PAD) // NODE) for side in level.shape[1:])


def _noise(levels: Pyramid) -> np.floating:
    visible = levels[-1][0][levels[-1][3] > 0]
    return _NOISE * max(np.float32(visible.var() if visible.size else 0), np.float32(1e-6))


def _finer(coarse: Matches, shape: tuple[int, ...]) -> np.ndarray:
    """Starting points for the next level: weak and missing matches take their neighbours' motion."""
    flow = spread(coarse.flow, np.minimum(3 * (coarse.weight[..., 0] + coarse.weight[..., 2]), 1) ** 2)
    doubled = cv2.resize(cv2.medianBlur(flow[..., [0, 1, 1]], 3)[..., :2], None, fx=2, fy=2)
    return np.ascontiguousarray(2 * doubled[: shape[0], : shape[1]])


@inlined
def _compare(first: np.ndarray, corner: int, second: np.ndarray, x: float, y: float, sums: np.ndarray) -> Real:
    """Variance of the difference between the patch at a flat index of `first`, and `second` at x, y.

    Leaves in `sums` the normal equations for a better position: xx, xy, yy, x·error, y·error, and the pixel count.
    """
    if not (0 <= x < second.shape[2] - _PATCH - 1 and 0 <= y < second.shape[1] - _PATCH - 1):
        return _NO_MATCH
    left, top, plane, visible = int(x), int(y), first.size // 4, 3 * (second.size // 4)
    across, down, at = np.float32(x - left), np.float32(y - top), top * second.shape[2] + left
    n = e = ee = gx = gy = ex = ey = xx = xy = yy = filled(0)
    for _ in range(_PATCH):
        below = at + second.shape[2]
        theirs = bilinear(
            load(second, at), load(second, at + 1), load(second, below), load(second, below + 1), across, down
        )
        seen = load(first, corner + 3 * plane) * load(second, visible + at) * load(second, visible + below + 1)
        error = seen * (theirs - load(first, corner))
        dx, dy = seen * load(first, corner + plane), seen * load(first, corner + 2 * plane)
        n, e, gx, gy = n + seen, e + error, gx + dx, gy + dy
        ee, ex, ey = ee + error * error, ex + error * dx, ey + error * dy
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        at, corner = below, corner + first.shape[2]
    return _normalised(
        total(n), total(e), total(ee), total(gx), total(gy), total(ex), total(ey), total(xx), total(xy), total(yy), sums
    )


@inlined
def _normalised(
    n: Real, e: Real, ee: Real, gx: Real, gy: Real, ex: Real, ey: Real, xx: Real, xy: Real, yy: Real, sums: np.ndarray
) -> Real:
    """From the sums over a patch of 1, the error, the gradient and their products. A change of level does not count."""
    if n < _FEWEST:
        return _NO_MATCH
    sums[0], sums[1], sums[2] = (xx - gx * gx / n) / n, (xy - gx * gy / n) / n, (yy - gy * gy / n) / n
    sums[3], sums[4], sums[5] = (ex - e * gx / n) / n, (ey - e * gy / n) / n, n
    # Fewer pixels match more easily by chance.
    return max(ee - e * e / n, np.float32(0)) / n * (np.float32(_AREA) / n)


@kernel
def _search(
    first: np.ndarray,
    second: np.ndarray,
    flow: np.ndarray,
    rival: np.ndarray,
    active: np.ndarray,
    reach: int,
    noise: Real,
) -> np.ndarray:
    """Improve `flow` at the active nodes by a sweep each way, and return its weights. Each tries `rival` too."""
    height, width = flow.shape[:2]
    weight = np.zeros((height, width, 3), np.float32)
    costs = np.full((height, width), _NO_MATCH)
    sums, trial = np.zeros(6, np.float32), np.zeros(6, np.float32)
    options = np.empty((4 + (2 * reach + 1) ** 2, 2), np.float32)
    for way in (1, -1):
        for index in range(height * width):
            i, j = divmod(index if way == 1 else height * width - 1 - index, width)
            if not active[i, j]:
                continue
            u, v = flow[i, j, 0], flow[i, j, 1]
            options[0, 0], options[0, 1] = rival[i, j, 0], rival[i, j, 1]
            count = int(way == 1 and abs(options[0, 0] - u) + abs(options[0, 1] - v) > 0.6)
            for row, column in ((i - way, j), (i, j - way)):
                if 0 <= row < height and 0 <= column < width and costs[row, column] < _NO_MATCH:
                    options[count, 0], options[count, 1] = flow[row, column, 0], flow[row, column, 1]
                    count += abs(options[count, 0] - u) + abs(options[count, 1] - v) > 0.6
            if way == -1 and count == 0:
                continue
            for k in range((2 * reach + 1) ** 2 if way == 1 and reach else 0):
                options[count, 0] = u + k % (2 * reach + 1) - reach
                options[count, 1] = v + k // (2 * reach + 1) - reach
                count += 1

            top, left = _PAD + NODE * i + (NODE - _PATCH) // 2, _PAD + NODE * j + (NODE - _PATCH) // 2
            corner = top * first.shape[2] + left
            cost, moved = costs[i, j], way == 1
            if way == 1:
                cost = _compare(first, corner, second, left + u, top + v, sums)
            for k in range(count):
                # A clear gain is needed, or noise would scatter the vectors of a flat area.
                other = _compare(first, corner, second, left + options[k, 0], top + options[k, 1], trial)
                if other + noise < 0.85 * cost and other < _NO_MATCH:
                    cost, u, v, moved = other, options[k, 0], options[k, 1], True
                    sums, trial = trial, sums
            if cost >= _NO_MATCH or not moved:
                continue

            for _ in range(5):
                damping = 0.01 * (sums[0] + sums[2]) + 0.05 * cost + noise
                xx, xy, yy = sums[0] + damping, sums[1], sums[2] + damping
                du = np.float32((xy * sums[4] - yy * sums[3]) / (xx * yy - xy * xy))
                dv = np.float32((xy * sums[3] - xx * sums[4]) / (xx * yy - xy * xy))
                if abs(du) + abs(dv) < 0.06:
                    u, v = u + du, v + dv
                    break
                other = _compare(first, corner, second, left + u + du, top + v + dv, trial)
                if other >= cost:
                    break
                cost, u, v = other, u + du, v + dv
                sums, trial = trial, sums
            flow[i, j, 0], flow[i, j, 1], costs[i, j] = u, v, cost
            scale = sums[5] / _AREA / (sums[0] + sums[2] + (cost + noise) / _HALF_WEIGHT**2)
            weight[i, j, 0], weight[i, j, 1], weight[i, j, 2] = scale * sums[0], scale * sums[1], scale * sums[2]
    return weight
