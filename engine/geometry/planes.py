"""Grids of slanted planes. Each is (h, w, 3): slopes along x and y, and the nearness at the frame's origin."""

from typing import Any

import cv2
import numpy as np

from cleanplate.engine.core.grid import all_centres, widen
from cleanplate.engine.core.kernel import inlined, kernel

SAME = np.float32(0.35)  # the most that the nearness of one surface differs by, as the motion measures it


@inlined
def centre(index: int, step: int) -> np.float32:
    return np.float32(step * index + (step - 1) / 2)


@inlined
def on_plane(plane: np.ndarray, x: np.float32, y: np.float32) -> Any:
    return plane[0] * x + plane[1] * y + plane[2]


def planes_through(nearness: np.ndarray, step: int) -> np.ndarray:
    """For (h, w) blocks of `step` proxy pixels. A slope is the typical one nearby, so that an edge gives none."""
    slopes = (cv2.Sobel(nearness, -1, x, 1 - x, ksize=1, scale=0.5 / step) for x in (1, 0))
    across, down = (cv2.medianBlur(np.nan_to_num(each), 5) for each in slopes)
    x, y = cv2.split(all_centres(nearness.shape, step))
    return np.dstack([across, down, nearness - across * x - down * y])


def nearness_on(planes: np.ndarray, blocks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """That of these blocks' planes, counted row by row, at (..., 2) x, y."""
    chosen = planes.reshape(-1, 3).take(blocks, 0)
    return chosen[..., 0] * points[..., 0] + chosen[..., 1] * points[..., 1] + chosen[..., 2]


def sides(planes: np.ndarray, wanted: np.ndarray, step: int, reach: int) -> np.ndarray:
    """(2, h, w) for the `wanted` blocks within `reach` of an edge: the closest block on its near side, and on its far
    side, counted row by row. Elsewhere -1.
    """
    # An edge bends the nearness, and most blocks are nowhere near a bend.
    x, y = cv2.split(all_centres(wanted.shape, step))
    nearness = planes[..., 0] * x + planes[..., 1] * y + planes[..., 2]
    bent = ~(np.abs(nearness - cv2.blur(np.nan_to_num(nearness), (5, 5))) < SAME / 6)
    return _sides(planes, wanted, wanted & widen(bent & wanted, reach), step, reach)


@kernel
def _sides(planes: np.ndarray, wanted: np.ndarray, asked: np.ndarray, step: int, reach: int) -> np.ndarray:
    height, width = wanted.shape
    found = np.full((2, height, width), -1, np.int32)
    for row in range(height):
        for column in range(width):
            if not asked[row, column]:
                continue
            x, y, near, far = centre(column, step), centre(row, step), -1, -1
            most, least = np.float32(-1e9), np.float32(1e9)
            for i in range(max(row - reach, 0), min(row + reach + 1, height)):
                for j in range(max(column - reach, 0), min(column + reach + 1, width)):
                    value = on_plane(planes[i, j], x, y)
                    away = np.float32(0.2) * SAME * np.float32(abs(i - row) + abs(j - column))
                    if wanted[i, j] and value - away > most:
                        most, near = value - away, i * width + j
                    if wanted[i, j] and value + away < least:
                        least, far = value + away, i * width + j
            if most - least > SAME:
                found[0, row, column], found[1, row, column] = near, far
    return found


@kernel
def smoothed(planes: np.ndarray, says: np.ndarray, step: int, tolerance: float) -> np.ndarray:
    """Each plane with a say is averaged with those round it that pass within the tolerance."""
    (height, width), smooth, reach = says.shape, planes.copy(), 2
    for row in range(height):
        for column in range(width):
            if not says[row, column] > 0:
                continue
            x, y = centre(column, step), centre(row, step)
            own, total, across, down, level = on_plane(planes[row, column], x, y), 0.0, 0.0, 0.0, 0.0
            for i in range(max(row - reach, 0), min(row + reach + 1, height)):
                for j in range(max(column - reach, 0), min(column + reach + 1, width)):
                    if says[i, j] > 0:
                        value = on_plane(planes[i, j], x, y)
                        say = says[i, j] * max(1 - ((value - own) / tolerance) ** 2, 0) ** 2
                        total, level = total + say, level + say * value
                        across, down = across + say * planes[i, j, 0], down + say * planes[i, j, 1]
            smooth[row, column, 0], smooth[row, column, 1] = across / total, down / total
            smooth[row, column, 2] = (level - across * x - down * y) / total
    return smooth
