"""Filtered back-projection, the classical image of CT. It has no spread."""

from collections.abc import Iterator
from dataclasses import dataclass

from zoo.methods.base import NEEDS_BEAM, Context, Draws, Method, Sampler
from zoo.methods.batching import repeated
from zoo.physics.ct.beam import AIR
from zoo.physics.ct.projector import Window
from zoo.problems.counts import CountingProblem
from zoo.types import Array, option

# Over the pixels' highest frequency. Above it there is mostly noise, which would alias.
PIXEL_CUTOFF = 1.5


@dataclass(frozen=True)
class FBP(Method):
    name = "fbp"
    only = NEEDS_BEAM
    window: Window = option("hann", "What tapers the ramp filter.")
    cutoff: float | None = option(
        None,
        "Where it ends, over the detectors' highest frequency. By default 1, or less where they are "
        "finer than the pixels.",
        gt=0,
        le=4,
    )

    def prepare(self, context: Context) -> Sampler:
        problem = context.problem
        assert isinstance(problem, CountingProblem)
        beam, projector = problem.beam, problem.projector(context.device)
        cutoff = self.cutoff or min(1, PIXEL_CUTOFF * beam.detector_mm / beam.pixel_mm)
        ramp = projector.ramp(self.window, cutoff)
        once = repeated(
            context, lambda sums: (projector.filtered_back(sums, ramp) + AIR).clamp(min=AIR)
        )

        def sampler(
            data: Array, samples: int, key: tuple[int | str, ...], first: int = 0
        ) -> Iterator[Draws]:
            return once(problem.integrals(data), samples, key, first)

        return sampler
