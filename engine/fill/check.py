"""The check, which is the same for every source.

Does a proposal, carried a little past the hole, reproduce what the frame shows there? Do the other proposals agree?
Is its picture lit and as sharp as this one, and how far has it come? The answers are cues, which the `judge` weighs.
"""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.proposal import Kind, Proposal
from cleanplate.engine.fill.rim_check import (
    CONTRAST,
    COVER,
    FLOOR,
    GREY,
    MISS,
    TINT,
    against_rim,
    rim_contrast,
    with_gain,
)

CUES = 25
# The rows of the cues that are used by name. `_cues` lists them all.
_MISS, _DISSENT, _NEAREST, _DETAIL, _RIM_CONTRAST, _WHOLE_MISS = 0, 2, 3, 4, 5, 6
_HOPS, _DOUBT, _CLEARANCE, _IS_RIM, _IS_INVENTED = 9, 10, 11, 23, 24
_TINT, _SHADE, _EVENLY_DARK = 16, 17, 21
# The columns of a view's notes, after those of `against_rim`, whose tint is here the mean of its colours.
_OFF_BY, _CLEAR_BY, _SAY, _NOTES = range(TINT + 1, TINT + 5)
# Those that speak of the error itself. How they relate to it is the same in real shots as in generated ones.
ERROR_CUES = [_MISS, _DISSENT, _NEAREST, _DETAIL, _RIM_CONTRAST, _IS_RIM, _IS_INVENTED]
_FADE = np.float32(4)  # cells over which a mismatch at the rim stops saying anything of the inside
_KINDS = Kind.DIRECT, Kind.RIM, Kind.INVENTION


class Checked(NamedTuple):
    """The M views of a hole's n cells, cell by cell. A view is an inner cell as one proposal shows it."""

    proposals: list[Proposal]  # each with its gain
    cell: np.ndarray  # (M,)
    proposal: np.ndarray  # (M,)
    starts: np.ndarray  # (n + 1,) where each cell's views start
    beside: np.ndarray  # (M, 4) the same proposal's views of the neighbouring cells, as `blur_listed` takes them
    colours: np.ndarray  # (M, colours): relit, and brought to the frame's level near the rim
    contrast: np.ndarray  # (M,) mean square step to the neighbouring cells
    cues: np.ndarray  # (CUES, M), each of about unit size

    @property
    def clearance(self) -> np.ndarray:
        """(M,) cells from each view to the matte of its frame."""
        return np.exp(self.cues[_CLEARANCE] + 1) - 1

    @property
    def softness(self) -> np.ndarray:
        """(M,) proxy pixels squared by which each view is more blurred than the frame."""
        table = np.zeros((len(self.proposals), len(self.starts) - 1), np.float32)
        for row, each in zip(table, self.proposals, strict=True):
            if each.blur:
                row[:] = each.blur.excess
        return table[self.proposal, self.cell]

    @property
    def prior(self) -> np.ndarray:
        """(M,) a plain merit: for fitting the rim and the other views, from near, out of shadow and real."""
        cues = self.cues
        shadowed = -cues[_EVENLY_DARK] * (-cues[_SHADE] - 1).clip(0, 1)
        return (
            -cues[_MISS]
            - 0.75 * (cues[_DISSENT] + cues[_HOPS])
            - 0.5 * (cues[_WHOLE_MISS] + cues[_DOUBT] + cues[_IS_RIM])
            - 4 * shadowed
        )


def as_cue(squares: np.ndarray) -> np.ndarray:
    """Mean squares on the working curve, at about unit size. It works in place."""
    squares += FLOOR
    np.log(squares, out=squares)
    squares *= np.float32(1 / 3)
    squares += np.float32(2.3)
    return squares


