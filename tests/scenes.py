"""Small generated shots whose background is known."""

import cv2
import numpy as np

SIZE = (96, 128)  # H, W
OBJECT = np.float32([6, 0, 5])  # a colour that no background has


def texture(size, seed=0, contrast=0.5):
    """(H, W, 3) scene-linear detail at every scale."""
    random = np.random.default_rng(seed)
    field = np.zeros((*size, 3), np.float32)
    for blur in (1.2, 2.5, 6):
        layer = cv2.GaussianBlur(random.standard_normal((*size, 3), np.float32), (0, 0), blur)
        field += (layer + 2 * layer.mean(2, keepdims=True)) * blur
    return 0.25 * np.exp(contrast * field / field.std())


def film(world, offsets, size=SIZE):
    """(T, H, W, C): the world seen with its x, y `offsets` at the top left."""
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    cameras = [np.float32([[1, 0, x], [0, 1, y]]) for x, y in offsets]
    return np.stack(
        [cv2.warpAffine(world, each, size[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT) for each in cameras]
    )


def pan(frames=9, speed=(2, 0), size=SIZE, seed=0):
    """The background moves by minus `speed` pixels a frame."""
    world = texture((size[0] + 16 + int(abs(speed[1]) * frames), size[1] + 16 + int(abs(speed[0]) * frames)), seed)
    return film(world, [(8 + speed[0] * time, 8 + speed[1] * time) for time in range(frames)], size)


def discs(centres, radius=12, size=SIZE):
    """(T, H, W) bool: a disc at each x, y."""
    y, x = np.indices(size)
    return np.stack([np.hypot(x - across, y - down) <= radius for across, down in centres])


def crossing(frames=9, radius=12, size=SIZE):
    """A disc that crosses the middle of the frame from left to right."""
    return discs([(x, size[0] / 2) for x in np.linspace(0.25, 0.75, frames) * size[1]], radius, size)


def with_object(truth, mattes, colour=OBJECT):
    alpha = np.broadcast_to(mattes, truth.shape[:3]).astype(np.float32)[..., None]
    return np.where(alpha > 0, truth + alpha * (colour - truth), truth)


def hardening(frames):
    """The light grows harder from frame to frame."""
    return 0.25 * (frames.clip(1e-3) / 0.25) ** np.geomspace(0.5, 2, len(frames), dtype=np.float32)[:, None, None, None]


def with_grain(frames, strength, seed=0):
    """Photon noise, fresh on every frame. `strength` may differ by channel."""
    noise = np.random.default_rng(seed).standard_normal(frames.shape, np.float32)
    return frames + noise * np.float32(strength) * np.sqrt(frames)


def error(result, truth, where):
    """RMS difference inside a mask on a log-like curve: 0.01 is about 1% of the light."""
    difference = np.arcsinh(result / 0.05) - np.arcsinh(truth / 0.05)
    return float(np.sqrt(np.square(difference[np.broadcast_to(where, difference.shape[:-1])]).mean()))
