"""How a model is trained."""

from dataclasses import dataclass
from typing import Literal

from zoo.diffusion.paper import InputScaling
from zoo.diffusion.schedules import TrainingSpacing
from zoo.networks import NETWORKS
from zoo.types import option

Formulation = Literal["preconditioned", "paper"]


@dataclass(frozen=True)
class Recipe:
    formulation: Formulation = option(
        "preconditioned",
        "`preconditioned`: few steps, fresh images, Muon. `paper`: Algorithms 1 and 2, AdamW.",
    )
    network: str = option(
        "fno", "`fno`, `unrolled-fno`, `unet`, `classic-fno`, or a plug-in's network."
    )
    width: int = option(48, "Hidden channels, a multiple of 4.", ge=4, le=512)
    images: int = option(320_000, "Images seen in training, repeats included.", ge=1, le=10**9)
    batch: int = option(32, "Images in a step.", ge=1, le=8192)
    learning_rate: float = option(0.0025, "The highest learning rate.", gt=0, le=10)
    pairs: int = option(
        40_000,
        "Stored images: those simulated with the nonlinear solver, or the paper's training set.",
        ge=10,
        le=500_000,
    )
    input_scaling: InputScaling = option("std", "Of ξ, in the `paper` formulation.")
    seed: int = option(0, "Of the first weights and the training images.", ge=0, lt=2**32)
    schedule: TrainingSpacing = option(
        "lognormal", "The noise levels in training: `lognormal`, or uniform in `ve` or `vp` time."
    )

    def __post_init__(self) -> None:
        if self.network not in NETWORKS:
            raise ValueError(f"unknown network {self.network!r}; choose from {', '.join(NETWORKS)}")
        if self.width % 4:
            raise ValueError(f"width must be a multiple of 4, not {self.width}")

    def refuse_paper(self) -> None:
        if self.formulation == "paper":
            raise ValueError("the `paper` recipe is that of ucos and regularized-ucos; remove it")

    @property
    def steps(self) -> int:
        return -(-self.images // self.batch)


RECIPES = {
    "default": Recipe(),
    "quick": Recipe(width=32, images=60_000, pairs=6_000),
    "thorough": Recipe(network="unrolled-fno", width=32, images=512_000, learning_rate=0.003),
    "ct": Recipe(network="unrolled-fno", width=32, images=48_000, batch=16, learning_rate=0.003),
    "paper": Recipe(
        "paper", "classic-fno", 32, 200_000, learning_rate=0.002, pairs=10_000, schedule="vp"
    ),
}
