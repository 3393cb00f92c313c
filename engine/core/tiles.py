"""Full-size pixels to pull from. Only the tiles that are needed are kept, and hidden pixels are NaN."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.kernel import inlined, kernel, lean_kernel
from cleanplate.engine.core.sampling import bilinear

TILE = 16
_RADIUS = 3
_TAPS = 2 * _RADIUS
_PHASES = 128
_LARGEST = np.float32(1e15)  # more would overflow on its way to the working curve
_HALF_NAN, _INTEGER_NAN = 0x7E00, 1  # no file of 12 bits or fewer gives 1 in 65,535
_CODES = np.arange(1 << 16, dtype=np.uint16)
# The value of each 16-bit code, by the type that marks the coding: halves, which numba lacks, or a file's integers.
_VALUES = {
    np.dtype(np.uint16): _CODES.view(np.float16).astype(np.float32),
    np.dtype(np.int16): np.where(_CODES == _INTEGER_NAN, np.nan, _CODES / np.float32(65535)).astype(np.float32),
}


def _lanczos() -> np.ndarray:
    """(phases + 1, taps) weights. Lanczos-3 keeps more of the plate's detail than a cubic."""
    distance = np.arange(1 - _RADIUS, _RADIUS + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    weights = np.sinc(distance) * np.sinc(distance / _RADIUS)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_WEIGHTS = _lanczos()


class Tiles(NamedTuple):
    table: np.ndarray  # (rows, columns) int32: each tile's place in `data`. Place 0 is all NaN, for those not kept
    data: np.ndarray  # (n, TILE, TILE, C) float32, or 16-bit codes as in `_VALUES` where that loses nothing
    size: np.ndarray  # the image's H, W

    @classmethod
    def cut(cls, image: np.ndarray, hidden: np.ndarray, wanted: np.ndarray, picture: bool = True) -> Tiles:
        """The `wanted` (rows, columns) tiles of an (H, W, C) image, less its (H, W) hidden pixels.

        A `picture` loses its damaged pixels too: those with NaN or infinity in any channel.
        """
        table = np.where(wanted, np.cumsum(wanted).reshape(wanted.shape), 0).astype(np.int32)
        shape, size = (np.count_nonzero(wanted) + 1, TILE, TILE, image.shape[2]), np.array(image.shape[:2])
        image, codes = np.ascontiguousarray(image), np.empty(shape, np.uint16)
        for coding in _VALUES:
            if _cut(image, hidden, table, picture, np.empty((1, *shape[1:]), np.float32), codes, coding == np.uint16):
                codes[0] = _HALF_NAN if coding == np.uint16 else _INTEGER_NAN
                return cls(table, codes.view(coding), size)
        _cut(image, hidden, table, picture, floats := np.empty(shape, np.float32), codes[:0], False)
        floats[0] = np.nan
        return cls(table, floats, size)

    def without(self, hidden: np.ndarray) -> Tiles:
        """A copy in which the (H, W) hidden pixels are NaN."""
        data, (rows, columns) = self.data.copy(), np.divmod(np.flatnonzero(hidden), hidden.shape[1])
        data[self.table[rows // TILE, columns // TILE], rows % TILE, columns % TILE] = self.data[0, 0, 0]
        return self._replace(data=data)

    def sample(self, points: np.ndarray) -> np.ndarray:
        """(N, C) values at (N, 2) x, y; NaN off the image, in a missing tile, or next to a hidden pixel."""
        flat = self.data.reshape(-1)
        # Each form goes through one compiled function: the floats are the image, or else the values of all the codes.
        floats, bits = (_VALUES[flat.dtype], flat.view(np.uint16)) if flat.itemsize == 2 else (flat, _CODES[:0])
        values, places = np.full((len(points), self.data.shape[3]), np.nan, np.float32), np.empty((_TAPS, _TAPS), int)
        _sample(self.table, floats, bits, self.size, points, _WEIGHTS, places, values)
        return values


@kernel
def tiles_under(points: np.ndarray, height: int, width: int) -> np.ndarray:
    """(rows, columns) bool: the tiles that `Tiles.sample` needs for these points."""
    touched = np.zeros((-(-height // TILE), -(-width // TILE)), np.bool_)
    for n in range(len(points)):
        x, y = points[n, 0], points[n, 1]
        if -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5:
            left, right = max(int(x) + 1 - _RADIUS, 0) // TILE, min(int(x) + _RADIUS, width - 1) // TILE
            top, bottom = max(int(y) + 1 - _RADIUS, 0) // TILE, min(int(y) + _RADIUS, height - 1) // TILE
            touched[top, left] = touched[top, right] = touched[bottom, left] = touched[bottom, right] = True
    return touched


@kernel
def _cut(
    image: np.ndarray,
    hidden: np.ndarray,
    table: np.ndarray,
    picture: bool,
    floats: np.ndarray,
    codes: np.ndarray,
    halves: bool,
) -> bool:
    """Into `floats`. Given `codes`, into those by way of one tile of floats; false once a value does not fit."""
    height, width, channels = image.shape
    source, area = image.reshape(-1), TILE * TILE * channels
    for place in range(table.size):
        down, across = divmod(place, table.shape[1])
        tile, left = table[down, across], across * TILE
        if tile == 0:
            continue
        target, count = floats[0 if len(codes) else tile].reshape(area), min(TILE, width - left)
        for y in range(TILE):
            row = min(down * TILE + y, height - 1)
            start, line, flawed = (row * width + left) * channels, y * TILE * channels, False
            for k in range(count * channels):
                value = source[np.uint64(start + k)]
                target[np.uint64(line + k)] = value
                flawed |= not abs(value) < _LARGEST
            for j in range(count):
                flawed |= hidden[np.uint64(row), np.uint64(left + j)]
            for j in range(TILE if flawed or count < TILE else 0):
                usable = j < count and not hidden[row, left + j]
                for c in range(channels if picture else 0):
                    usable &= abs(target[line + j * channels + c]) < _LARGEST
                for c in range(0 if usable else channels):
                    target[line + j * channels + c] = np.nan
        if len(codes):
            coded = codes[tile].reshape(area)
            if not (_halve(target, coded) if halves else _count(target, coded)):
                return False
    return True


@inlined
def _halve(values: np.ndarray, halves: np.ndarray) -> bool:
    """Write the values as the bits of halves, and say whether halves hold every one exactly. It has no branches."""
    exact = True
    for n in range(len(values)):
        value = values[n]
        # This scale moves the exponent to a half's bias, and makes the same values subnormal.
        bits = np.float32(abs(value) * np.float32(2.0**-112)).view(np.int32) >> 13
        back = np.int32(bits << 13).view(np.float32) * np.float32(2.0**112)
        exact &= np.isnan(value) | ((back == abs(value)) & (bits < 0x7C00))
        halves[n] = _HALF_NAN if np.isnan(value) else bits | (0x8000 if value < 0 else 0)
    return exact


@inlined
def _count(values: np.ndarray, integers: np.ndarray) -> bool:
    """The same as 16-bit integers."""
    exact = True
    for n in range(len(values)):
        steps = min(max(np.float64(values[n]) * 65535, 0.0), 65535.0) if not np.isnan(values[n]) else 0.0
        code = np.int32(steps + 0.5)
        exact &= np.isnan(values[n]) | ((np.float32(code / 65535) == values[n]) & (code != _INTEGER_NAN))
        integers[n] = _INTEGER_NAN if np.isnan(values[n]) else code
    return exact


@inlined
def _value(floats: np.ndarray, bits: np.ndarray, at: int) -> np.float32:
    return floats[bits[np.uint64(at)]] if len(bits) else floats[np.uint64(at)]


@inlined
def _place(table: np.ndarray, size: np.ndarray, y: int, x: int) -> int:
    """How many pixels come before this one in the tiles' data. The image's edges extend."""
    y, x = min(max(y, 0), size[0] - 1), min(max(x, 0), size[1] - 1)
    return (table[np.uint64(y // TILE), np.uint64(x // TILE)] * TILE + y % TILE) * TILE + x % TILE


@lean_kernel
def _sample(
    table: np.ndarray,
    floats: np.ndarray,
    bits: np.ndarray,
    size: np.ndarray,
    points: np.ndarray,
    taps: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
) -> None:
    """Into `values`. `places` is scratch."""
    channels, middle = values.shape[1], _RADIUS - 1
    for n in range(len(points)):
        x, y = points[n, 0], points[n, 1]
        if not (-0.5 <= x <= size[1] - 0.5 and -0.5 <= y <= size[0] - 0.5):
            continue
        left, top = int(x), int(y)
        across, down = int(max(x - left, 0) * _PHASES + 0.5), int(max(y - top, 0) * _PHASES + 0.5)
        if across == 0 and down == 0:
            at = channels * _place(table, size, top, left)
            for c in range(channels):
                values[n, c] = _value(floats, bits, at + c)
            continue
        first, last = left - middle, left + _RADIUS
        for i in range(_TAPS):
            row = top + i - middle
            if first < 0 or last >= size[1]:
                for j in range(_TAPS):
                    places[i, j] = channels * _place(table, size, row, first + j)
            else:  # the row lies in one tile or two
                start, end = channels * _place(table, size, row, first), channels * _place(table, size, row, last)
                for j in range(_TAPS):
                    from_start, from_end = j * channels, (_TAPS - 1 - j) * channels
                    places[i, j] = start + from_start if first % TILE + j < TILE else end - from_end
        for c in range(channels):
            total = np.float32(0)
            for i in range(_TAPS):
                line = np.float32(0)
                for j in range(_TAPS):
                    line += taps[across, j] * _value(floats, bits, places[i, j] + c)
                total += taps[down, i] * line
            p, q = (
                _value(floats, bits, places[middle, middle] + c),
                _value(floats, bits, places[middle, middle + 1] + c),
            )
            r, s = (
                _value(floats, bits, places[middle + 1, middle] + c),
                _value(floats, bits, places[middle + 1, middle + 1] + c),
            )
            if np.isnan(total):  # a hidden pixel is near: the four nearest may still be visible
                u, v = np.float32(across / _PHASES), np.float32(down / _PHASES)
                values[n, c] = bilinear(p, q, r, s, u, v)
            else:
                # The negative lobes would ring black beside a highlight, so overshoot is held to the scale
                # of the darkest neighbour.
                low, high = min(min(p, q), min(r, s)), max(max(p, q), max(r, s))
                slack = np.float32(0.15) * min(high - low, abs(low))
                values[n, c] = min(max(total, low - slack), high + slack)
