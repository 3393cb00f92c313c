"""How far a mismatch at the hole's rim reaches into the fill.

It is taken for a change of light, and spreads. But beside invented texture a large one is something that stood at
the anchor's rim, such as a passing shadow, and spreading that would make the fill glow.
"""

import cv2
import numpy as np

from cleanplate.engine.core.colour import colour_channels
from cleanplate.engine.core.grid import CELL
from cleanplate.engine.fill.pull import Patchwork
from cleanplate.engine.fill.region import Region

_FARTHEST, _NEAREST = 25, 2  # proxy pixels
_LARGE = np.float32(0.06)  # on the working curve
_ROUND = 9  # cells across the area that a large mismatch is kept within


def rim_mismatch(
    region: Region, own: np.ndarray, patchwork: Patchwork
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The M pixels that both the frame and a source show, their cells, and (M, colours) source less frame."""
    rim, colours = np.flatnonzero(np.isfinite(own[:, 0]) & patchwork.pulled), colour_channels(own.shape[1])
    at = region.rows[rim] // region.cells.step, region.columns[rim] // region.cells.step
    return rim, at, patchwork.levels[rim, :colours] - own[rim, :colours]


def rim_screen(region: Region, own: np.ndarray, patchwork: Patchwork) -> np.ndarray:
    """(N,) 1 / reach², in pixels, from the frame's (N, C) levels where they bound the hole."""
    cells, reach = region.cells, np.full(len(own), _FARTHEST, np.float32)
    if (patchwork.invented * patchwork.pulled).any():
        _, at, by_colour = rim_mismatch(region, own, patchwork)
        miss, sums = by_colour.mean(1), np.zeros((*cells.shape, 2), np.float32)
        np.add.at(sums, at, np.stack([np.ones_like(miss), miss], 1))
        count, total = cv2.split(cv2.blur(sums, (3, 3)))
        size = cv2.dilate(np.abs(total) / (count + np.float32(0.1)), np.ones((_ROUND, _ROUND), np.uint8))
        size = region.enlarge(size[cells.rows, cells.columns, None])[:, 0] * patchwork.invented
        reach = np.maximum(reach / (1 + np.square(np.square(size / _LARGE))), _NEAREST)
    return np.square(CELL / (reach * cells.step))
