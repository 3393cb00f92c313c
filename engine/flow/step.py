"""The completed motion from a frame to one of its neighbours, in plate pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import NODE, all_centres, to_plate
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import project, value_at

# The columns of a track: a point, how far off it may be, its last parallax, and whether something is in front of it.
_X, _Y, DOUBT, _U, _V, COVERED = range(6)

PURE_INERTIA = np.array([[0, 0], [0, 0], [0, 0], [-1, 0], [0, -1.0]])  # the trend of motion that stays as it is

_JUMP = 1 / NODE  # nodes a frame: a greater change of motion belongs to another surface
_UNSURE = 0.3 / NODE  # nodes of doubt beyond which a point's own motion is better than the field's
_FAR = 1e7  # keeps points finite beyond the plane's horizon


class Step(NamedTuple):
    plane: np.ndarray  # (3, 3) the dominant motion
    field: np.ndarray  # (h, w, 3) at the nodes: x and y to add to the plane's motion, and how far off they may be
    trend: np.ndarray  # (5, 2) as in `fit_trends`
    node: float  # pixels across a node

    @classmethod
    def through(cls, plane: np.ndarray, landed: np.ndarray, node: int) -> Step:
        """From where each node lands, as (h, w, 3) x, y and doubt. The plane continues that beyond the frame."""
        field = landed.copy()
        flat = cls(plane, np.zeros_like(field), PURE_INERTIA, float(node))
        field[..., :2] -= flat.move(all_centres(field.shape, node).reshape(-1, 2)).reshape(*field.shape[:2], 2)
        return flat._replace(field=field)

    def carry(self, track: np.ndarray) -> np.ndarray:
        """Move an (N, 6) track to the other frame. Points off the frame move too."""
        plane, trend = self.plane.astype(np.float32, "C"), self.trend.astype(np.float32)
        return _carry(track, plane, self.field, trend, np.float32(self.node))

    def move(self, points: np.ndarray) -> np.ndarray:
        """Where (N, 2) x, y are in the other frame."""
        return self.carry(start_track(points))[:, :2]

    def flow(self, size: tuple[int, int]) -> np.ndarray:
        """(2, H, W): how far `move` takes every pixel of the frame in x and y, several times as fast."""
        parts = [cv2.resize(part, None, fx=self.node, fy=self.node) for part in cv2.split(self.field)[:2]]
        return _with_plane(parts[0], parts[1], self.plane, *size)


def start_track(points: np.ndarray) -> np.ndarray:
    """The (N, 6) float32 track of (N, 2) x, y in their own frame."""
    track = np.zeros((len(points), 6), np.float32)
    track[:, _X], track[:, _Y], track[:, _U] = points[:, 0], points[:, 1], np.nan
    return track


def to_steps(planes: np.ndarray, parallax: np.ndarray, trends: np.ndarray, scale: int) -> list[Step]:
    """A pair's steps there and back, from its (2, 3, 3) planes, (2, h, w, 2) parallax and trends in proxy pixels.

    The doubt of each is its forward-backward error: how far from its start a point ends on the way back.
    To that is added how much the motion changes across a node, since a point there may be on either surface.
    """
    fields = np.pad(parallax * np.float32(scale), ((0, 0), (0, 0), (0, 0), (0, 1)))
    planes = to_plate(scale) @ planes @ np.linalg.inv(to_plate(scale))
    trends = trends * np.array([[1], [1], [scale], [1], [1]])
    steps = [Step(planes[way], fields[way], trends[way], float(NODE * scale)) for way in (0, 1)]
    start = all_centres(fields.shape[1:], NODE * scale).reshape(-1, 2)
    misses = [steps[1 - way].move(steps[way].move(start)) - start for way in (0, 1)]
    for field, miss in zip(fields, misses, strict=True):
        field[..., 2] = np.hypot(miss[:, 0], miss[:, 1]).reshape(field.shape[:2]) + _strain(field[..., :2])
    return steps


def _strain(flow: np.ndarray) -> np.ndarray:
    """(h, w) change of an (h, w, 2) flow from node to node."""
    across, down = (cv2.Sobel(flow, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    return np.sqrt(cv2.transform(across * across + down * down, np.ones((1, 2))))


@kernel
def _with_plane(across: np.ndarray, down: np.ndarray, plane: np.ndarray, height: int, width: int) -> np.ndarray:
    flow = np.empty((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            to_x, to_y = project(plane, float(x), float(y))
            flow[0, y, x], flow[1, y, x] = to_x - x + across[y, x], to_y - y + down[y, x]
    return flow


@kernel
def _carry(track: np.ndarray, plane: np.ndarray, field: np.ndarray, trend: np.ndarray, node: np.float32) -> np.ndarray:
    moved, far = np.empty_like(track), np.float32(_FAR)
    jump, unsure = np.float32(_JUMP) * node, np.float32(_UNSURE) * node
    for n in range(len(track)):
        x, y, last_u, last_v, so_far = track[n, _X], track[n, _Y], track[n, _U], track[n, _V], track[n, DOUBT]
        across, down = value_at(field, node, x, y, 0), value_at(field, node, x, y, 1)
        doubt = value_at(field, node, x, y, 2)
        # A point whose motion would change at a stroke has gone behind another surface, and coasts until it is out.
        # On its first step it has no motion yet, and NaN fails both tests.
        u = x * trend[0, 0] + y * trend[1, 0] + trend[2, 0] - last_u * trend[3, 0] - last_v * trend[4, 0]
        v = x * trend[0, 1] + y * trend[1, 1] + trend[2, 1] - last_u * trend[3, 1] - last_v * trend[4, 1]
        covered = (u - across) * (u - across) + (v - down) * (v - down) > jump * jump
        coasts = covered | ((doubt > unsure) & (u > -far))
        across, down = u if coasts else across, v if coasts else down
        doubt = unsure * np.float32(0.5) if coasts else doubt
        x, y = project(plane, x, y)
        moved[n, _X], moved[n, _Y] = min(max(x + across, -far), far), min(max(y + down, -far), far)
        moved[n, _U], moved[n, _V] = across, down
        moved[n, DOUBT], moved[n, COVERED] = so_far + doubt, covered
    return moved
