"""UCoS as the paper has it (Algorithms 1 and 2): the network maps ξ and t to the clean image."""

from typing import Literal

import torch
from torch import Tensor

from zoo.diffusion.learned import HEATED_ABOVE, LearnedDenoiser, Summary
from zoo.diffusion.schedules import Schedule, Spacing, euler_maruyama, time_of
from zoo.networks.pixels import PixelNetwork
from zoo.priors.base import Levels
from zoo.problems.matrix import MatrixProblem

InputScaling = Literal["std", "asinh", "diagonal"]


class PaperUCoS(LearnedDenoiser):
    """The paper does not say how ξ, which reaches 10⁵, is scaled for the network.

    `std` divides by std(ξ) + 1, as the authors' code for their earlier paper does; `asinh`
    compresses; `diagonal` divides each pixel by its entry of H + I/σ², and then compresses.
    """

    PLANES = (1, 1)
    STEPS = 500

    def __init__(
        self, network: PixelNetwork, problem: MatrixProblem, scaling: InputScaling, levels: Levels
    ) -> None:
        self.network, self.scaling, self.levels = network, scaling, levels
        weighted = problem.noise.weigh(problem.matrix.T).T
        self.back_projection = network.device.tensor(weighted)
        self.diagonal = network.device.tensor((weighted * problem.matrix).sum(axis=0))

    def summarise(self, data: Tensor) -> Summary:
        return Summary(data @ self.back_projection)

    def denoise(self, u: Tensor, sigma: Tensor, summary: Summary) -> Tensor:
        xi = summary.image + u / sigma**2
        if self.scaling == "std":
            scaled = xi / (xi.std(dim=1, keepdim=True) + 1)
        elif self.scaling == "asinh":
            scaled = torch.asinh(xi) / 4
        else:
            scaled = torch.asinh(xi / (self.diagonal + 1 / sigma**2))
        return self.network(scaled, time_of(torch.log1p(sigma**2)))

    def error_scale(self, sigma: Tensor) -> Tensor:
        return torch.ones_like(sigma)

    def schedule(
        self, steps: int | None, spacing: Spacing = "vp", temperature: float = 1, fine: bool = False
    ) -> Schedule:
        above = HEATED_ABOVE * self.levels.informed[1]
        return euler_maruyama(steps or self.STEPS).heated(temperature, above)

    def start(self, summary: Summary, normal: Tensor, sigma: float) -> Tensor:
        return normal * (1 + sigma**2) ** 0.5
