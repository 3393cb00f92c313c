"""The shot's background motion, worked out on demand for each pair of neighbouring frames."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from cleanplate.engine.core.spans import around, common, inertia_span
from cleanplate.engine.errors import InputError
from cleanplate.engine.flow.complete import without_noise
from cleanplate.engine.flow.evidence import Evidence
from cleanplate.engine.flow.inertia import carried, fit_trends, with_inertia
from cleanplate.engine.flow.measure import Estimator, Measured, from_vectors, measure, pmbp_flow
from cleanplate.engine.flow.step import PURE_INERTIA, Step, to_steps
from cleanplate.engine.runtime.cache import Cache
from cleanplate.engine.runtime.frames import Frames
from cleanplate.engine.runtime.reads import recording
from cleanplate.engine.runtime.store import Arrays
from cleanplate.engine.runtime.workers import checkpoint, in_parallel
from cleanplate.engine.settings import Settings


class FlowNetworks(NamedTuple):
    """Each is None where the analytic method is used."""

    estimator: Estimator | None
    completion: Callable[[Evidence], np.ndarray] | None  # gives the pair's (2, h, w, 2) parallax
    stamps: tuple[str | None, str | None]  # of their weights


class Motion:
    """A pair of frames goes by the number of its first."""

    def __init__(self, frames: Frames, cache: Cache, settings: Settings, networks: FlowNetworks, threads: int) -> None:
        self.pairs, self._frames, self._threads = frames.numbers[:-1], frames, threads
        self.span = inertia_span(settings)  # the pairs either side that go into a pair's motion
        self._mode, self._completion = settings.motion, networks.completion
        self._estimator = networks.estimator or (pmbp_flow if settings.flow == "pmbp" else None)
        self._measurements = cache.depending_on(networks.stamps[0] or settings.flow)
        self.cache = self._measurements.depending_on(self.pairs, self.span, self._mode, networks.stamps[1])
        self._measured: set[int] = set()
        self._completed: set[int] = set()

    def steps(self, frame: int, way: int, end: int) -> Iterator[Step]:
        """The steps from `frame` towards `end`, for a way of 1 or -1. They stop at a cut or the shot's end."""
        for pair in self._walk(frame, way, end, self._completed, self._prepare):
            arrays, index = self._pair(pair), int(way < 0)
            if arrays["cut"][0]:
                return
            yield Step(
                arrays["plane"][index], arrays["field"][index], arrays["trend"][index], float(self._frames.grid.node)
            )

    def step(self, frame: int, way: int) -> Step | None:
        """To the next frame or the one before; None at a cut or the shot's end."""
        return next(self.steps(frame, way, frame + way), None)

    def uncut(self, frame: int, way: int, end: int) -> int:
        """How many frames towards `end` come before a cut or the shot's end."""

        def is_cut(pair: int) -> bool:
            return bool(self._measurements.get(("cut", pair), lambda: {"cut": self.measured(pair).cut})["cut"][0])

        return sum(
            1
            for _ in takewhile(lambda pair: not is_cut(pair), self._walk(frame, way, end, self._measured, self.measure))
        )

    def measured_step(self, frame: int, way: int) -> Step | None:
        """The same from those two frames alone, which is enough outside the hole."""
        if (pair := min(frame, frame + way)) not in self.pairs or (measured := self.measured(pair)).cut[0]:
            return None
        trends = np.stack([PURE_INERTIA] * 2)
        return to_steps(measured.plane, measured.parallax, trends, self._frames.grid.scale)[way < 0]

    def measure(self, pairs: Sequence[int]) -> None:
        """Measure these pairs on all threads, a stage at a time so that none waits for another."""
        unknown = (pair for pair in pairs if pair not in self._measured)
        missing = [pair for pair in unknown if not self._measurements.has(("measured", pair))]
        in_parallel(self._frames.proxy, sorted({*missing, *(pair + 1 for pair in missing)}), self._threads)
        in_parallel(self.measured, missing, self._threads)
        self._measured.update(pairs)

    def measurements(self, frame: int, way: int, end: int) -> Iterator[Measured]:
        """The pairs from `frame` towards `end`, cuts included."""
        return map(self.measured, self._walk(frame, way, end, self._measured, self.measure))

    def measured(self, pair: int) -> Measured:
        return Measured(**self._measurements.get(("measured", pair), lambda: self._measure(pair)._asdict()))

    def _walk(self, frame: int, way: int, end: int, ready: set[int], prepare: Callable[[range], None]) -> Iterator[int]:
        """Each pair on the way. At one that is not `ready`, those ahead are prepared too, on all threads."""
        last = min(max(end, self.pairs.start), self.pairs.stop)
        pairs = range(frame, last) if way > 0 else range(frame - 1, last - 1, -1)
        for count, pair in enumerate(pairs):
            checkpoint()
            if pair not in ready:
                with recording():  # the caller may stop short of them, and does not depend on them then
                    prepare(pairs[count : count + 4 * self._threads])
            yield pair

    def _prepare(self, pairs: Sequence[int]) -> None:
        missing = [pair for pair in pairs if not self.cache.has(("completed", pair))]
        self.measure(sorted({other for pair in missing for other in self._context(pair, self.span)}))
        in_parallel(self._pair, missing, self._threads)
        self._completed.update(pairs)

    def _context(self, pair: int, span: int) -> range:
        return common(around(pair, span), self.pairs)

    def _measure(self, pair: int) -> Measured:
        frames, size = self._frames, self._frames.grid.size
        proxies = [frames.proxy(frame) for frame in (pair, pair + 1)]
        greys = [proxy.float_grey for proxy in proxies]
        onward, back = (frames.door.read("vectors", frame) for frame in (pair, pair + 1))
        if onward is None or back is None:
            measured = measure(greys, self._estimator)
        elif onward.shape == back.shape == (*size, 4):
            measured = from_vectors([onward[..., :2], back[..., 2:]], greys, frames.grid.scale)
        else:
            raise InputError(f"The vectors of frames {pair} and {pair + 1} must have the shape {(*size, 4)}.")
        return measured._replace(matted=np.array([all(frames.outline(frame).area for frame in (pair, pair + 1))]))

    def _pair(self, pair: int) -> Arrays:
        return self.cache.get(("completed", pair), lambda: self._complete(pair))

    def analytic(self, pair: int) -> Measured:
        """The measurements, with their parallax completed by inertia."""
        return self.evidence(pair).analytic

    def evidence(self, pair: int) -> Evidence:
        run = self._run(pair, self.span)
        pairs, trends = [self.measured(other) for other in run], [self._trends(other) for other in run[:-1]]
        index, under = run.index(pair), carried(pairs, trends, run.index(pair))
        parallax = np.stack([with_inertia(pairs[index], way, under[way]) for way in (0, 1)])
        analytic = pairs[index]._replace(parallax=parallax)
        return Evidence(pairs, index, analytic, under, lambda side: self._frames.proxy(pair + side).grey)

    def _parallax(self, pair: int) -> np.ndarray:
        evidence, network = self.evidence(pair), self._completion
        return network(evidence) if network else evidence.analytic.parallax

    def _complete(self, pair: int) -> Arrays:
        measured, mode = self.measured(pair), self._mode
        planes = np.stack([np.eye(3)] * 2) if mode == "locked" else self._planes(pair)
        parallax, trends = np.zeros_like(measured.parallax), np.stack([PURE_INERTIA] * 2)
        if mode in ("auto", "dense"):
            parallax, run = self._parallax(pair), self._run(pair, 1)
            if pair - 1 in run:
                trends[0] = self._trends(pair - 1)[0]
            if pair + 1 in run:
                trends[1] = self._trends(pair)[1]
        if mode == "auto":
            parallax = np.stack([without_noise(parallax[way], measured.strength[way]) for way in (0, 1)])
        planes, fields, trends, _ = map(
            np.stack, zip(*to_steps(planes, parallax, trends, self._frames.grid.scale), strict=True)
        )
        return {"plane": planes, "field": fields, "trend": trends, "cut": measured.cut}

    def _planes(self, pair: int) -> np.ndarray:
        """Where nothing could be matched, as when a frame is matted whole, the camera moves as it does nearby."""
        nearest = sorted(self._context(pair, self.span), key=lambda other: abs(other - pair))
        seen = (each for each in map(self.measured, nearest) if each.strength.any())
        return next(seen, self.measured(pair)).plane

    def _run(self, pair: int, span: int) -> range:
        """The pairs that motion is carried through: as far as a cut, or a frame without a matte."""
        context = self._context(pair, span)
        breaks = [other for other in context if (each := self.measured(other)).cut[0] or not each.matted[0]]
        first = max((other + 1 for other in breaks if other <= pair), default=context.start)
        stop = min((other for other in breaks if other >= pair), default=context.stop)
        return range(min(first, pair), max(stop, pair + 1))

    def _trends(self, pair: int) -> np.ndarray:
        def compute() -> Arrays:
            return {"trends": fit_trends(self.measured(pair), self.measured(pair + 1))}

        return self._measurements.get(("trends", pair), compute)["trends"]
