"""The fringe: the soft edge, hair and motion blur that drawn roto misses. Distances are in a probe's units.

Two things show it. The object's own edge runs along the outline, so the picture changes faster across the outline
there than further out. And other frames show the set at the same place, which the fringe differs from.
"""

import cv2
import numpy as np

from cleanplate.engine.core.colour import channel_mean, colour_channels, encode, relit
from cleanplate.engine.core.sampling import look_up
from cleanplate.engine.core.spans import FRINGE_SPAN
from cleanplate.engine.fill.look.exposure import fit_gain
from cleanplate.engine.fill.proposal import read_cells
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.matting.probes import OFFSETS, RIM, Probes, unit_of
from cleanplate.engine.matting.views import views
from cleanplate.engine.runtime.frames import Frames

_DISTANCES = (1, 2, 4, FRINGE_SPAN)  # frames away, at which the set is looked at
_EVEN = 13  # the offsets that are one unit apart
_STRETCH, _SPOT = 12, 2  # probes either side that are judged together: for the edge, and for the extent
_SLIGHT = 0.004  # on the working curve: a difference that would not show
_STARK = 3.5  # a step this many times its neighbour is a hard edge: no lens gives one
_LOOSE = 1.5  # how much stronger the steps inside a matte are than those outside, where it has room to spare
_THROUGHOUT = 0.85  # roto that covers the object along this share of its outline is trusted everywhere
_MOSTLY = 0.4  # the least share of an outline's uncovered part that a real fringe runs along
_DISTINCT = 1.7  # how many times the usual difference from the set marks the fringe
_HAIR = 7  # the widest fringe of an outline that stands still
_SHUTTER = 0.5  # the share of a frame's movement that blur can reach beyond the outline


def find_fringe(frames: Frames, motion: Motion, frame: int, probes: Probes) -> np.ndarray:
    """(M,) how far beyond the matte the object reaches along each probe; 0 where the matte covers it."""
    covered, edge = read_edge(probes)
    if covered.all():
        return np.zeros(len(covered), np.float32)
    reach = _reach(probes, _unexplained(frames, motion, frame, probes), _speeds(frames, frame, probes)) * ~covered
    # A lone probe is noise, and a fringe is wider than the probes that happen to show it.
    reach = np.median(probes.beside(reach, _SPOT), 0)
    reach = probes.along(probes.beside(reach, _SPOT).max(0), _SPOT)
    reach = np.maximum(reach, edge) * ~covered
    # A loose matte shows no edge at all, and the set beside it differs from other frames here and there by chance.
    return reach * (probes.round(np.where(covered, np.nan, reach >= 0.5)) > _MOSTLY)


def read_edge(probes: Probes) -> tuple[np.ndarray, np.ndarray]:
    """From one frame: (M,) bool where the object's edge is clearly in the matte, and (M,) how far out it lies."""
    steps = _size(np.diff(probes.levels[:, :_EVEN], axis=1))  # step k ends at offset k + 1
    near, whole = probes.along(steps, _STRETCH), probes.round(steps)
    stark = [each[:, RIM] / (each[:, RIM + 1] + _SLIGHT) for each in (near, whole)]
    hard = ~(stark[0] < np.where(stark[1] < _STARK, _STARK, 1.2))

    count = np.bincount(probes.loops)[probes.loops, None]
    raised = whole[:, RIM:-3] > whole[:, -3:].mean(1, keepdims=True) * (1.35 + 3 / np.sqrt(count)) + _SLIGHT / 2
    edge = (raised * np.arange(0.5, raised.shape[1])).max(1)

    inner = [np.fmax.reduce(each[:, :RIM], 1) / (np.fmax.reduce(each[:, RIM:], 1) + _SLIGHT) for each in (near, whole)]
    covered = hard | ((inner[0] > np.where(inner[1] > _LOOSE, 0.8, _LOOSE)) & (edge == 0))
    return covered | (probes.round(covered.astype(np.float32)) > _THROUGHOUT), edge


