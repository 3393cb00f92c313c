"""Two very small perceptrons that weigh the check's cues. They were trained on generated shots, and need no torch."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from cleanplate.engine.core.kernel import inlined, kernel
from cleanplate.engine.core.lanes import WIDTH, filled, load, store

type Perceptron = list[np.ndarray]  # each layer's (outputs, inputs + 1) weights, with the bias last

_BATCH = 4 * WIDTH  # samples whose sums stay in the processor's registers


class Judge(NamedTuple):
    merit: Perceptron  # from a proposal's cues to the log of its say in the cell
    error: Perceptron  # from a cell's cues to the middle and the log width of its log error's logistic distribution

    @classmethod
    def load(cls, path: Path) -> Judge:
        layers = safetensors.numpy.load_file(path)
        return cls(*([layers[name] for name in sorted(layers) if name.startswith(part)] for part in cls._fields))


def apply(perceptron: Perceptron, inputs: np.ndarray) -> np.ndarray:
    """(outputs, M) from (inputs, M)."""
    first, second, last = perceptron
    return _apply(first, second, last, np.ascontiguousarray(inputs, np.float32))


@inlined
def _layer(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, floor: float) -> None:
    """Both are flat, a batch to a row. BLAS would start threads of its own."""
    for j in range(len(weights)):
        a = b = c = d = filled(weights[j, -1])
        for i in range(weights.shape[1] - 1):
            weight, at = weights[j, i], i * _BATCH
            a, b = a + weight * load(inputs, at), b + weight * load(inputs, at + WIDTH)
            c, d = c + weight * load(inputs, at + 2 * WIDTH), d + weight * load(inputs, at + 3 * WIDTH)
        for part, sums in enumerate((a, b, c, d)):
            store(outputs, j * _BATCH + part * WIDTH, sums)
    for k in range(len(outputs)):
        outputs[k] = max(outputs[k], np.float32(floor))


@kernel
def _apply(first: np.ndarray, second: np.ndarray, last: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    count = inputs.shape[1]
    batch, hidden = np.zeros(len(inputs) * _BATCH, np.float32), np.zeros(len(first) * _BATCH, np.float32)
    deeper, ends = np.zeros(len(second) * _BATCH, np.float32), np.zeros(len(last) * _BATCH, np.float32)
    outputs = np.empty((len(last), count), np.float32)
    for start in range(0, count, _BATCH):
        size = min(_BATCH, count - start)
        for i in range(len(inputs)):
            for m in range(size):
                batch[np.uint64(i * _BATCH + m)] = inputs[i, np.uint64(start + m)]
        _layer(first, batch, hidden, 0.0)
        _layer(second, hidden, deeper, 0.0)
        _layer(last, deeper, ends, -1e30)
        for j in range(len(last)):
            for m in range(size):
                outputs[j, start + m] = ends[j * _BATCH + m]
    return outputs
