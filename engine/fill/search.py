"""Find the frames that show what the hole hides."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.fill.region import Cells
from cleanplate.engine.fill.trace import View, follow, view
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.flow.step import COVERED
from cleanplate.engine.footage import Footage

_CLEAR, _FAR = 2, 12  # cells from the matte for a view to count; the last must be out of the object's shadow too
_MOST_DOUBT = 3  # cells; a track that may be further off would smear
_DENSE = 3  # sources at each spacing


class Found(NamedTuple):
    views: list[View]
    walked: range  # the frames that were looked at


def search(footage: Footage, motion: Motion, cells: Cells, frame: int, window: range, needed: np.ndarray) -> Found:
    """Views from both directions, nearest first, out of the frames in `window`."""
    views, ends = [], []
    for way, end in ((-1, window.start), (1, window.stop - 1)):
        found, reached = _search_one_way(footage, motion, cells, frame, way, end, window, needed)
        views += found
        ends.append(reached)
    return Found(views, range(ends[0], ends[1] + 1))


def _search_one_way(
    footage: Footage, motion: Motion, cells: Cells, frame: int, way: int, end: int, window: range, needed: np.ndarray
) -> tuple[list[View], int]:
    shot = footage.shot
    wanting = np.where(needed, footage.effort.views, 0)  # how many more views each cell can use
    regular: list[View] = []
    spare: list[View] = []
    pending: list[View] = []  # from frames without a matte, which may turn out to be handles
    unseen, other = needed.copy(), frame
    for other, track in follow(motion, cells, frame, way, end):
        proxy = footage.proxy(other)
        if other in window and (shot.source_frames is None or other in shot.source_frames):
            seen = view(other, track, proxy.cells, cells.step)
            seen.colours[(seen.doubt > _MOST_DOUBT * cells.step) | (track[:, COVERED] > 0)] = np.nan
            shown = seen.shown
            if _is_regular(other, frame) and (wanting[shown] > 0).any():
                pending.append(seen)
                wanting -= shown & (seen.clearance > np.where(wanting > 1, _CLEAR, _FAR))
            elif (unseen & shown).any():
                pending.append(seen)
            unseen &= ~shown
        if proxy.has_matte[0] or shot.source_frames is not None:
            for seen in pending:
                (regular if _is_regular(seen.frame, frame) else spare).append(seen)
            pending = []
            if not (wanting > 0).any():
                break
    missing = needed.copy()
    for seen in regular:
        missing &= ~seen.shown
    for seen in spare[::-1]:
        if (missing & seen.shown).any():
            regular.append(seen)
            missing &= ~seen.shown
    return regular, other


def _is_regular(source: int, frame: int) -> bool:
    """Sources thin out with distance, on a fixed grid: neighbouring frames then share them, and few are read."""
    spacing = 1 << max((abs(source - frame) // _DENSE).bit_length() - 1, 0)
    return source % spacing == 0
