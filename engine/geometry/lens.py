"""Lens distortion, between the picture as filmed and the ideal one of a pinhole. Distances are in proxy pixels."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import NODE, all_centres, spread
from cleanplate.engine.core.kernel import inlined
from cleanplate.engine.core.sampling import look_up, value_at

MARGIN = 64 * NODE  # that the fields reach beyond the picture on every side
_ROUNDS = 24


class Lens(NamedTuple):
    """Each field is (h, w, 2) on nodes that start MARGIN before the picture, or (1, 1, 2) zeros for a pinhole."""

    to_ideal: np.ndarray  # what to add to a filmed position
    to_filmed: np.ndarray

    @classmethod
    def pinhole(cls) -> Lens:
        return cls(*np.zeros((2, 1, 1, 2), np.float32))

    @classmethod
    def radial(cls, strength: float, size: tuple[int, ...]) -> Lens:
        """A point moves out by `strength` times the square of its distance from the middle, in picture widths."""
        offsets = _nodes(size) - (np.array(size[1::-1], np.float32) - 1) / 2
        squares = np.minimum(np.square(offsets / np.float32(size[1])).sum(2, keepdims=True), 0.4)
        field = np.float32(strength) * squares * offsets
        return cls(field, _inverse(field, size))

    @classmethod
    def from_map(cls, sources: np.ndarray, size: tuple[int, int], scale: int) -> Lens:
        """From a `Shot.distortion` map and the plate's size."""
        proxy = -(-size[0] // scale), -(-size[1] // scale)
        ideal = (_nodes(proxy) + 0.5) * scale - 0.5
        within = ideal + (np.array(sources.shape[1::-1], np.float32) - np.array(size[::-1], np.float32)) / 2
        filmed = cv2.remap(sources, within, None, cv2.INTER_LINEAR, borderValue=(np.nan,) * 2)  # type: ignore[call-overload]
        field = spread((filmed - ideal) / np.float32(scale), np.isfinite(filmed).all(2).astype(np.float32))
        return cls(_inverse(field, proxy), field)

    def ideal(self, points: np.ndarray) -> np.ndarray:
        """(N, 2) from (N, 2) float32."""
        return _moved(points, self.to_ideal)


@inlined
def bent(field: np.ndarray, x: Any, y: Any) -> tuple[Any, Any]:
    """A point moved by one of a lens's fields, for kernels."""
    if len(field) == 1:
        return x, y
    across, down = x + np.float32(MARGIN), y + np.float32(MARGIN)
    return x + value_at(field, NODE, across, down, 0), y + value_at(field, NODE, across, down, 1)


def _moved(points: np.ndarray, field: np.ndarray) -> np.ndarray:
    if len(field) == 1:
        return points
    return points + look_up(field, NODE, np.nan_to_num(points + np.float32(MARGIN)))


def _nodes(size: tuple[int, ...]) -> np.ndarray:
    return all_centres(tuple((side + 2 * MARGIN) // NODE for side in size[:2]), NODE) - np.float32(MARGIN)


def _inverse(field: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    there = _nodes(size).reshape(-1, 2)
    here = there.copy()
    for _ in range(_ROUNDS):
        here += np.float32(0.7) * (there - _moved(here, field))
    return (here - there).reshape(field.shape)
