"""Bilinear lookups and homographies, for kernels and for Python."""

import numpy as np

from cleanplate.engine.core.kernel import Real, inlined, kernel


@inlined
def corners(coordinate: Real, step: Real, count: int) -> tuple[np.uint32, np.uint32, np.float32]:
    """Along one axis of a grid of `count` blocks of `step` pixels: the blocks either side, and the second's share."""
    half = np.float32(0.5)
    position = min(max((np.float32(coordinate) + half) / np.float32(step) - half, np.float32(0)), np.float32(count - 1))
    first = int(position)
    # Unsigned indices spare each lookup a test for a negative one.
    return np.uint32(first), np.uint32(min(first + 1, count - 1)), position - np.float32(first)


@inlined
def bilinear(top_left: Real, top_right: Real, bottom_left: Real, bottom_right: Real, across: Real, down: Real) -> Real:
    upper = top_left + across * (top_right - top_left)
    return upper + down * (bottom_left + across * (bottom_right - bottom_left) - upper)


@inlined
def value_at(field: np.ndarray, step: Real, x: Real, y: Real, channel: int) -> Real:
    """One channel of an (h, w, C) grid of `step`-pixel blocks at a finite x, y. Its edges extend."""
    left, right, across = corners(x, step, field.shape[1])
    top, bottom, down = corners(y, step, field.shape[0])
    upper_left, upper_right = field[top, left, channel], field[top, right, channel]
    return bilinear(upper_left, upper_right, field[bottom, left, channel], field[bottom, right, channel], across, down)


@inlined
def is_on_screen(field: np.ndarray, step: Real, x: Real, y: Real) -> bool:
    """A block's centre may itself lie just off a frame whose size is not a whole number of blocks."""
    return bool(0 <= x <= field.shape[1] * step - 1 and 0 <= y <= field.shape[0] * step - 1)


def look_up(field: np.ndarray, step: float, points: np.ndarray, *, on_screen: bool = False) -> np.ndarray:
    """(N, C): `value_at` each of (N, 2) x, y. With `on_screen`, the edges do not extend, and NaN lies beyond them."""
    # Each other layout or type of an argument would be compiled for again.
    field, points = np.ascontiguousarray(field, np.float32), np.ascontiguousarray(points, np.float32)
    return _look_up(field, points, float(step), on_screen)


@kernel
def _look_up(field: np.ndarray, points: np.ndarray, step: float, on_screen: bool) -> np.ndarray:
    values = np.empty((len(points), field.shape[2]), np.float32)
    for n in range(len(points)):
        x, y = points[n, 0], points[n, 1]
        is_off = on_screen and not is_on_screen(field, step, x, y)
        for c in range(field.shape[2]):
            values[n, c] = np.nan if is_off else value_at(field, step, x, y, c)
    return values


@inlined
def project(plane: np.ndarray, x: Real, y: Real) -> tuple[float, float]:
    """A point through a 3×3 homography, kept on this side of its horizon."""
    scale = np.float32(1) / max(plane[2, 0] * x + plane[2, 1] * y + plane[2, 2], np.float32(0.1))
    across, down = plane[0, 0] * x + plane[0, 1] * y + plane[0, 2], plane[1, 0] * x + plane[1, 1] * y + plane[1, 2]
    return across * scale, down * scale


@kernel
def blur_listed(values: np.ndarray, beside: np.ndarray, wide: bool) -> np.ndarray:
    """A 1-2-1 blur each way of (N, K) values on a list of pixels, with taps two pixels apart if `wide`.

    `beside` is each one's (N, 4) neighbours left, right, up and down, or itself for none. NaN does not spread.
    """
    for axis in range(2):
        blurred = np.empty_like(values)
        for n in range(len(values)):
            before, after = np.uint32(beside[n, 2 * axis]), np.uint32(beside[n, 2 * axis + 1])
            if wide:
                before, after = np.uint32(beside[before, 2 * axis]), np.uint32(beside[after, 2 * axis + 1])
            for k in range(values.shape[1]):
                own, one, other = values[n, k], values[before, k], values[after, k]
                sides = (own if np.isnan(one) else one) + (own if np.isnan(other) else other)
                blurred[n, k] = np.float32(0.5) * own + np.float32(0.25) * sides
        values = blurred
    return values