def check(hole: Hole, proposals: list[Proposal], relight: bool) -> Checked:
    proposals = [with_gain(hole, each, relight) for each in proposals]
    shown = np.stack([each.shown for each in proposals]) & hole.cells.inner
    numbers, cell, proposal, starts, beside = _views(shown, hole.beside)
    colours, notes = (np.empty((len(cell), width), np.float32) for width in (hole.own.shape[1], _NOTES))
    contrast, traits = rim_contrast(hole), np.empty((len(proposals), 4 + len(_KINDS)), np.float32)
    for each, row, places, trait in zip(proposals, shown, numbers, traits, strict=True):
        assert each.gain is not None
        relit, found, (whole_miss, own_sharpness, sharpness) = against_rim(hole, each, chosen := np.flatnonzero(row))
        doubt, clearance = (np.ascontiguousarray(one, np.float32) for one in (each.doubt, each.clearance))
        hops, stops = abs(each.frame - hole.frame), np.abs(np.log2(each.gain)).max()
        _note(chosen, places, relit, found, doubt, clearance, hole.depth, contrast, hops, colours, notes)
        trait[:] = hops, whole_miss, stops, np.log(sharpness / own_sharpness), *(each.kind is kind for kind in _KINDS)

    agreement, usual = _agreement(colours, starts, notes)
    smooth = blur_listed(blur_listed(agreement, beside, False), beside, True)
    of_cells = np.stack([contrast, hole.depth, hole.thickness, np.diff(starts), hole.casting], 1, dtype=np.float32)
    cues = _cues(cell, proposal, notes, agreement, smooth, usual, of_cells, traits, hole.cells.step)
    detail = cues[_DETAIL].copy()
    as_cue(cues[:_HOPS])
    np.log(sizes := cues[_HOPS:_TINT], out=sizes)
    sizes -= 1
    return Checked(proposals, cell, proposal, starts, beside, colours, detail, cues)


@kernel
def _note(
    chosen: np.ndarray,
    places: np.ndarray,
    relit: np.ndarray,
    found: np.ndarray,
    doubt: np.ndarray,
    clearance: np.ndarray,
    depth: np.ndarray,
    contrast: np.ndarray,
    hops: int,
    colours: np.ndarray,
    notes: np.ndarray,
) -> None:
    """Put what `against_rim` found of one proposal's `chosen` cells into its views' rows of `colours` and `notes`."""
    for k in range(len(chosen)):
        n = np.uint64(chosen[k])
        m, cover, tint = np.uint64(places[n]), found[k, COVER], np.float32(0)
        reach = cover / (np.float32(1) + (depth[n] / _FADE) * (depth[n] / _FADE))
        for c in range(colours.shape[1]):
            colours[m, c] = relit[n, c] + found[k, TINT + c] * reach
            tint += found[k, TINT + c] / np.float32(colours.shape[1])
        notes[m, MISS] = miss = (found[k, MISS] if cover > 0 else contrast[n]) + FLOOR
        notes[m, CONTRAST], notes[m, COVER], notes[m, GREY] = found[k, CONTRAST], cover, found[k, GREY]
        notes[m, TINT], notes[m, _OFF_BY], notes[m, _CLEAR_BY] = tint, doubt[n], clearance[n]
        notes[m, _SAY] = np.float32(1) / (miss * np.float32(1 + hops))


