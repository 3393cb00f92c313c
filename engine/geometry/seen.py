"""The nearness of what a frame shows, on its cells.

The motion gives it on the nodes, but lets the more detailed side of an edge spread over the plainer. So each cell near
an edge chooses again, between the surfaces on either side, by how it looks along each in frames further off.
"""

import cv2
import numpy as np

from cleanplate.engine.core.grid import CELL, NODE, centres
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import is_on_screen, look_up, value_at
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.geometry.cameras import Cameras
from cleanplate.engine.geometry.planes import centre, on_plane, planes_through, sides
from cleanplate.engine.runtime.frames import Frames

_HOPS = (2, 5, 9)
_SPREAD = 3  # nodes by which the motion may misplace an edge
_ALIKE = np.float32(0.025) ** 2  # on the working curve: a difference that counts as half a mismatch
_KEEP = 0.02  # the cost for a cell to leave its node's surface
_SAMPLES = 400


def seen_nearness(cameras: Cameras, frames: Frames, motion: Motion, frame: int) -> np.ndarray:
    """(h, w); NaN where the frame is hidden."""
    coarse, cells = cameras.nearness(motion, frame), frames.proxy(frame).cells
    planes, known = planes_through(coarse, NODE), np.isfinite(coarse)
    edges = sides(planes, known, NODE, _SPREAD)
    nearness, at, offers = _offers(planes, edges, cells)
    if len(at):
        points, ours = centres(*np.divmod(at, cells.shape[1]), CELL), cells.reshape(nearness.size, -1).take(at, 0)
        tried, costs = np.tile(points, (len(offers), 1)), np.zeros((2, 2, *offers.shape), np.float32)
        for hop in (way * hop for hop in _HOPS for way in (-1, 1) if frame + way * hop in cameras.frames):
            landed = cameras.carry(tried, offers.ravel(), frame, frame + hop)
            light = exposure(cameras, frames, coarse, frame, frame + hop)
            _add_costs(ours - light, frames.proxy(frame + hop).cells, landed, costs[int(hop > 0)])
        before, after = (costs[:, 0] + np.float32(0.15)) / (costs[:, 1] + np.float32(0.5))
        # What lies beside something nearer is covered by it in one direction of time.
        image = np.zeros((len(offers), nearness.size), np.float32)
        image[:, at] = np.minimum(before, after) + np.maximum(before, after) / 2
        pooled = np.stack([cv2.GaussianBlur(each.reshape(nearness.shape), (5, 5), 1).take(at) for each in image])
        pooled[0] -= _KEEP
        nearness.put(at, offers[pooled.argmin(0), np.arange(len(at))])
    return nearness


@kernel
def _offers(planes: np.ndarray, edges: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's (h, w) nearness on its node's plane. Then the (m,) visible cells near an edge, counted row by row,
    and their (3, m) nearness on that plane, the near side's and the far side's.
    """
    (height, width, _), across = cells.shape, planes.shape[1]
    nearness, at = np.empty((height, width), np.float32), np.empty(height * width, np.intp)
    offers, count = np.empty((3, height * width), np.float32), 0
    for i in range(height):
        for j in range(width):
            x, y, near, far = centre(j, CELL), centre(i, CELL), edges[0, i // 2, j // 2], edges[1, i // 2, j // 2]
            offers[0, count] = nearness[i, j] = on_plane(planes[i // 2, j // 2], x, y)
            if near >= 0 and cells[i, j, -1] > 0:
                offers[1, count] = on_plane(planes[near // across, near % across], x, y)
                offers[2, count] = on_plane(planes[far // across, far % across], x, y)
                at[count], count = i * width + j, count + 1
    return nearness, at[:count], offers[:, :count]


@kernel
def _add_costs(ours: np.ndarray, theirs: np.ndarray, landed: np.ndarray, costs: np.ndarray) -> None:
    """To (2, 3, m): the mismatch of each offer that another frame's cells show, and 1."""
    last = theirs.shape[2] - 2
    for offer in range(costs.shape[1]):
        for m in range(len(ours)):
            x, y = landed[offer * len(ours) + m, 0], landed[offer * len(ours) + m, 1]
            if is_on_screen(theirs, CELL, x, y):
                red = value_at(theirs, CELL, x, y, 0) - ours[m, 0]
                green = value_at(theirs, CELL, x, y, last // 2) - ours[m, last // 2]
                blue = value_at(theirs, CELL, x, y, last) - ours[m, last]
                squares = red * red + green * green + blue * blue
                if squares < np.inf:
                    costs[0, offer, m] += squares / (squares + np.float32(3) * _ALIKE)
                    costs[1, offer, m] += 1


def exposure(cameras: Cameras, frames: Frames, nearness: np.ndarray, frame: int, other: int) -> np.ndarray:
    """What to add to another frame's `Proxy.cells` for a frame's light, from the (h, w) nearness of its nodes."""
    known = np.flatnonzero(np.isfinite(nearness))
    known = known[:: len(known) // _SAMPLES + 1]
    points, own = centres(*np.divmod(known, nearness.shape[1]), NODE), frames.proxy(frame).cells
    landed = cameras.carry(points, nearness.ravel()[known], frame, other) if len(known) else points
    change = look_up(own, CELL, points) - look_up(frames.proxy(other).cells, CELL, landed, on_screen=True)
    change = np.sort(change.compress(np.isfinite(change[:, 0]), 0), 0)
    return change[len(change) // 2] if len(change) else np.zeros(own.shape[2], np.float32)
