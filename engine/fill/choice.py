"""What each cell is taken from.

All the proposals for a cell are fused by their merit, which lowers the error. But a mean of many is soft, so only the
best are pulled at full size, and the rest change their tone alone.
"""

import numpy as np

from cleanplate.engine.core.colour import channel_mean
from cleanplate.engine.core.kernel import kernel
from cleanplate.engine.core.result import Cause
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.check import ERROR_CUES, Checked, as_cue, check
from cleanplate.engine.fill.hole import Hole
from cleanplate.engine.fill.judge import Judge, apply
from cleanplate.engine.fill.proposal import Kind, Proposal
from cleanplate.engine.fill.rim_check import FLOOR

CELL_CUES = len(ERROR_CUES) + 3
_LEARNED = np.float32(0.6)  # of the judge's merit. Real plates are unlike its shots, and the prior makes up the rest
_SOFT = np.float32(2)  # the loss of merit for being blurred, as the log of the variance
_LEAST_SAY = np.float32(0.1)  # against the best proposal's, to be worth pulling
_LEAST_SHARE = np.float32(0.15)  # likewise, of all that is pulled for the cell
_HELD = 32  # pixels from the matte within which a frame is surely in memory
_RESAMPLING = np.float32(0.03)  # of a cell's contrast: what right proposals differ by, as they fall between cells


class Choice:
    """Proposals are added in order of preference; each lot gets only what the earlier ones left."""

    def __init__(self, hole: Hole, judge: Judge, sharers: int, relight: bool) -> None:
        self.hole, self._judge, self._sharers, self._relight = hole, judge, sharers, relight
        self._left = hole.cells.inner.astype(np.float32)
        self.pulled: list[Proposal] = []  # each with its share and its gain
        self.details: list[Proposal] = []  # likewise: those that lend fine detail to the frame's own, smooth, rim
        self.overlays: list[Proposal] = []  # likewise: those whose pixels hide all others, and are no part of the set
        self.tone = np.zeros_like(hole.own)  # (n, colours) to add to what they give
        self.colours = np.zeros_like(hole.own)  # (n, colours) that result
        self.cues = np.zeros((CELL_CUES, len(hole.own)), np.float32)  # of the proposals in each cell, by their shares
        self.shares = {kind: np.zeros_like(self._left) for kind in Kind}  # (n,) each

    @property
    def missing(self) -> np.ndarray:
        """(n,) bool: the hidden cells that are not yet fully provided for."""
        return (self._left > 1e-3) & self.hole.hidden

    @property
    def taken(self) -> np.ndarray:
        """(n,) the share of each cell that is provided for."""
        return self.hole.cells.inner - self._left

    @property
    def causes(self) -> np.ndarray:
        """(n,) uint8: the likeliest `Cause` of each cell's being wrong."""
        shares = self.shares
        says = shares[Kind.INVENTION] + self._left, shares[Kind.BACKGROUND], shares[Kind.DIRECT] + shares[Kind.RIM]
        return np.array([Cause.NEVER_SEEN, Cause.DISAGREEMENT, Cause.DEFORMING], np.uint8)[np.argmax(says, 0)]

    def take(self, proposals: list[Proposal]) -> None:
        """Proposals that claim their shares."""
        if proposals:
            checked = check(self.hole, proposals, self._relight)
            shares = np.stack([each.share for each in proposals], dtype=np.float32)[checked.proposal, checked.cell]
            total = np.bincount(checked.cell, shares, len(self._left)).astype(np.float32)
            shares /= total[checked.cell] + np.float32(1e-20)
            self._add(checked, shares, shares, np.minimum(total, 1))

    def weigh(self, proposals: list[Proposal], claim: np.ndarray) -> None:
        """Proposals that compete, for the (n,) share `claim` of each cell that one of them shows."""
        if not proposals:
            return
        checked = check(self.hole, proposals, self._relight)
        merit = _LEARNED * apply(self._judge.merit, checked.cues)[0] + checked.prior
        if any(each.blur for each in proposals):
            merit -= _SOFT * np.log(1 + 2 * checked.softness)
        merit = blur_listed(_behind_best(merit, checked.starts), checked.beside, False)
        # Wires cross the whole frame, so little of it is held round each, and the rest would have to be read again.
        beyond = np.maximum(checked.clearance * np.float32(self.hole.cells.step / _HELD) - 1, 0)
        remoteness = 4 * np.minimum(beyond, 1) * self.hole.thin[checked.cell]
        smoother = blur_listed(merit - remoteness[:, None], checked.beside, True)  # so that seams are few
        says, steady = (np.exp(_behind_best(each[:, 0], checked.starts)[:, 0]) for each in (merit, smoother))
        is_rim = np.array([each.kind is Kind.RIM for each in proposals])[checked.proposal]
        fused, best, lent = _shares(says, steady, is_rim, checked.starts, self._sharers)
        claim = claim * (np.diff(checked.starts) > 0)
        self.details += _with_shares(checked, lent * (claim * self._left)[checked.cell])
        self._add(checked, fused if self._relight else best, best, claim)

    def _add(self, checked: Checked, fused: np.ndarray, best: np.ndarray, claim: np.ndarray) -> None:
        """`fused` and `best` are each view's (M,) share of its cell."""
        hole, cell, taken = self.hole, checked.cell, (claim * self._left).astype(np.float32)
        self._left = self._left - taken
        self.pulled += _with_shares(checked, best * taken[cell])

        def mean(values: np.ndarray, shares: np.ndarray = fused) -> np.ndarray:
            """(K, n) from (K, M)."""
            return _sums(np.ascontiguousarray(values, np.float32), shares, checked.starts)

        for kind in {each.kind for each in checked.proposals}:
            is_kind = np.array([each.kind is kind for each in checked.proposals])
            self.shares[kind] += taken * mean(is_kind[None, checked.proposal])[0]
        colours = checked.colours.T.copy()
        colour = mean(colours)
        spread, contrast, unity = mean(
            np.stack([np.square(colours - colour.take(cell, 1)).mean(0), checked.contrast, fused])
        )
        spread = np.nan_to_num(blur_listed(np.where(claim > 0, spread, np.nan)[:, None], hole.beside, False)[:, 0])
        tone = (colour - mean(colours, best)) * spread / (spread + _RESAMPLING * contrast + FLOOR)
        tone = np.ascontiguousarray(tone.T)
        # Deep in a hole the proposals are further out of line, and more of their mean is mere blur.
        broad = blur_listed(blur_listed(tone, hole.beside, False), hole.beside, True)
        self.tone += np.where(hole.thin[:, None], tone, broad) * taken[:, None]
        self.colours += (colour * taken).T
        self.cues += taken * np.vstack(
            [mean(checked.cues[ERROR_CUES]), as_cue(np.stack([spread, channel_mean(np.square(tone))])), unity]
        )


