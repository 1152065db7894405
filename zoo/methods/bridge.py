"""A diffusion bridge (I²SB, Liu et al. 2023), from the data's Gaussian reconstruction to the image.

The data only say where to start. The model is trained for one forward model, as UCoS's is.
"""

from dataclasses import dataclass

from torch import Tensor

from zoo.diffusion.schedules import ancestral, noise_levels
from zoo.methods.base import Context, Method, Sampler
from zoo.methods.batching import batched
from zoo.model import ModelSpec
from zoo.recipe import Recipe
from zoo.streams import Streams
from zoo.types import option


@dataclass(frozen=True)
class Bridge(Method):
    name = "bridge"
    recipe: Recipe = option(Recipe(), "A name, or a mapping.")
    steps: int = option(240, "Network calls.", ge=2, le=10_000)

    def __post_init__(self) -> None:
        self.recipe.refuse_paper()

    def needs(self) -> tuple[ModelSpec, ...]:
        return (ModelSpec("bridge", self.recipe, self.trained_on),)

    def prepare(self, context: Context) -> Sampler:
        model = context.denoiser(*self.needs())
        schedule = ancestral(noise_levels(self.steps, *model.levels.guided))

        def draw(data: Tensor, streams: Streams) -> Tensor:
            summary = model.summarise(data)
            return model.sample(summary, model.given(summary), schedule, streams)

        return batched(context, draw, model.network)
