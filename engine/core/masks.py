"""What the artist's mattes mean for one frame: what changes, and what must not be looked at."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from cleanplate.engine.core.grid import to_pixels, widen
from cleanplate.engine.errors import InputError
from cleanplate.engine.shot import Clip

GUARD = 2  # pixels round the matte that may still hold some of the object, since roto is often a little tight


class Mattes(NamedTuple):
    """What the artist drew on one frame, as `Shot` describes it. Each is (H, W) float32."""

    matte: np.ndarray
    holdout: np.ndarray | None
    exclude: np.ndarray | None
    shadow: np.ndarray | None
    patch: np.ndarray | None = None  # the alpha of the painted patches, tracked to this frame


@dataclass(frozen=True)
class Masks:
    """Each is (H, W)."""

    hole: np.ndarray  # bool: the matte, grown
    barred: np.ndarray  # bool: all that is known not to be clean background
    hidden: np.ndarray  # bool: that, and the guard. No source, no motion and no blend boundary comes from here
    wanted: np.ndarray  # bool: where the clean background is worked out
    foreign: np.ndarray | None  # bool: held out or excluded, so not background even on a painted frame
    share: np.ndarray  # bool, or float32 with a feather: how much of the background is replaced
    holdout: np.ndarray | None  # float32 in 0..1
    shadow: np.ndarray | None  # float32 in 0..1

    def guarding(self, blocks: np.ndarray, step: int) -> Masks:
        """With the guard kept only in an (h, w) bool mask of `step`-pixel blocks."""
        hidden = self.barred | (self.hidden & to_pixels(blocks, step, self.hole.shape))
        return replace(self, hidden=hidden, wanted=self.wanted & hidden)


def sized(matte: np.ndarray, frame: int, size: tuple[int, int], name: str = "matte") -> np.ndarray:
    if matte.shape != size:
        raise InputError(f"The {name} of frame {frame} has the shape {matte.shape}, but the plate's is {size}.")
    return matte


def read_matte(clip: Clip, frame: int, size: tuple[int, int]) -> np.ndarray:
    return sized(clip.read(frame), frame, size)


def make_masks(mattes: Mattes, grow: float, feather: float, pixel_aspect: float) -> Masks:
    """With the guard all round the hole."""
    hole = share = barred = mattes.matte > 0
    if (grow or feather) and hole.any():
        outside = _distance(hole, grow + feather, pixel_aspect) - np.float32(grow)
        hole = share = barred = outside <= 1e-3
        if feather:
            ramp = (1 - outside / np.float32(feather + 1)).clip(0, 1) * (outside <= feather)
            share = np.where(hole, 1, ramp * ramp * (3 - 2 * ramp))
            barred = share > 0
    if mattes.patch is not None:
        share, barred = np.maximum(share, mattes.patch), barred | (mattes.patch > 0)

    shadow, holdout = (
        None if soft is None else np.nan_to_num(soft).clip(0, 1) for soft in (mattes.shadow, mattes.holdout)
    )
    if shadow is not None:
        barred = barred | (shadow > 0)
    hidden = wanted = widen(hole, GUARD) | barred
    foreign = None
    if holdout is not None:
        foreign = holdout > 0
        barred, wanted = barred | widen(foreign, 1), wanted & (holdout < 1)
    if mattes.exclude is not None:
        excluded = mattes.exclude > 0
        foreign = excluded if foreign is None else foreign | excluded
        barred, wanted = barred | excluded, wanted & ~excluded
    return Masks(hole, barred, hidden if foreign is None else hidden | barred, wanted, foreign, share, holdout, shadow)


def _distance(mask: np.ndarray, reach: float, pixel_aspect: float) -> np.ndarray:
    """(H, W) distance to the mask in pixel heights, right up to `reach`; infinite where that is clearly passed."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    down, across = int(reach) + 2, int(reach / pixel_aspect) + 2
    window = np.s_[max(top - down, 0) : top + height + down, max(left - across, 0) : left + width + across]
    distance = np.full(mask.shape, np.inf, np.float32)
    if pixel_aspect == 1:
        distance[window] = cv2.distanceTransform((~mask[window]).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    else:
        from scipy.ndimage import distance_transform_edt  # slower, but takes pixels that are not square

        distance[window] = distance_transform_edt(~mask[window], sampling=(1, pixel_aspect))
    return distance
