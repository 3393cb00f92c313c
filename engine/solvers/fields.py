"""Fit a smooth vector field to weighted observations, by multigrid on the node grid."""

import cv2
import numpy as np

from cleanplate.engine.core.kernel import inlined, kernel

# The planes of a level: the data term's tensor and right-hand side, and the links to the next node across and down.
XX, XY, YY, BX, BY, RIGHT, DOWN = range(7)
_NO_CORRECTION = np.empty((0, 0, 2), np.float32)


def fit_field(start: np.ndarray, weight: np.ndarray, pull: np.ndarray, links: np.ndarray) -> np.ndarray:
    """One cycle from `start` towards the least Σ (vᵀ·weight·v − 2·pull·v) + Σ link·‖v − neighbour‖².

    start, pull and the result are (h, w, 2); weight is (h, w, 3) xx, xy, yy; links is (h, w, 2), to the right and down.
    """
    system = np.asarray(cv2.merge([np.asarray(each, np.float32) for each in (weight, pull, links)]))
    system[:, -1, RIGHT] = system[-1, :, DOWN] = 0
    improve(system, field := start.astype(np.float32, "C"))
    return field


def weighted(weight: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each (..., 3) tensor times its (..., 2) vector."""
    x, y = vectors[..., 0], vectors[..., 1]
    return np.stack([weight[..., 0] * x + weight[..., 1] * y, weight[..., 1] * x + weight[..., 2] * y], -1)


def improve(system: np.ndarray, field: np.ndarray) -> None:
    """The same cycle, in place, for an (h, w, 7) system whose links end at its edges."""
    _relax(system, field, _NO_CORRECTION, 1)
    correction = _NO_CORRECTION
    if max(field.shape[:2]) > 2:
        coarse = _restrict(system, field)
        improve(coarse, correction := np.zeros((*coarse.shape[:2], 2), np.float32))
    _relax(system, field, correction, 2)


@inlined
def _neighbours(system: np.ndarray, field: np.ndarray, i: int, j: int) -> tuple[float, float, float]:
    """The sum of a node's links, and its right-hand side with the neighbours' pull added."""
    above, below = np.uint32(max(i - 1, 0)), np.uint32(min(i + 1, field.shape[0] - 1))
    before, after = np.uint32(max(j - 1, 0)), np.uint32(min(j + 1, field.shape[1] - 1))
    up, down = system[above, j, DOWN] * np.float32(i > 0), system[i, j, DOWN]
    left, right = system[i, before, RIGHT] * np.float32(j > 0), system[i, j, RIGHT]
    x = up * field[above, j, 0] + down * field[below, j, 0] + left * field[i, before, 0] + right * field[i, after, 0]
    y = up * field[above, j, 1] + down * field[below, j, 1] + left * field[i, before, 1] + right * field[i, after, 1]
    return up + down + left + right + np.float32(1e-7), x + system[i, j, BX], y + system[i, j, BY]


@kernel
def _relax(system: np.ndarray, field: np.ndarray, correction: np.ndarray, sweeps: int) -> None:
    """Red-black Gauss-Seidel, after adding the correction of each 2×2 block."""
    for i in range(field.shape[0] if len(correction) else 0):
        for j in range(field.shape[1]):
            field[i, j, 0] += correction[i // 2, j // 2, 0]
            field[i, j, 1] += correction[i // 2, j // 2, 1]
    for colour in range(2 * sweeps):
        for i in range(field.shape[0]):
            for j in range((i + colour) % 2, field.shape[1], 2):
                links, x, y = _neighbours(system, field, i, j)
                xx, xy, yy = system[i, j, XX] + links, system[i, j, XY], system[i, j, YY] + links
                scale = np.float32(1) / max(xx * yy - xy * xy, links * links)
                field[i, j, 0], field[i, j, 1] = (yy * x - xy * y) * scale, (xx * y - xy * x) * scale


@kernel
def _restrict(system: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The system for a correction shared by each 2×2 block."""
    coarse = np.zeros(((field.shape[0] + 1) // 2, (field.shape[1] + 1) // 2, 7), np.float32)
    for i in range(field.shape[0]):
        for j in range(field.shape[1]):
            links, x, y = _neighbours(system, field, i, j)
            xx, xy, yy = system[i, j, XX], system[i, j, XY], system[i, j, YY]
            row, column = i // 2, j // 2
            coarse[row, column, XX] += xx
            coarse[row, column, XY] += xy
            coarse[row, column, YY] += yy
            coarse[row, column, BX] += x - (xx + links) * field[i, j, 0] - xy * field[i, j, 1]
            coarse[row, column, BY] += y - (yy + links) * field[i, j, 1] - xy * field[i, j, 0]
            # Steps between blocks overstate a smooth correction's energy about twofold.
            coarse[row, column, RIGHT] += 0.6 * (j % 2) * system[i, j, RIGHT]
            coarse[row, column, DOWN] += 0.6 * (i % 2) * system[i, j, DOWN]
    return coarse
