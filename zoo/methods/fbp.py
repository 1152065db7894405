"""Filtered back-projection, the classical image of CT. It has no spread."""

from dataclasses import dataclass

from torch import Tensor

from zoo.methods.base import NEEDS_BEAM, Context, Method, Sampler
from zoo.methods.batching import repeated
from zoo.physics.ct.beam import AIR
from zoo.physics.ct.projector import Window
from zoo.problems.counts import CountingProblem
from zoo.types import option


@dataclass(frozen=True)
class FBP(Method):
    name = "fbp"
    only = NEEDS_BEAM
    window: Window = option("hann", "What tapers the ramp filter.")
    cutoff: float = option(1.0, "Where it ends, over the detectors' highest frequency.", gt=0, le=4)

    def prepare(self, context: Context) -> Sampler:
        problem = context.problem
        assert isinstance(problem, CountingProblem)
        projector = problem.projector(context.device)
        ramp, air = projector.ramp(self.window, self.cutoff), context.device.tensor(problem.air)

        def estimate(data: Tensor) -> Tensor:
            return (projector.filtered_back(data - air, ramp) + AIR).clamp(min=AIR)

        return repeated(context, estimate)
