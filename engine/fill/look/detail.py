"""Fine detail for what was continued from the rim, which is smooth. The best real view of the place lends it."""

import numpy as np

from cleanplate.engine.core.colour import ColourSpace, channel_mean
from cleanplate.engine.core.sampling import blur_listed
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.pull import Patchwork, pull
from cleanplate.engine.fill.region import Region
from cleanplate.engine.fill.rim_check import rim_contrast

_WHOLE = 1.3  # the finest band holds only part of the detail that the rim lacks
_STRONGEST = 0.6  # of the rim's contrast. The lender may be out of line, and its edges must not show as ghosts


def lend_detail(region: Region, choice: Choice, levels: np.ndarray, patchwork: Patchwork, space: ColourSpace) -> None:
    """Add to the colour of (N, C) levels, in place, and note the grain that comes with it."""
    lent, colours = pull(region, choice.details, levels.shape[1], space), choice.tone.shape[1]
    picture = np.where(lent.pulled[:, None], lent.levels[:, :colours], np.float32(np.nan))
    fine = _WHOLE * np.nan_to_num(picture - blur_listed(picture, region.beside, False))
    by_cell = np.stack([sum(each.share for each in choice.details), _STRONGEST * np.sqrt(rim_contrast(choice.hole))], 1)
    share, most = region.enlarge(by_cell).T
    share = share * most / (np.sqrt(np.square(most) + channel_mean(np.square(fine))) + np.float32(1e-9))
    levels[:, :colours] += share[:, None] * fine
    patchwork.grain[:] += np.square(share) * lent.grain
