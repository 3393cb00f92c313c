"""Half floats."""

import cv2
import numpy as np


def from_halves(halves: np.ndarray) -> np.ndarray:
    """As float32. OpenCV uses the processor's own conversion, and is five times as fast as numpy."""
    if halves.size <= 4:  # OpenCV would take it for a scalar
        return halves.astype(np.float32)
    return cv2.multiply(halves.reshape(1, -1), np.ones(1), dtype=cv2.CV_32F).reshape(halves.shape)
