"""The posterior under a Gaussian prior (Eq. 4), and its exact denoiser (Eq. 18)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag
from torch import Tensor

from zoo.device import Device
from zoo.priors.gaussian import GaussianPrior
from zoo.problems.matrix import SVD, MatrixProblem
from zoo.types import Array

# Fine detail joins the posterior's directions where the data see this much of it, in noise variances.
SEEN = 1e-3
Response = Callable[[Tensor], Tensor]


class Gaussian(ABC):
    """N(x̄, V diag(g) Vᵀ), in which only x̄ depends on the data. σ is a number or [batch, 1].

    Attributes:
        variances: The values of g.
        shares: The share of all directions that each stands for.
    """

    variances: Tensor
    shares: Tensor

    @abstractmethod
    def mean(self, data: Tensor) -> Tensor:
        """x̄ [batch, n] of data [batch, m]."""

    @abstractmethod
    def filter(self, images: Tensor, response: Response) -> Tensor:
        """V diag(response(g)) Vᵀ, applied to images [batch, n]."""

    def denoise(self, u: Tensor, sigma: float | Tensor, mean: Tensor) -> Tensor:
        """E[z | u, y] = x̄ + V diag(g / (g + σ²)) Vᵀ (u - x̄)."""
        return mean + self.filter(u - mean, lambda g: g / (g + sigma**2))

    def draw(self, mean: Tensor, normal: Tensor, sigma: float = 0.0) -> Tensor:
        """Exact draws with noise σ on top. The symmetric root does not depend on the signs in V."""
        return mean + self.filter(normal, lambda g: (g + sigma**2).sqrt())

    def residual_std(self, sigma: Tensor) -> Tensor:
        """The root mean square of z - E[z | u, y], [batch, 1]."""
        left = self.variances * sigma**2 / (self.variances + sigma**2)
        return (left * self.shares).sum(1, keepdim=True).sqrt()


class GaussianPosterior(Gaussian):
    """With Γ_post = S - SAᵀ(ASAᵀ + Γ)⁻¹AS. One eigendecomposition, in float64, serves every case.

    Without a problem it is the prior itself, and data have length zero. `directions` [n, rank] need
    not be complete: all others have the last of the variances.

    Args:
        rank: Keep only so many directions, which is quicker, and no longer exact.
    """

    def __init__(
        self,
        prior: GaussianPrior,
        problem: MatrixProblem | None,
        device: Device,
        rank: int | None = None,
    ) -> None:
        size = len(prior.mean)
        svd = problem.svd if problem else SVD(np.zeros((0, 0)), np.zeros(0), np.zeros((0, size)))
        forward = svd.forward
        cross = prior.times(forward)
        scatter = cross @ forward.T + np.eye(len(forward))
        gain = np.linalg.solve(scatter, cross)
        self.reduce, self.gain = device.tensor(svd.reduce), device.tensor(gain)
        self.offset = device.tensor(prior.mean - forward @ prior.mean @ gain)

        detail = _seen_detail(prior, forward)
        inner = np.hstack([prior.coordinates(cross), cross @ detail.T])
        covariance = block_diag(prior.covariance, prior.rest * np.eye(len(detail)))
        variances, mixtures = np.linalg.eigh(covariance - inner.T @ np.linalg.solve(scatter, inner))
        kept, rest = _most_unlike_the_rest(variances.clip(1e-30), prior.rest, size, rank)
        smooth, fine = np.split(
            mixtures.T[kept].astype(np.float32), [len(prior.covariance)], axis=1
        )
        self.directions = device.tensor(prior.images(smooth) + fine @ detail.astype(np.float32)).T
        if problem is None and prior.basis is None:
            # Without data no direction needs more digits than a network has, and whole bases are costly.
            self.directions = self.directions.to(device.dtype)
        self.variances = device.tensor(np.append(variances[kept].clip(0), rest))
        self.shares = device.tensor(np.append(np.ones(len(kept)), size - len(kept)) / size)

    def mean(self, data: Tensor) -> Tensor:
        return self.offset + data @ self.reduce.T @ self.gain

    def filter(self, images: Tensor, response: Response) -> Tensor:
        spectrum = response(self.variances)
        own, rest = spectrum[..., :-1], spectrum[..., -1:]
        coordinates = images.to(self.directions.dtype) @ self.directions * (own - rest)
        return (coordinates.to(self.directions.dtype) @ self.directions.T) + rest * images

    def seen_through(self, forward: Tensor) -> Callable[[Response], Tensor]:
        """The map from a response to F V diag(response(g)) Vᵀ Fᵀ, for F [k, n]."""
        seen = forward @ self.directions.float()
        others = (
            forward @ forward.T - seen @ seen.T if self.directions.shape[1] < len(forward.T) else 0
        )

        def matrix(response: Response) -> Tensor:
            spectrum = response(self.variances)
            return seen * spectrum[:-1] @ seen.T + spectrum[-1] * others

        return matrix


def _seen_detail(prior: GaussianPrior, forward: Array) -> Array:
    """Orthonormal images [count, n] outside the prior's basis that the data tell something about."""
    if prior.basis is None:
        return forward[:0]
    outside = forward - prior.images(prior.coordinates(forward))
    power, mixtures = np.linalg.eigh(outside @ outside.T)
    seen = power * prior.rest > SEEN
    return (mixtures[:, seen] / np.sqrt(power[seen])).T @ outside


def _most_unlike_the_rest(
    variances: Array, rest: float, size: int, rank: int | None
) -> tuple[Array, float]:
    """The places of the ascending `variances` to keep, and the mean variance of all other directions."""
    places = np.arange(len(variances))
    if rank is None or rank >= len(variances):
        return places, rest
    # The smallest are what the data pin down, and the largest are what they leave most open.
    kept = np.append(places[: rank // 3], places[rank // 3 - rank :])
    total = variances.sum() + rest * (size - len(variances))
    return kept, float(total - variances[kept].sum()) / (size - rank)
