"""The reduced sizes that analysis works at. Each is a grid of square blocks, counted from the top left."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cleanplate.engine.core.effort import EFFORTS
from cleanplate.engine.core.kernel import kernel

CELL = 2  # proxy pixels across a cell, for which sources are chosen
NODE = 4  # proxy pixels across a node, which carries a motion vector
_PART = 8  # plate pixels across the blocks that a mask is split into parts by

Window = tuple[slice, slice]  # rows and columns


@dataclass(frozen=True)
class Grid:
    size: tuple[int, int]  # the plate's (H, W)
    scale: int  # plate pixels across a proxy pixel

    @classmethod
    def of(cls, size: tuple[int, int], quality: str) -> Grid:
        return cls(size, math.ceil(math.sqrt(size[0] * size[1] / EFFORTS[quality].proxy_area)))

    @property
    def cell(self) -> int:
        """Plate pixels across a cell."""
        return CELL * self.scale

    @property
    def node(self) -> int:
        """Plate pixels across a node."""
        return NODE * self.scale

    def blocks(self, step: int) -> tuple[int, int]:
        """How many blocks of `step` pixels cover the plate, down and across."""
        return -(-self.size[0] // step), -(-self.size[1] // step)


def centres(rows: np.ndarray, columns: np.ndarray, step: int) -> np.ndarray:
    """(..., 2) float32 x, y in pixels of these blocks' centres."""
    return ((np.stack([columns, rows], -1) + 0.5) * step - 0.5).astype(np.float32)


def all_centres(shape: tuple[int, ...], step: int) -> np.ndarray:
    """(h, w, 2) centres of a whole grid."""
    points = np.empty((*shape[:2], 2), np.float32)
    points[..., 0] = (np.arange(shape[1]) + 0.5) * step - 0.5
    points[..., 1] = (np.arange(shape[0])[:, None] + 0.5) * step - 0.5
    return points


def block_mean(image: np.ndarray, step: int) -> np.ndarray:
    """Mean of each block of a float32 (H, W) or (H, W, C) image; a block with any NaN is NaN."""
    means = _block_mean(np.ascontiguousarray(image, np.float32).reshape(*image.shape[:2], -1), step)
    return means.reshape(means.shape[:2] + image.shape[2:])


@kernel
def _block_mean(image: np.ndarray, step: int) -> np.ndarray:
    """The last row and column stand in for those beyond them. OpenCV would need a padded copy, and takes longer."""
    height, width, channels = image.shape
    means = np.empty((-(-height // step), -(-width // step), channels), np.float32)
    rows, sums = image.reshape(height, -1), np.empty(means.shape[1] * step * channels, np.float32)
    for i in range(means.shape[0]):
        sums[:] = 0
        for y in range(i * step, (i + 1) * step):
            row = rows[min(y, height - 1)]
            for k in range(len(row)):
                sums[k] += row[k]
        for k in range(width * channels, len(sums)):
            sums[k] = sums[k - channels]
        for j in range(means.shape[1]):
            for c in range(channels):
                total = np.float32(0)
                for x in range(j * step, (j + 1) * step):
                    total += sums[np.uint64(x * channels + c)]
                means[i, j, c] = total / np.float32(step * step)
    return means


def block_any(mask: np.ndarray, step: int) -> np.ndarray:
    """Which blocks of an (H, W) bool mask hold any true pixel."""
    spread = cv2.dilate(mask.view(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(spread[::step, ::step]).view(bool)


def to_pixels(blocks: np.ndarray, step: int, size: tuple[int, ...]) -> np.ndarray:
    """(H, W) bool from an (h, w) mask of `step`-pixel blocks."""
    pixels = cv2.resize(blocks.view(np.uint8), None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(pixels[: size[0], : size[1]]).view(bool)


def widen(mask: np.ndarray, pixels: int) -> np.ndarray:
    """An (H, W) bool mask grown by a square."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """(H, W) float32 distance to the nearest true pixel, at most H + W."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return np.minimum(distance, sum(mask.shape))


def closest_of(mask: np.ndarray) -> np.ndarray:
    """(H, W): the nearest true pixel of a mask that has one, counted row by row."""
    _, labels = cv2.distanceTransformWithLabels((~mask).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return np.flatnonzero(mask)[labels.astype(int) - 1]


def spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fill (h, w, C) values smoothly from wherever the (h, w) weights reach 1, by a pyramid of weighted means."""
    levels = [_weighted(np.ascontiguousarray(values, np.float32), np.ascontiguousarray(weights, np.float32))]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE) * 2)
    filled = levels[-1][..., :-1] / np.maximum(levels[-1][..., -1:], 1e-20)
    for level in levels[-2::-1]:
        filled = cv2.pyrUp(filled, dstsize=level.shape[1::-1]).reshape(*level.shape[:2], -1)
        _lay_over(level, filled)
    return filled


@kernel
def _weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(h, w, C + 1): the values times their weights, and then the weights."""
    height, width, channels = values.shape
    sums = np.empty((height, width, channels + 1), np.float32)
    for i in range(height):
        for j in range(width):
            sums[i, j, channels] = weight = weights[i, j]
            for c in range(channels):
                sums[i, j, c] = values[i, j, c] * weight if weight > 0 else 0
    return sums


@kernel
def _lay_over(sums: np.ndarray, filled: np.ndarray) -> None:
    height, width, channels = filled.shape
    for i in range(height):
        for j in range(width):
            scale = np.float32(1) / max(sums[i, j, channels], np.float32(1))
            rest = max(np.float32(1) - sums[i, j, channels], np.float32(0))
            for c in range(channels):
                filled[i, j, c] = sums[i, j, c] * scale + rest * filled[i, j, c]


def to_plate(step: int) -> np.ndarray:
    """The 3×3 matrix from the coordinates of a grid of `step`-pixel blocks to pixels."""
    return np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])


def to_proxy(points: np.ndarray, scale: int) -> np.ndarray:
    """(..., 2) x, y in proxy pixels, from plate pixels."""
    return (points + np.float32(0.5)) / np.float32(scale) - np.float32(0.5)


def window_round(box: Sequence[int] | np.ndarray, margin: int) -> Window:
    """The rows and columns within `margin` of a box of left, top, width and height."""
    left, top, width, height = box
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]


def parts(mask: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each part of an (H, W) bool mask: its left, top, width and height, and which of these pixels are in it.

    Pieces that are only a block or two apart count as one.
    """
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(widen(block_any(mask, _PART), 1).view(np.uint8))
    part_of = labels[rows // _PART, columns // _PART]
    return ((boxes[part, :4] * _PART, np.flatnonzero(part_of == part)) for part in range(1, count))
