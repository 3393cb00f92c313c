"""The cameras of a span of frames, and the nearness of what each frame's motion shows through them.

A point of a frame is (x, y, 1, nearness), with x and y in the ideal picture's proxy pixels. Nearness is an inverse
depth, scaled so that a difference of 1 gives about a proxy pixel of parallax a frame.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import NODE, all_centres
from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.geometry.lens import Lens, bent


class Cameras(NamedTuple):
    first: int  # frame
    poses: np.ndarray  # (F, 4, 4) from the points of the span's middle frame to each frame's
    lens: Lens

    @property
    def frames(self) -> range:
        return range(self.first, self.first + len(self.poses))

    def between(self, frame: int, other: int) -> np.ndarray:
        """(4, 4) from one frame's points to another's."""
        return self.poses[other - self.first] @ np.linalg.inv(self.poses[frame - self.first])

    def carry(self, points: np.ndarray, nearness: np.ndarray, frame: int, other: int) -> np.ndarray:
        """(N, 3) x, y and nearness in another frame, of (N, 2) x, y as filmed."""
        points, nearness = (np.ascontiguousarray(each, np.float32) for each in (points, nearness))
        return _carry(points, nearness, self.between(frame, other).astype(np.float32), *self.lens)

    def nearness(self, motion: Motion, frame: int) -> np.ndarray:
        """(h, w) on a frame's nodes, from its motion to the frames on either side; NaN where it is hidden."""
        sums = []
        for other in (other for other in (frame + 1, frame - 1) if other in self.frames):
            measured, way = motion.measured(min(frame, other)), int(other < frame)
            nodes, pose = all_centres(measured.depth.shape[1:], NODE), self.between(frame, other).astype(np.float32)
            landed = cv2.perspectiveTransform(nodes, measured.plane[way]) + measured.parallax[way]
            (x, y), landed = (self.lens.ideal(each.reshape(-1, 2)).T.copy() for each in (nodes, landed))
            flat = pose[:3, :1] * x + pose[:3, 1:2] * y + pose[:3, 2:3]
            along, miss = pose[:2, 3:] - landed * pose[2, 3], landed * flat[2] - flat[:2]
            weight = measured.strength[way].ravel() + np.float32(0.002) * (measured.depth[way].ravel() <= 0)
            sums.append(weight * np.stack([(along * miss).sum(0), np.square(along).sum(0)]))
        total, weight = np.sum(sums, 0).reshape(2, *nodes.shape[:2])
        return np.where(weight > 0, total, np.nan) / np.maximum(weight, np.float32(1e-20))


@inlined
def landing(pose: np.ndarray, x: Any, y: Any, nearness: Any) -> tuple[Any, Any, Any]:
    """A point of the ideal picture through a (4, 4) pose."""
    w = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] + pose[2, 3] * nearness
    scale = np.float32(1) / max(w, np.float32(0.05))
    across = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] + pose[0, 3] * nearness
    down = pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] + pose[1, 3] * nearness
    return across * scale, down * scale, nearness * scale


@kernel
def _carry(
    points: np.ndarray, nearness: np.ndarray, pose: np.ndarray, to_ideal: np.ndarray, to_filmed: np.ndarray
) -> np.ndarray:
    landed = np.empty((len(points), 3), np.float32)
    for n in range(len(points)):
        x, y = bent(to_ideal, points[n, 0], points[n, 1])
        x, y, landed[n, 2] = landing(pose, x, y, nearness[n])
        landed[n, 0], landed[n, 1] = (x, y) if np.isnan(x + y) else bent(to_filmed, x, y)
    return landed
