"""Complete the measured motion under the matte. Distances are in proxy pixels."""

import cv2
import numpy as np

from cleanplate.engine.core.grid import distance_to, spread
from cleanplate.engine.core.kernel import Real, kernel
from cleanplate.engine.solvers.fields import BX, BY, DOWN, RIGHT, XX, XY, YY, improve

_SAME_SURFACE = np.float32(0.4)  # the most that its motion changes from one node to the next
_STIFFNESS = np.float32(0.5)  # of the field, against a perfect match
_OUTLIER, _EDGE = np.float32(0.3), np.float32(0.1)  # the miss at which a match counts half, and the step for a link
_PLANE_PULL, _ON_PLANE = np.float32(0.002), np.float32(0.2)  # a weak prior, for what is already near the plane
_NOISE = np.float32(0.03)  # the matcher's median error on a textured plane is below this


def trusted(parallax: np.ndarray, weight: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The (h, w, 3) weights, less those of patches that do not reach well away from the hole.

    Shadows, reflections and blur travel with the object and hug it. The surface that the hole sits on,
    be it a wall or a face, extends beyond the hole by about the hole's own thickness.
    """
    strength = weight[..., 0] + weight[..., 2]
    labels = _segments(parallax, strength > 0.1, _SAME_SURFACE).ravel()
    area = np.bincount(labels)
    reach = np.minimum(distance_to(hidden) / _thickness(hidden), 2).ravel()
    trust = ((np.bincount(labels, reach) / np.maximum(area, 1) - 0.3) / 0.4).clip(0, 1)
    trust *= ((area - 3) / 10).clip(0, 1)
    trust[0] = 0
    return weight * trust.astype(np.float32)[labels].reshape(*hidden.shape, 1)


def _thickness(hidden: np.ndarray) -> np.ndarray:
    """(h, w) half-width, in nodes, of the thickest hole nearby."""
    depth = distance_to(~hidden)
    thickness, level = np.ones_like(depth), 2.0
    while (deep := depth >= level).any() and not deep.all():
        thickness[distance_to(deep) < 3 * level] = level
        level *= 1.5
    return thickness


@kernel
def _segments(flow: np.ndarray, measured: np.ndarray, step: Real) -> np.ndarray:
    """Number the patches of measured nodes whose motion changes by less than `step` between neighbours; 0 is none."""
    height, width = measured.shape
    labels, stack, count = np.zeros((height, width), np.int32), np.empty(height * width, np.int32), 0
    for start in range(height * width):
        if labels[start // width, start % width] or not measured[start // width, start % width]:
            continue
        count, size, stack[0] = count + 1, 1, start
        labels[start // width, start % width] = count
        while size:
            size -= 1
            i, j = divmod(stack[size], width)
            for row, column in ((i, j - 1), (i, j + 1), (i - 1, j), (i + 1, j)):
                if not (0 <= row < height and 0 <= column < width) or labels[row, column] or not measured[row, column]:
                    continue
                if (flow[row, column, 0] - flow[i, j, 0]) ** 2 + (flow[row, column, 1] - flow[i, j, 1]) ** 2 < step**2:
                    labels[row, column], stack[size] = count, row * width + column
                    size += 1
    return labels


def complete(parallax: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(h, w, 2) motion everywhere: smooth within a surface, and sharp between surfaces."""
    parallax, weight = (np.ascontiguousarray(each, np.float32) for each in (parallax, weight))
    field = spread(parallax, (weight[..., 0] + weight[..., 2]) * 2)
    for _ in range(3):
        improve(_robust_system(parallax, weight, field), field)
    return field


@kernel
def _robust_system(parallax: np.ndarray, weight: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Matches count for less where they miss the field, and links where it steps."""
    (height, width), one = field.shape[:2], np.float32(1)
    system = np.empty((height, width, 7), np.float32)
    for i in range(height):
        for j in range(width):
            u, v, xx, xy, yy = field[i, j, 0], field[i, j, 1], weight[i, j, 0], weight[i, j, 1], weight[i, j, 2]
            x, y = parallax[i, j, 0], parallax[i, j, 1]
            error = xx * (x - u) * (x - u) + (xy + xy) * (x - u) * (y - v) + yy * (y - v) * (y - v)
            trust = one / (one + error / ((xx + yy + np.float32(1e-6)) * _OUTLIER * _OUTLIER))
            prior = _PLANE_PULL / (one + (u * u + v * v) / (_ON_PLANE * _ON_PLANE))
            system[i, j, XX], system[i, j, XY], system[i, j, YY] = trust * xx + prior, trust * xy, trust * yy + prior
            system[i, j, BX], system[i, j, BY] = trust * (xx * x + xy * y), trust * (xy * x + yy * y)
            for link, row, column in ((RIGHT, i, j + 1), (DOWN, i + 1, j)):
                system[i, j, link] = 0
                if row < height and column < width:
                    step = (field[row, column, 0] - u) ** 2 + (field[row, column, 1] - v) ** 2
                    system[i, j, link] = _STIFFNESS / (one + step / (_EDGE * _EDGE))
    return system


def without_noise(parallax: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """An (h, w, 2) parallax, less what is only the matcher's noise, if the frame moves mostly as one plane.

    The plane rests on the whole frame and is several times more exact, which tells over a long track.
    """
    size, measured = cv2.magnitude(*cv2.split(parallax)), strength > 0.2
    if not measured.any() or np.median(size[measured]) > _NOISE:
        return parallax
    size = np.minimum(size / (2 * _NOISE), 4)
    return parallax * (np.maximum(cv2.blur(size, (9, 9)), size - 2) - 1).clip(0, 1)[..., None]
