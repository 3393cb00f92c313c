"""From a choice of sources to the clean background at full size: pull, match the look, blend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cleanplate.engine.core.colour import ColourSpace, encode
from cleanplate.engine.core.masks import Masks
from cleanplate.engine.fill.blend import blend
from cleanplate.engine.fill.choice import Choice
from cleanplate.engine.fill.look.detail import lend_detail
from cleanplate.engine.fill.look.edges import soften_edges
from cleanplate.engine.fill.look.interlace import is_combed
from cleanplate.engine.fill.look.reach import rim_screen
from cleanplate.engine.fill.look.shade import lift_shadow
from cleanplate.engine.fill.pull import Patchwork, pull
from cleanplate.engine.fill.region import Region
from cleanplate.engine.runtime.devices import Torch
from cleanplate.engine.runtime.frames import Frames

# Changes a patchwork's gradients, given a reader of the plate, its space, its hidden pixels and its (N, C) levels.
type Styler = Callable[[Callable[[], np.ndarray], ColourSpace, np.ndarray, Region, np.ndarray, Patchwork], None]


@dataclass(frozen=True)
class Renderer:
    frames: Frames
    relight: bool
    gpu: Torch | None  # for the blend
    styler: Styler | None

    def render(
        self, frame: int, masks: Masks, region: Region, choice: Choice, bridge: bool
    ) -> tuple[np.ndarray, Patchwork]:
        """(N, C) levels, and what they were made from. Gaps are filled smoothly with `bridge`, and are NaN without."""
        space = self.frames.space
        own = encode(self.frames.sample(frame, region.points), space)
        patchwork = pull(region, choice.pulled, own.shape[1], space, is_combed(self.frames, frame))
        if bridge and self.styler:  # not on anchors, whose pixels are styled where they end up
            self.styler(partial(self.frames.plate, frame), space, masks.hidden, region, own, patchwork)
        wanted = masks.wanted[region.rows, region.columns]
        if overlay := choice.overlays and pull(region, choice.overlays, own.shape[1], space):
            wanted, own[overlay.pulled] = wanted & ~overlay.pulled, np.nan  # the fill ends freely there
        unknown = wanted & (bridge | patchwork.pulled)
        if self.relight:
            lift_shadow(region, own, patchwork)
        else:
            own[wanted & patchwork.pulled] = patchwork.levels[wanted & patchwork.pulled]
            unknown &= ~patchwork.pulled
        levels = blend(region, patchwork, own, unknown, rim_screen(region, own, patchwork), self.gpu)
        levels[:, : choice.tone.shape[1]] += region.enlarge(choice.tone)
        soften_edges(region, choice.pulled, levels, patchwork)
        if choice.details:
            lend_detail(region, choice, levels, patchwork, space)
        if overlay:
            for ours, theirs in zip((levels, *patchwork), (overlay.levels, *overlay), strict=True):
                ours[overlay.pulled] = theirs[overlay.pulled]
        return levels, patchwork
