"""How much more blurred one picture of a place is than another. Distances are in proxy pixels.

Blur takes more of a picture's fine gradients than of its coarse ones, and a change of contrast takes both alike. So the
log of their ratio measures it, whatever the light, and it does not matter if the pictures are a little out of line.
A Gaussian of covariance Σ scales the power at a frequency ω by exp(−ωᵀΣω), so the second derivatives give the rate.
"""

import cv2
import numpy as np

from cleanplate.engine.core.kernel import kernel

BLOCK = 8  # pixels across the blocks that it is measured on
_FINE, _COARSE = 0.9, 2.2  # the blurs at which gradients are taken
_FAINT = np.float32(2e-5)  # a squared gradient on the working curve that may be mostly grain
_MISFIT = np.float32(0.12)  # of the log ratio, at which a block counts half
_WAYS = np.array([(1, 0), (0.5**0.5, 0.5**0.5), (0, 1), (-(0.5**0.5), 0.5**0.5)])
_X, _Y = _WAYS.T[..., None]
# From a block's moments of ω, (2, 0) to (0, 2) and then (4, 0) to (0, 4), to the power of the gradient along each way
# and to the rates at which Σ's xx, xy and yy take it.
_SQUARE = np.hstack([_X * _X, 2 * _X * _Y, _Y * _Y])
_FORMS = (
    np.stack(
        [np.pad(_SQUARE, ((0, 0), (start, 5 - start))) * factor for start, factor in ((0, 1), (3, 1), (4, 2), (5, 1))],
        1,
    )
    .reshape(-1, 8)
    .astype(np.float32)
)


def measure_sharpness(grey: np.ndarray) -> np.ndarray:
    """(h, w, ways × 5) from a float32 proxy with NaN where it is hidden.

    For each way: the log ratio, its three rates, and its weight. All are NaN near what is hidden.
    """
    moments = (_moments(cv2.GaussianBlur(grey, (side, side), blur)) for blur, side in ((_FINE, 5), (_COARSE, 11)))
    fine, coarse = (
        (cv2.GaussianBlur(each, (3, 3), 0.7) @ _FORMS.T).reshape(*each.shape[:2], len(_WAYS), 4) for each in moments
    )
    found = np.empty((*fine.shape[:3], 5), np.float32)
    ours, theirs = (np.abs(each[..., :1]) + _FAINT / 20 for each in (fine, coarse))
    found[..., :1], found[..., 1:4] = np.log(ours / theirs), fine[..., 1:] / ours - coarse[..., 1:] / theirs
    found[..., 4:] = np.square(theirs / (theirs + _FAINT))
    return found.reshape(*found.shape[:2], -1)


@kernel
def _moments(image: np.ndarray) -> np.ndarray:
    """(h, w, 8) over each block, from every other pixel."""
    height, width = image.shape
    sums, half = np.zeros((-(-height // BLOCK), -(-width // BLOCK), 8), np.float32), np.float32(0.5)
    for y in range(1, height - 1, 2):
        above, row, below = image[y - 1], image[y], image[y + 1]
        for x in range(1, width - 1, 2):
            left, at, right, block = np.uint32(x - 1), np.uint32(x), np.uint32(x + 1), np.uint32(x // BLOCK)
            across, down = half * (row[right] - row[left]), half * (below[at] - above[at])
            xx, yy = row[right] + row[left] - row[at] - row[at], below[at] + above[at] - row[at] - row[at]
            xy = half * half * (below[right] - below[left] - above[right] + above[left])
            terms = across * across, across * down, down * down, xx * xx, xx * xy, xy * xy, yy * xy, yy * yy
            for k in range(8):
                sums[np.uint32(y // BLOCK), block, k] += terms[k] * np.float32(4 / BLOCK**2)
    return sums


@kernel
def normal_equations(
    ours: np.ndarray, theirs: np.ndarray, covariance: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For P places' measures in two pictures, and a blur that should make theirs ours: its xx, xy and yy, and the (P,)
    size that each place adds all round.

    The (3, 4) equations for a step to a better blur; and (P, 2) the weight and the weighted sum of each better size.
    """
    system, local, rates = np.zeros((3, 4), np.float32), np.zeros((len(ours), 2), np.float32), np.empty(4, np.float32)
    for p in range(len(ours)):
        for at in range(0, 0 if np.isnan(ours[p, 0] + theirs[p, 0]) else ours.shape[1], 5):
            miss = theirs[p, at] - ours[p, at]
            # The rate falls steeply as blur grows, and its mean on the way is the geometric one.
            one, other = abs(ours[p, at + 1] + ours[p, at + 3]), abs(theirs[p, at + 1] + theirs[p, at + 3])
            half = np.sqrt(one * other) / (one + other + np.float32(1e-9))
            for k in range(3):
                rates[k] = half * (ours[p, at + 1 + k] + theirs[p, at + 1 + k])
                miss -= rates[k] * (covariance[k] + (sizes[p] if k != 1 else 0))
            weight = ours[p, at + 4] * theirs[p, at + 4] / (np.float32(1) + (miss / _MISFIT) * (miss / _MISFIT))
            rates[3] = miss
            for row in range(3):
                for k in range(4):
                    system[row, k] += weight * rates[row] * rates[k]
            local[p, 0] += weight * (rates[0] + rates[2]) * (rates[0] + rates[2])
            local[p, 1] += weight * (rates[0] + rates[2]) * (miss + (rates[0] + rates[2]) * sizes[p])
    return system, local
