"""The shot's cameras, in overlapping spans of frames: solved from the measured motion, or given by the artist."""

import cv2
import numpy as np

from cleanplate.engine.core.grid import to_plate
from cleanplate.engine.core.spans import CAMERA_SPACING, camera_reach
from cleanplate.engine.errors import InputError
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.geometry.bundle import Bundle, adjust, extend
from cleanplate.engine.geometry.cameras import Cameras
from cleanplate.engine.geometry.gauge import has_relief, settled
from cleanplate.engine.geometry.lens import Lens
from cleanplate.engine.geometry.seen import seen_nearness
from cleanplate.engine.geometry.tracks import Tracks, follow
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.store import Arrays

_TRACKED = 12  # frames each way that a point is followed for
_PARALLAX, _WITH_PARALLAX = 0.2, 0.1  # a miss of the dominant plane, and the share of the matches that must have one
_DRIFT = 0.08  # proxy pixels: a track's error after one frame. It grows with the root of their number
_STRAIGHT, _RIGID = 0.7, 1.1  # in drifts: a miss that leaves no bend to find, and the most that is allowed
_LEVERS = 1, 1, 0.2  # of a move along x, y and z, at a typical distance from the middle of the picture
_WORST_GIVEN = 1  # proxy pixels by which the artist's camera may miss the typical track

type Solved = dict[int, np.ndarray]  # each frame's (3, 4) camera, in the form and the units of `bundle`


