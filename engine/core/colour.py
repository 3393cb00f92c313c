"""The plate's colour space, and the log-like curve that the engine works on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cleanplate.engine.core.exponentials import exp, log
from cleanplate.engine.core.kernel import Real, inlined, kernel

KNEE = np.float32(0.05)  # scene-linear; the curve is straight below it, so zero and negative values pass
WHITE = np.float32(np.arcsinh(1 / KNEE))
_LARGEST = np.float32(80)  # sinh of more than this overflows float32

Transform = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class ColourSpace:
    """Both transforms take (N, 3) or (N, 1) float32, leave it as it is, and must not clamp."""

    name: str  # identifies the transforms in cache keys
    to_linear: Transform
    from_linear: Transform


@kernel
def _srgb(values: np.ndarray, to_linear: bool) -> np.ndarray:
    result, slope, offset, power = np.empty_like(values), np.float32(12.92), np.float32(0.055), np.float32(2.4)
    for n in range(len(values)):
        value = values[n]
        if to_linear:
            curved = exp(log((value + offset) / np.float32(1.055)) * power)
            result[n] = value / slope if value <= np.float32(0.04045) else curved if value < np.inf else value
        else:
            curved = np.float32(1.055) * exp(log(value) / power) - offset
            result[n] = value * slope if value <= np.float32(0.0031308) else curved if value < np.inf else value
    return result


def _srgb_to_linear(pixels: np.ndarray) -> np.ndarray:
    return _srgb(_flat(pixels), True).reshape(np.shape(pixels))


def _linear_to_srgb(pixels: np.ndarray) -> np.ndarray:
    return _srgb(_flat(pixels), False).reshape(np.shape(pixels))


def _flat(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float32, ["C", "W"]).reshape(-1)  # any other kind of array would be compiled for again


LINEAR = ColourSpace("linear", np.asarray, np.asarray)
SRGB = ColourSpace("sRGB", _srgb_to_linear, _linear_to_srgb)


def colour_channels(channels: int) -> int:
    """How many leading channels are colour: grey with or without alpha has one."""
    return 3 if channels >= 3 else 1


def channel_mean(values: np.ndarray) -> np.ndarray:
    """(...) from (..., C). Several times as fast as numpy's mean over so short an axis."""
    return reduce(np.add, np.moveaxis(values, -1, 0)) / np.float32(values.shape[-1])


def _transformed(pixels: np.ndarray, transform: Transform) -> np.ndarray:
    if transform is np.asarray or not pixels.size:
        return pixels
    rows, colours = pixels.reshape(-1, pixels.shape[-1]), colour_channels(pixels.shape[-1])
    if colours == rows.shape[1]:
        return transform(np.ascontiguousarray(rows)).reshape(pixels.shape)
    rows = rows.copy()
    rows[:, :colours] = transform(np.ascontiguousarray(rows[:, :colours]))
    return rows.reshape(pixels.shape)


def encode(pixels: np.ndarray, space: ColourSpace, gain: np.ndarray | None = None) -> np.ndarray:
    """(..., C) plate values on the working curve: 0 stays 0, diffuse white is 1, and a change of light is an offset.

    `gain` multiplies the colour channels in linear light.
    """
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):  # a plate may hold NaN and infinity
        linear = _transformed(pixels, space.to_linear)
    return _to_curve(_flat(linear), _repeated(gain, pixels.shape[-1]), False).reshape(pixels.shape)


def decode(levels: np.ndarray, space: ColourSpace) -> np.ndarray:
    """The inverse of `encode`."""
    return _transformed(_from_curve(_flat(levels)).reshape(levels.shape), space.from_linear)


def relit(levels: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """(..., colours) levels after a gain in linear light."""
    return _to_curve(_flat(levels), _repeated(gain, levels.shape[-1]), True).reshape(levels.shape)


def _repeated(gain: np.ndarray | None, channels: int) -> np.ndarray:
    """For enough pixels that a loop over them vectorises."""
    gains = np.ones((64, channels), np.float32)
    if gain is not None:
        gains[:, : len(gain)] = gain
    return gains.reshape(-1)


@inlined
def level_of(linear: Real) -> np.float32:
    scaled = np.float32(linear) / KNEE
    return np.copysign(log(abs(scaled) + np.sqrt(scaled * scaled + np.float32(1))), scaled) / WHITE


@inlined
def linear_of(level: Real) -> np.float32:
    rising = exp(min(max(np.float32(level) * WHITE, -_LARGEST), _LARGEST))
    return (rising - np.float32(1) / rising) * (KNEE / np.float32(2))


@kernel
def _to_curve(values: np.ndarray, gains: np.ndarray, are_levels: bool) -> np.ndarray:
    levels = np.empty_like(values)
    for start in range(0, len(values), len(gains)):
        for k in range(np.uint64(min(len(gains), len(values) - start))):
            value = values[np.uint64(start) + k]
            levels[np.uint64(start) + k] = level_of((linear_of(value) if are_levels else value) * gains[k])
    return levels


@kernel
def _from_curve(levels: np.ndarray) -> np.ndarray:
    linear = np.empty_like(levels)
    for n in range(len(levels)):
        linear[n] = linear_of(levels[n])
    return linear
