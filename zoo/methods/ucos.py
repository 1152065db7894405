"""UCoS (Schneider et al. 2026, Theorem 2.5): a denoiser that was trained to know the data."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from zoo.diffusion.learned import LearnedDenoiser
from zoo.diffusion.schedules import Schedule, Spacing
from zoo.diffusion.solver import Denoiser
from zoo.methods.base import NEEDS_SVD, Context, Method, Sampler
from zoo.methods.batching import batched
from zoo.methods.graphs import Replayed
from zoo.model import ModelSpec
from zoo.problems.matrix import MatrixProblem
from zoo.recipe import Recipe
from zoo.streams import Streams
from zoo.studies.base import Study
from zoo.types import InputError, option

# The trained denoiser and the batch's data → the denoiser to sample with.
Adjustment = Callable[[Denoiser, Tensor], Denoiser]
LONGEST_GRAPH = 32


@dataclass(frozen=True)
class UCoS(Method):
    name = "ucos"
    recipe: Recipe = option(Recipe(), "A name, or a mapping.")
    steps: int | None = option(None, "Network calls. The recipe sets the default.", ge=2, le=10_000)
    schedule: Spacing = option("ve", "Whose even steps of time place the noise levels.")
    temperature: float | None = option(
        None,
        "Scales the sampler's early noise. By default, as calibrated after training.",
        gt=0,
        le=3,
    )

    def needs(self) -> tuple[ModelSpec, ...]:
        return (ModelSpec("ucos", self.recipe, self.trained_on),)

    def check(self, study: Study) -> None:
        super().check(study)
        if self.recipe.formulation == "paper" and not isinstance(study, NEEDS_SVD[0]):
            raise InputError("the `paper` recipe is for DOT; remove it")

    def adjustment(self, context: Context) -> Adjustment:
        return lambda denoiser, data: denoiser

    def stepping(self, learned: LearnedDenoiser, calibrated: float) -> Schedule:
        return learned.schedule(self.steps, self.schedule, self.temperature or calibrated)

    def prepare(self, context: Context) -> Sampler:
        (spec,) = self.needs()
        learned, adjust = context.denoiser(spec), self.adjustment(context)
        schedule = self.stepping(learned, context.models[spec].card.get("temperature", 1.0))

        def draw(data: Tensor, streams: Streams) -> Tensor:
            summary = learned.summarise(data)
            return learned.sample(summary, adjust(learned.given(summary), data), schedule, streams)

        # Graphs pay off for short runs. CT's sparse products may allocate, which a graph forbids.
        short = len(schedule.sigmas) <= LONGEST_GRAPH and isinstance(context.problem, MatrixProblem)
        run = (
            Replayed(draw, learned.network)
            if short and context.device.where.type == "cuda"
            else draw
        )
        return batched(context, run, learned.network)
