"""What a frame cannot show, because something nearer is in the way. Distances are in proxy pixels."""

import numpy as np

from cleanplate.engine.core.grid import CELL
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.geometry.planes import SAME


@kernel
def obstructed(landed: np.ndarray, solid: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, 3) x, y and nearness in a frame: (n,) bool where it is covered, and where something nearer is close by.

    `seen` is what that frame's own motion shows, as `Rig.nearness` gives it. That is poor beside its matte, which is
    where most views lie. So the (K, 3) `solid` points, whose depth was solved, cover what is behind them too.
    """
    height, width = seen.shape[:2]
    front = np.full((height + 2, width + 2), -1e9, np.float32)
    for k in range(len(solid)):
        x, y = (solid[k, 0] + 0.5) / CELL, (solid[k, 1] + 0.5) / CELL
        if 0 <= x < width and 0 <= y < height:
            for row in range(int(y), int(y) + 3):  # an edge is blurred, and is known only to a cell
                for column in range(int(x), int(x) + 3):
                    front[row, column] = max(front[row, column], solid[k, 2])
    covered, beside = np.zeros(len(landed), np.bool_), np.zeros(len(landed), np.bool_)
    for n in range(len(landed)):
        x, y, nearness = (landed[n, 0] + 0.5) / CELL, (landed[n, 1] + 0.5) / CELL, landed[n, 2]
        if 0 <= x < width and 0 <= y < height:
            row, column = int(y), int(x)
            covered[n] = front[row + 1, column + 1] > nearness + SAME or seen[row, column, 0] > nearness + 2 * SAME
            beside[n] = covered[n] or seen[row, column, 1] > nearness + 2 * SAME
    return covered, beside
