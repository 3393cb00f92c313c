"""A finished picture of the background to pull from: an anchor, or the artist's paint."""

from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.colour import colour_channels
from cleanplate.engine.core.grid import Grid, block_any, spread, to_pixels, widen
from cleanplate.engine.core.tiles import TILE, Tiles
from cleanplate.engine.fill.proposal import Kind, Proposal, no_origin, read_cells
from cleanplate.engine.runtime.store import Arrays


class Still(NamedTuple):
    frame: int
    pixels: Tiles  # in the plate's space
    cells: np.ndarray  # (h, w, colours + 1): as in `Proxy`, but the last channel is the share of each that it covers
    origin: Tiles | None = None  # 4 channels, as in `Sampler`. None if no pixel is from the plate

    def propose(self, kind: Kind, track: np.ndarray, step: int) -> Proposal:
        """It claims all that it covers."""
        points, doubt, colours, cover = read_cells(self.cells, step, track)
        share, clearance = np.where(np.isfinite(colours[:, 0]), cover, 0), np.full_like(cover, np.inf)
        return Proposal(kind, self.frame, self.sample, points, doubt, colours, clearance, share)

    def sample(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `Sampler`."""
        nearest = np.rint(points).clip(0, self.pixels.size[::-1].astype(np.float32) - 1)
        return self.pixels.sample(points), self.origin.sample(nearest) if self.origin else no_origin(len(points))

    def pack(self) -> Arrays:
        origin = {"origin_table": self.origin.table, "origin": self.origin.data} if self.origin else {}
        return self.pixels._asdict() | {"cells": self.cells} | origin

    @classmethod
    def unpack(cls, frame: int, arrays: Arrays) -> Still:
        pixels = Tiles(arrays["table"], arrays["data"], arrays["size"])
        origin = Tiles(arrays["origin_table"], arrays["origin"], pixels.size) if "origin" in arrays else None
        return cls(frame, pixels, arrays["cells"], origin)


def tiles_round(cells: np.ndarray, grid: Grid) -> np.ndarray:
    """The tiles under an (h, w) bool mask of cells, and two cells beyond."""
    return block_any(to_pixels(widen(cells, 2), grid.cell, grid.size), TILE)


def with_plate_channels(colour: np.ndarray, plate: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """(H, W, 3) RGB given the plate's channels. Those after colour run smoothly in from round the hidden pixels."""
    colours = colour_channels(plate.shape[2])
    colour = colour if colours == 3 else colour.mean(2, keepdims=True)
    if plate.shape[2] == colours:
        return np.ascontiguousarray(colour)
    known = ~hidden & np.isfinite(plate[..., colours:]).all(2)
    return np.dstack([colour, spread(plate[..., colours:], known.astype(np.float32))])