def _reach(probes: Probes, unexplained: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """(M,) how far the picture differs from the set by more than it does beyond all reach of the object."""
    miss = probes.along(unexplained, _SPOT)
    beyond = _HAIR + 3 + _SHUTTER * speeds[:, None] < OFFSETS
    beyond[:, -2:] = True
    floor = _row_means(probes.along(np.where(beyond, unexplained, np.nan), 2 * _SPOT))
    typical = np.nanmedian(floor) if np.isfinite(floor).any() else np.nan
    limit = _DISTINCT * np.fmax(floor, typical)[:, None] + _SLIGHT
    differs = (miss > limit) & (_HAIR + _SHUTTER * speeds[:, None] >= OFFSETS)
    run = np.logical_and.accumulate(differs[:, RIM:] | np.roll(differs, -1, 1)[:, RIM:], 1) & differs[:, RIM:]
    # The object ends somewhere before the next offset.
    return (run * (OFFSETS[RIM:] > 0) * np.append(OFFSETS[RIM + 1 :], OFFSETS[-1])).max(1)


def draw_fringe(probes: Probes, reach: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W) bool: all within `reach` of the outline, inside the matte too."""
    image = np.zeros(size, np.uint8)
    radii = reach * np.hypot(*probes.strides.T)
    onward = probes.beside(np.arange(len(reach)), 1)[2]
    starts = probes.starts.astype(int).tolist()
    for n in np.flatnonzero(reach >= 0.5):
        cv2.line(image, starts[n], starts[onward[n]], 1, 2 * int(radii[n] + 0.5))
    return image.view(bool)


def _unexplained(frames: Frames, motion: Motion, frame: int, probes: Probes) -> np.ndarray:
    """(M, K) how much each pixel differs from the likest view of the set there; NaN where no frame has one,
    and inside the matte.
    """
    found, unit = np.full(probes.levels.shape[:2], np.nan, np.float32), unit_of(frames.grid.size)
    outside = np.isfinite(probes.levels[..., 0]) & (OFFSETS >= 0)
    own, offsets, cell = probes.levels[outside], np.broadcast_to(OFFSETS, outside.shape)[outside], frames.grid.cell
    # That frame has its fringe too, so a view counts only from further outside its matte.
    least, clear = found[outside], (np.minimum(offsets, 12) + 4) * unit + cell / 2
    for other, track in views(frames, motion, frame, probes.points[outside], _DISTANCES):
        points, _, _, clearance = read_cells(frames.proxy(other).cells, cell, track)
        values = frames.sample(other, points.take(seen := np.flatnonzero(clearance * cell > clear), 0))
        theirs, ours = encode(values[:, : colour_channels(values.shape[1])], frames.space), own.take(seen, 0)
        gain = fit_gain(*(each.compress(offsets[seen] > 2 * _HAIR, 0) for each in (theirs, ours)))
        least[seen] = np.fmin(least[seen], _size(ours - relit(theirs, gain)))
    found[outside] = least
    return found


def _speeds(frames: Frames, frame: int, probes: Probes) -> np.ndarray:
    """(M,) how far the outline moves across itself in a frame."""
    cell, gaps = frames.grid.cell, [np.zeros(len(probes.loops), np.float32)]
    for other in (frame - 1, frame + 1):
        if other in frames.numbers and frames.outline(other).area:
            gaps.append(look_up(frames.proxy(other).cells, cell, probes.starts)[:, -1] * cell)
    return probes.beside(np.max(gaps, 0), 2 * _SPOT).max(0) / unit_of(frames.grid.size)


def _size(change: np.ndarray) -> np.ndarray:
    return np.sqrt(channel_mean(np.square(change)))


def _row_means(values: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    return np.where(known.any(1), np.where(known, values, 0).sum(1) / np.maximum(known.sum(1), 1), np.nan)