def _with_shares(checked: Checked, shares: np.ndarray) -> list[Proposal]:
    """The proposals that get some of the views' (M,) shares."""
    given = np.flatnonzero(shares)
    table = np.zeros((len(checked.proposals), len(checked.starts) - 1), np.float32)
    table[checked.proposal[given], checked.cell[given]] = shares[given]
    return [each._replace(share=row) for each, row in zip(checked.proposals, table, strict=True) if row.max() > 0.01]


@kernel
def _behind_best(merit: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(M, 1): each view's merit, less the best of its cell."""
    behind = np.empty((len(merit), 1), np.float32)
    for n in range(len(starts) - 1):
        best = np.float32(-1e30)
        for m in range(starts[n], starts[n + 1]):
            best = max(best, merit[m])
        for m in range(starts[n], starts[n + 1]):
            behind[m, 0] = max(merit[m] - best, -12)
    return behind


@kernel
def _shares(
    says: np.ndarray, steady: np.ndarray, is_rim: np.ndarray, starts: np.ndarray, sharers: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each view's share of the fusion; of the pull, by how far it beats the best that gets none; and of the detail
    that the best real view lends to the rim.
    """
    fused, best, lent = np.empty_like(says), np.empty_like(says), np.zeros_like(says)
    for n in range(len(starts) - 1):
        views, beaten, lender = range(starts[n], starts[n + 1]), np.float32(2), -1
        for _ in range(sharers + 1):
            runner_up = np.float32(0)
            for m in views:
                runner_up = max(runner_up, steady[m]) if steady[m] < beaten else runner_up
            beaten = runner_up
        total, pulled = np.float32(0), np.float32(0)
        for m in views:
            best[m] = max(steady[m] - max(beaten, _LEAST_SAY), 0) + np.float32(1e-30) * (steady[m] == 1)
            total, pulled = total + says[m], pulled + best[m]
            lender = m if not is_rim[m] and (lender < 0 or steady[m] > steady[lender]) else lender
        least, pulled = _LEAST_SHARE * pulled, np.float32(0)
        for m in views:
            best[m] = max(best[m] - least, 0)
            pulled += best[m]
        for m in views:
            fused[m], best[m] = says[m] / total, best[m] / pulled
            if is_rim[m] and lender >= 0:
                lent[lender] = best[m]
    return fused, best, lent


@kernel
def _sums(values: np.ndarray, shares: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sums = np.empty((len(values), len(starts) - 1), np.float32)
    for k in range(len(values)):
        for n in range(len(starts) - 1):
            total = np.float32(0)
            for m in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
                total += shares[m] * values[k, m]
            sums[k, n] = total
    return sums
