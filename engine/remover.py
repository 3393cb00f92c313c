"""The engine's front door: a shot and its settings, from which any frame can be filled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from cleanplate.engine.core.result import Fill
from cleanplate.engine.core.spans import common, first_pass_span, frames_needed, joined, shortest_leap
from cleanplate.engine.errors import InputError
from cleanplate.engine.fill.anchors import Anchors
from cleanplate.engine.fill.frame import Filler
from cleanplate.engine.fill.judge import Judge
from cleanplate.engine.fill.look.grain_meter import GrainMeter
from cleanplate.engine.fill.passes import render_passes
from cleanplate.engine.fill.policy import Policy
from cleanplate.engine.fill.render import Renderer
from cleanplate.engine.flow.motion import Motion
from cleanplate.engine.flow.tracker import Tracker
from cleanplate.engine.matting.finder import Finder
from cleanplate.engine.matting.patches import Patches
from cleanplate.engine.matting.probes import lay_probes
from cleanplate.engine.matting.widened import Widened, fingerprint, unpack
from cleanplate.engine.models import Models
from cleanplate.engine.runtime.devices import choose_gpu
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.machine import one_thread, plan_memory, within_memory
from cleanplate.engine.runtime.reads import INPUTS, Read, recording
from cleanplate.engine.runtime.store import Store, digest
from cleanplate.engine.runtime.workers import Cancel, Progress, in_parallel, watched
from cleanplate.engine.settings import FILE_SETTINGS, Pass, Settings
from cleanplate.engine.shot import Shot

_SCOUTED = 8  # frames between those that are asked which anchors they need: neighbours need the same


class Remover:
    """It reads only what each frame needs, and a frame is the same whichever others are filled. Thread-safe.

    `store` keeps the analysis and `tiles` the full-size pixels. Both can be shared between removers, since an
    entry is used only while all that it was made from is unchanged. `judge` is for training one.
    """

    def __init__(
        self,
        shot: Shot,
        settings: Settings | None = None,
        store: Store | None = None,
        tiles: Store | None = None,
        judge: Judge | None = None,
    ) -> None:
        self.shot, self.settings = shot, (settings := within_memory(settings or Settings()))
        self._check(shot.paint_frames, "Paint frame")
        gpu = choose_gpu("cuda") if settings.device == "cuda" else None  # the blend is not known to be faster there
        budget, models = plan_memory(shot.size, settings, store is not None), Models(settings)
        judge = judge or models.judge
        drawn = frames = Frames(shot, settings, budget, store, tiles, lay_probes if settings.grow == "auto" else None)
        # Both passes use this motion. To measure it again without the shadows would gain under half a decibel.
        self.motion = Motion(drawn, drawn.cache, settings, models.flow, budget.threads)
        self._find = Finder(drawn, self.motion, settings)
        if first_pass_span(settings):
            frames = Widened(drawn, self._find, settings.effects, settings.flow, models.flow.stamps, shot.frames)
        self._threads, self._frames = budget.threads, frames

        choices = settings.model_dump(exclude={"grain", "device", "memory", *FILE_SETTINGS})
        recipe = (
            choices,
            models.stamps,
            shot.frames,
            shot.source_frames,
            painted := tuple(sorted(set(shot.paint_frames) - set(shot.approved_frames))),
            shot.vectors is None,
        )
        self._recipe, cache = digest(frames.recipe, recipe, settings.grain), frames.cache.depending_on(recipe)
        renderer = Renderer(frames, settings.lighting == "match", gpu, models.styler)
        anchors = Anchors(frames, cache, renderer, settings.quality, models.inpainter)
        tracker = Tracker(drawn, self.motion, shortest_leap(settings))
        self._patches = Patches(frames, tracker, painted if shot.paint else ())
        policy, meter = (
            Policy(shot, settings, frames, tracker, cache, judge, anchors),
            GrainMeter(frames, self.motion),
        )
        self.filler = Filler(frames, policy, renderer, judge, meter, settings.grain, budget.room)

    def run(
        self,
        frames: Sequence[int],
        deliver: Callable[[Fill], object],
        progress: Progress | None = None,
        cancel: Cancel | None = None,
    ) -> None:
        """Fill the frames on all cores. `deliver` is called on the worker threads, and not strictly in order."""
        self._check(frames)
        with one_thread(), watched(frames, progress, cancel) as finished:

            def work(frame: int) -> None:
                deliver(self._fill(frame))
                finished(frame)

            in_parallel(work, frames, self._threads)

    def fill(self, frame: int, cancel: Cancel | None = None) -> Fill:
        self._check([frame])
        with one_thread(), watched(cancel=cancel):
            return self._fill(frame)

    def analyse(self, frames: Sequence[int], progress: Progress | None = None, cancel: Cancel | None = None) -> None:
        """Measure the motion from each of these frames to the next, into the store. Chunks of a shot share no work."""
        self._check(frames)
        with one_thread(), watched(frames, progress, cancel) as finished:
            for start in range(0, len(frames), 4 * self._threads):
                batch = frames[start : start + 4 * self._threads]
                self.motion.measure([frame for frame in batch if frame + 1 in self.shot.frames])
                for frame in batch:
                    self._frames.share_tiles(frame)
                    finished(frame)

    def make_anchors(self, progress: Progress | None = None, cancel: Cancel | None = None) -> None:
        """The shot-wide step: complete the motion, and make the anchors that the fills will share."""
        frames = sorted({*self.shot.frames[::_SCOUTED], self.shot.frames[-1]})
        with one_thread(), watched(frames, progress, cancel) as finished:

            def work(frame: int) -> None:
                self.filler.prepare(frame)
                finished(frame)

            in_parallel(work, frames, self._threads)

    def passes(self, fill: Fill, names: Iterable[Pass]) -> dict[str, np.ndarray]:
        """(H, W) float32 channels, named as in `PASS_CHANNELS`."""
        return render_passes(fill, names, self.motion, self.shot.size)

    def frames_needed(self, frame: int) -> list[range]:
        """All that filling a frame may read. To read another is an error."""
        shot = self.shot
        return frames_needed(frame, self.settings, shot.frames, shot.paint_frames, shot.source_frames)

    def signatures(self, frames: Iterable[range]) -> dict[str, str]:
        """A hash of the settings, and of each input over these frames. A fill holds while those of its `inputs` do."""
        runs, door = joined(common(run, self.shot.frames) for run in frames), self._frames.door
        inputs = {
            name: digest(runs, door.signature([Read(name, run.start, run.stop) for run in runs])) for name in INPUTS
        }
        return {"settings": self._recipe, **{str(name): signature for name, signature in inputs.items()}}

    def _fill(self, frame: int) -> Fill:
        with recording(self.frames_needed(frame)) as reads:
            fill, found = self._with_patches(frame).fill(frame), self._find(frame)
            dropped, unused = self.filler.policy.dropped_roto(frame), self._patches.unused(frame)
        at, size = (fill.rows, fill.columns), self.shot.size
        return replace(
            fill,
            dropped_roto=dropped,
            inputs=tuple(joined(read.frames for read in reads)),
            fringe_pixels=int(np.count_nonzero(unpack(found, "matte", size)[at])),
            effects=unpack(found, "shadow", size)[at] if self.settings.effects == "remove" else None,
            unused_paint_pixels=unused,
        )

    def _with_patches(self, frame: int) -> Filler:
        """What a patch covers is hidden in this frame alone: as a source, each frame shows the plate as it is."""
        if not (alpha := self._patches.tracked(frame)):
            return self.filler
        frames = Widened(self._frames, lambda _: alpha, fingerprint(alpha))
        return replace(self.filler, frames=frames, renderer=replace(self.filler.renderer, frames=frames))

    def _check(self, frames: Iterable[int], what: str = "Frame") -> None:
        whole = self.shot.frames
        for frame in frames:
            if frame not in whole:
                raise InputError(f"{what} {frame} is outside the shot, which runs from {whole[0]} to {whole[-1]}.")
