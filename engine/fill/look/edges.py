"""Depth edges. Each pixel is pulled from one surface, so an edge would be harder than any lens films it."""

import numpy as np

from cleanplate.engine.core.grid import CELL, to_proxy
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.proposal import Proposal
from cleanplate.engine.fill.pull import Patchwork
from cleanplate.engine.fill.region import Region
from cleanplate.engine.geometry.planes import SAME


def soften_edges(region: Region, pulled: list[Proposal], levels: np.ndarray, patchwork: Patchwork) -> None:
    """Mix the two sides of each edge in (N, C) levels, in place, over about the proxy pixel that it is known to."""
    if not (solid := [(each.depth, each.share) for each in pulled if each.depth]):
        return
    scale, beside = region.cells.step // CELL, region.beside
    nearness = solid[0][0].at(to_proxy(region.points, scale))[0]
    is_edge = (np.abs(nearness[beside.T] - nearness) > SAME).any(0)
    if not is_edge.any():
        return
    both = blur_listed(np.column_stack([levels, is_edge]), beside, False)
    both = blur_listed(both, beside, False) if scale > 1 else both
    share = np.minimum(2 * both[:, -1], 1) * region.enlarge(np.sum([share for _, share in solid], 0)[:, None])[:, 0]
    levels += share[:, None] * (both[:, :-1] - levels)
    patchwork.grain[:] *= 1 - 0.9 * share