class Rig:
    def __init__(self, frames: Frames, motion: Motion) -> None:
        self.frames, self.motion, self.cache = frames, motion, motion.cache.depending_on(frames.recipe)

    def middle(self, frame: int) -> int:
        """That of the span which serves a frame."""
        nearest = (frame + CAMERA_SPACING // 2) // CAMERA_SPACING * CAMERA_SPACING
        way = 1 if nearest > frame else -1
        return frame + way * self.motion.uncut(frame, way, nearest)

    def cameras(self, middle: int) -> Cameras | None:
        """None where the set is flat, or is not rigid."""
        if not (found := self.cache.get(("cameras", middle), lambda: self._solve(middle))):
            return None
        return Cameras(int(found["first"][0]), found["poses"], Lens(found["to_ideal"], found["to_filmed"]))

    def nearness(self, middle: int, frame: int) -> np.ndarray:
        """(h, w, 2) on a frame's cells: the nearness of what it shows, or NaN; and the greatest beside that."""

        def compute() -> Arrays:
            cameras = self.cameras(middle)
            assert cameras
            seen = seen_nearness(cameras, self.frames, self.motion, frame)
            return {"nearness": np.dstack([seen, cv2.dilate(np.nan_to_num(seen, nan=-1e9), np.ones((5, 5)))])}

        return self.cache.get(("nearness", middle, frame), compute)["nearness"]

    @property
    def _to_proxy(self) -> np.ndarray:
        """(3, 3) from the coordinates of `bundle`."""
        height, width = self.frames.grid.blocks(self.frames.grid.scale)
        return np.array([[width, 0, (width - 1) / 2], [0, width, (height - 1) / 2], [0, 0, 1]])

    def _solve(self, middle: int) -> Arrays:
        door, grid = self.frames.door, self.frames.grid
        is_given, sources = door.read("camera", middle) is not None, door.read("distortion", middle)
        if not (self.motion.pairs and (is_given or _has_parallax(self.motion, middle))):
            return {}
        lens = None if sources is None else Lens.from_map(sources, grid.size, grid.scale)
        solved, lens = (self._given if is_given else self._estimated)(middle, lens)
        shifts = [
            np.linalg.norm(solved[frame][:, 3] * _LEVERS / (frame - middle)) for frame in solved.keys() - {middle}
        ]
        if not (shifts and (baseline := np.median(shifts)) > 1e-9):
            return {}
        poses, units = np.tile(np.eye(4), (len(solved), 1, 1)), np.eye(4) * baseline * self._to_proxy[0, 0]
        poses[:, :3], units[:3, :3] = [solved[frame] for frame in sorted(solved)], self._to_proxy
        cameras = Cameras(min(solved), units @ poses @ np.linalg.inv(units), lens)
        if not has_relief(nearness := cameras.nearness(self.motion, middle)):
            return {}
        cameras = cameras if is_given else settled(cameras, self.frames, nearness, middle)
        return {"first": np.array([cameras.first]), "poses": cameras.poses, **lens._asdict()}

    def _estimated(self, middle: int, given: Lens | None) -> tuple[Solved, Lens]:
        """Few points last through a span. So it grows from the middle, with fresh ones every few frames."""
        lens, reach = given or Lens.pinhole(), camera_reach(self.motion.span)
        if not (tracks := self._tracks(middle, min(reach, _TRACKED), lens)):
            return {}, lens
        bundle = adjust(tracks.origin, tracks.points, tracks.drift, solve_bend=False)
        if given is None and _STRAIGHT < (miss := _miss(bundle, tracks)) < 2 * _RIGID:
            # A bend can pass for parallax, so it must earn its place.
            bent = adjust(tracks.origin, tracks.points, tracks.drift, solve_bend=True)
            bundle = bent if _miss(bent, tracks) < 0.85 * miss else bundle
        if not _miss(bundle, tracks) < _RIGID:
            return {}, lens
        if bundle.bend:
            lens = Lens.radial(bundle.bend, self.frames.grid.blocks(self.frames.grid.scale))
        solved = dict(zip(tracks.frames, bundle.cameras, strict=True))
        for way in (-1, 1):
            for frame in range(middle, middle + way * (reach - _TRACKED + 1), way * CAMERA_SPACING)[1:]:
                if frame not in solved or not (tracks := self._tracks(frame, _TRACKED, lens)):
                    break
                if not (new := [other for other in tracks.frames if other not in solved]):
                    break
                pose, unknown = np.vstack([solved[frame], [0, 0, 0, 1]]), np.full((3, 4), np.nan)
                known = np.array([solved.get(other, unknown) for other in tracks.frames]) @ np.linalg.inv(pose)
                if not _miss(bundle := extend(known, tracks.origin, tracks.points, tracks.drift), tracks) < 2 * _RIGID:
                    break
                solved |= {other: bundle.cameras[tracks.frames.index(other)] @ pose for other in new}
        return solved, lens

    def _given(self, middle: int, given: Lens | None) -> tuple[Solved, Lens]:
        grid, lens, reach = self.frames.grid, given or Lens.pinhole(), camera_reach(self.motion.span)
        before, after = (self.motion.uncut(middle, way, middle + way * reach) for way in (-1, 1))
        numbers = range(middle - before, middle + after + 1)
        matrices = np.array([self.frames.door.read("camera", frame) for frame in numbers])
        matrices = np.linalg.inv(to_plate(grid.scale) @ self._to_proxy) @ matrices
        solved = dict(zip(numbers, matrices @ np.linalg.inv(np.vstack([matrices[before], [0, 0, 0, 1]])), strict=True))
        if tracks := self._tracks(middle, min(reach, _TRACKED), lens):
            known = np.array([solved[frame] for frame in tracks.frames])
            errors = extend(known, tracks.origin, tracks.points, tracks.drift).errors[
                tracks.drift > tracks.drift.mean()
            ]
            if errors.size and not (error := np.nanmedian(errors) * self._to_proxy[0, 0]) < _WORST_GIVEN:
                raise InputError(
                    f"The camera does not fit the picture: on frames {tracks.frames[0]}-{tracks.frames[-1]} it misses "
                    f"the set by {error * grid.scale:.1f} pixels, and {_WORST_GIVEN * grid.scale} is the most. Check "
                    "its frame numbers, rotation order, film back and distortion, or leave it out to have one solved."
                )
        return solved, lens

    def _tracks(self, frame: int, reach: int, lens: Lens) -> Tracks | None:
        """In the ideal picture, and the coordinates of `bundle`."""
        found = self.motion.cache.get(("tracks", frame, reach), lambda: follow(self.motion, frame, reach))
        if not found:
            return None
        first, (width, centre) = int(found["first"][0]), (self._to_proxy[0, 0], self._to_proxy[:2, 2])
        points = (lens.ideal(found["points"].reshape(-1, 2)).reshape(found["points"].shape) - centre) / width
        numbers = range(first, first + len(points))
        drift = _DRIFT * np.sqrt(np.maximum(np.abs(np.array(numbers) - frame), 1)) / width
        return Tracks(numbers, points[frame - first], points, drift)


def _miss(bundle: Bundle, tracks: Tracks) -> float:
    """What three tracks in four keep within, in drifts."""
    return float(np.quantile(np.sqrt(np.nanmean(np.square(bundle.errors / tracks.drift[:, None]), 0)), 0.75))


def _has_parallax(motion: Motion, frame: int) -> bool:
    measured = motion.measured(pair := min(frame, motion.pairs[-1]))
    parallax = measured.parallax[frame - pair][measured.strength[frame - pair] > 0.2]
    return bool(np.count_nonzero(np.hypot(*parallax.T) > _PARALLAX) > _WITH_PARALLAX * len(parallax))