@kernel
def _cues(
    cell: np.ndarray,
    proposal: np.ndarray,
    notes: np.ndarray,
    agreement: np.ndarray,
    smooth: np.ndarray,
    usual: np.ndarray,
    of_cells: np.ndarray,
    traits: np.ndarray,
    step: int,
) -> np.ndarray:
    """(CUES, M): nine mean squares and seven sizes, whose logs are yet to be taken; three slopes; and the rest."""
    cues, one = np.empty((CUES, len(cell)), np.float32), np.float32(1)
    for m in range(len(cell)):
        n, v = np.uint64(cell[m]), np.uint64(proposal[m])
        cues[_MISS, m], cues[1, m], cues[_DISSENT, m] = notes[m, MISS], agreement[m, 0], smooth[m, 0]
        cues[_NEAREST, m], cues[_DETAIL, m], cues[_RIM_CONTRAST, m] = smooth[m, 1], smooth[m, 2], of_cells[n, 0]
        cues[_WHOLE_MISS, m], cues[7, m], cues[8, m] = traits[v, 1], usual[m, 0], usual[m, 1]

        cues[_HOPS, m] = one + traits[v, 0]
        cues[_DOUBT, m] = one + np.float32(4) * min(notes[m, _OFF_BY] / np.float32(step), np.float32(16))
        cues[_CLEARANCE, m] = one + min(notes[m, _CLEAR_BY], np.float32(32))
        cues[12, m], cues[13, m], cues[14, m] = one + of_cells[n, 1], one + of_cells[n, 2], one + of_cells[n, 3]
        cues[15, m] = one + np.float32(8) * traits[v, 2]

        shade = smooth[m, 3]
        for row, slope in (_TINT, notes[m, TINT]), (_SHADE, shade), (18, traits[v, 3] / np.float32(12)):
            cues[row, m] = np.float32(50) * slope / np.sqrt(one + np.float32(50) * abs(slope))

        evenness = shade * abs(shade) / (smooth[m, 4] + np.float32(25) * FLOOR)  # near -1 in the object's shadow
        cues[19, m], cues[20, m] = notes[m, COVER], evenness
        # Round a wire or a marker, what is evenly darker than the set is far more often a performer's clothes.
        cues[_EVENLY_DARK, m] = min(evenness + np.float32(0.5), np.float32(0)) * np.float32(4) * of_cells[n, 4]
        cues[22, m], cues[_IS_RIM, m], cues[_IS_INVENTED, m] = traits[v, 4], traits[v, 5], traits[v, 6]
    return cues


@kernel
def _views(
    shown: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From (V, n) bool: each view's (V, n) number, and then the first arrays of `Checked`."""
    proposals, count = shown.shape
    total, numbers = shown.sum(), np.empty(shown.shape, np.int32)
    cell, proposal, starts = np.empty(total, np.intp), np.empty(total, np.intp), np.zeros(count + 1, np.intp)
    for n in range(count):
        m = starts[n]
        for v in range(proposals):
            if shown[v, n]:
                numbers[v, n], cell[m], proposal[m] = m, n, v
                m += 1
        starts[n + 1] = m
    beside = np.empty((total, 4), np.int32)
    for m in range(total):
        for side in range(4):
            other = neighbours[cell[m], side]
            beside[m, side] = numbers[proposal[m], other] if shown[proposal[m], other] else m
    return numbers, cell, proposal, starts, beside


@kernel
def _agreement(colours: np.ndarray, starts: np.ndarray, notes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(M, 5) for each view: its mean squares to the others' mean and to the nearest other, or else its contrast; its
    contrast; and how much brighter it is than the view furthest from the matte, and so from its shadow, and the square
    of that. Then (M, 2) for its cell: the least miss and the mean contrast.
    """
    found, usual = np.empty((len(colours), 5), np.float32), np.empty((len(colours), 2), np.float32)
    last, weight = colours.shape[1] - 1, np.float32(1 / 3)  # grey counts as three equal colours
    for n in range(len(starts) - 1):
        first, stop = np.uint64(starts[n]), np.uint64(starts[n + 1])
        clearest, least, detail = first, np.float32(1e9), np.float32(0)
        for m in range(first, stop):
            clearest = np.uint64(m) if notes[m, _CLEAR_BY] > notes[clearest, _CLEAR_BY] else clearest
            least, detail = min(least, notes[m, MISS]), detail + notes[m, CONTRAST] / np.float32(stop - first)
        for m in range(first, stop):
            nearest = np.float32(1e9)
            total = red = green = blue = np.float32(0)
            for other in range(first, stop):
                if other != m:
                    r, g = colours[other, 0] - colours[m, 0], colours[other, last // 2] - colours[m, last // 2]
                    b, say = colours[other, last] - colours[m, last], notes[other, _SAY]
                    red, green, blue, total = red + say * r, green + say * g, blue + say * b, total + say
                    nearest = min(nearest, r * r + g * g + b * b)
            alone, contrast, shade = total == 0, notes[m, CONTRAST], notes[m, GREY] - notes[clearest, GREY]
            found[m, 0] = contrast if alone else weight * (red * red + green * green + blue * blue) / (total * total)
            found[m, 1] = contrast if alone else weight * nearest
            found[m, 2], found[m, 3], found[m, 4] = contrast, shade, shade * shade
            usual[m, 0], usual[m, 1] = least, detail
    return found, usual
