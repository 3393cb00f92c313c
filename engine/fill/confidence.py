"""The chance that a pixel is right: that its error, blurred over a pixel or two, is too small to see."""

import numpy as np

from cleanplate.engine.core.colour import LINEAR, WHITE, ColourSpace, channel_mean, decode, encode
from cleanplate.engine.core.grid import CELL
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.judge import Perceptron, apply
from cleanplate.engine.fill.proposal import Kind

_VISIBLE = np.float32(10 / 255)  # of the range of an encoded plate
_FINE = 0.6  # in log odds. The blur hides more of a small proxy pixel's error in real shots than in generated ones
_LINEAR_RANGE = np.float32(np.arcsinh(16 / 0.05)) / WHITE  # on the working curve: from black to 16 × white


def cell_cues(choice: Choice, scale: int) -> np.ndarray:
    """(CELL_CUES + 1, n). The more plate pixels lie across a proxy pixel, the less of its error the blur hides."""
    cues = choice.cues / np.maximum(choice.taken, np.float32(1e-6))
    return np.vstack([cues, np.full(cues.shape[1], 1 / scale, np.float32)])


def confidence(choice: Choice, model: Perceptron, space: ColourSpace) -> np.ndarray:
    """(n,) in 0..1. Paint is right by definition, and a cell that nothing provides for takes its neighbours'."""
    taken, painted = choice.taken, choice.shares[Kind.PAINT]
    middle, width = apply(model, cell_cues(choice, scale := choice.hole.cells.step // CELL))
    tolerance = _tolerance(choice.colours / np.maximum(taken, np.float32(1e-6))[:, None], space)
    odds = (np.log(tolerance) - middle) / np.exp(width)
    odds += np.float32(_FINE * (1 / scale - 0.5)) * (taken - choice.shares[Kind.INVENTION])
    chance = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    sure, beside = painted + (taken - painted) * chance, choice.hole.beside
    return (sure + (1 - taken) * sure[beside.T].sum(0) / (taken[beside.T].sum(0) + 1)).clip(0, 1)


def _tolerance(levels: np.ndarray, space: ColourSpace) -> np.ndarray:
    """(n,) on the working curve, at (n, colours) levels."""
    if space.to_linear is LINEAR.to_linear:
        return np.full(len(levels), _VISIBLE * _LINEAR_RANGE)
    values = decode(levels, space)
    steps = channel_mean(encode(values + _VISIBLE / 2, space) - encode(values - _VISIBLE / 2, space))
    return np.maximum(np.nan_to_num(steps), np.float32(1e-4))
