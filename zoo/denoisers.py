"""From a model's specification to its denoiser."""

import torch

from zoo.device import Device
from zoo.diffusion.bridge import BridgeDenoiser
from zoo.diffusion.gaussian import Gaussian, GaussianPosterior
from zoo.diffusion.latent import LatentDenoiser
from zoo.diffusion.learned import LearnedDenoiser
from zoo.diffusion.paper import PaperUCoS
from zoo.diffusion.preconditioned import Preconditioned
from zoo.diffusion.stationary import StationaryPosterior
from zoo.diffusion.unrolled import UnrolledUCoS
from zoo.model import Model, ModelSpec
from zoo.networks import NETWORKS
from zoo.networks.autoencoder import LatentNetwork
from zoo.networks.pixels import PixelNetwork
from zoo.networks.unrolled import Unrolled
from zoo.problems.base import Problem
from zoo.problems.counts import CountingProblem
from zoo.problems.matrix import MatrixProblem
from zoo.studies.base import Study
from zoo.types import Array

# Of the unrolled network's preconditioner. Any invertible map keeps the UCoS identity.
RANK = 384
OTHER_KINDS: dict[str, type[LearnedDenoiser]] = {"bridge": BridgeDenoiser, "latent": LatentDenoiser}


def _kind(spec: ModelSpec) -> type[LearnedDenoiser]:
    if spec.recipe.formulation == "paper":
        return PaperUCoS
    if spec.kind == "ucos" and NETWORKS[spec.recipe.network] is Unrolled:
        return UnrolledUCoS
    return OTHER_KINDS.get(spec.kind, Preconditioned)


def new_network(spec: ModelSpec, study: Study, device: Device) -> PixelNetwork:
    """With the first weights that the recipe's seed gives."""
    recipe, kind = spec.recipe, _kind(spec)
    if kind is PaperUCoS:
        # Most of this network's time goes to FFTs, so bfloat16 only slows it down.
        device = Device(device.where)
    inputs, outputs = (count * len(study.channels) for count in kind.PLANES)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        build = LatentNetwork if kind is LatentDenoiser else PixelNetwork
        return build(recipe.network, recipe.width, study.grid.mask, (inputs, outputs), device)


def untrained(
    spec: ModelSpec, study: Study, error: Array | None, device: Device
) -> LearnedDenoiser:
    """`error` is the factor of the linearisation error's covariance."""
    network, kind, levels = new_network(spec, study, device), _kind(spec), study.prior.levels
    if isinstance(network, LatentNetwork):
        return LatentDenoiser(network, levels)
    if spec.kind == "prior":
        return Preconditioned(network, GaussianPosterior(study.prior.moments, None, device), levels)
    problem = study.problem.with_error(error)
    if kind is PaperUCoS:
        assert isinstance(problem, MatrixProblem)
        return PaperUCoS(network, problem, spec.recipe.input_scaling, levels)
    if kind is UnrolledUCoS:
        gaussian = _posterior(study, problem, device, RANK)
        return UnrolledUCoS(network, gaussian, levels, problem.likelihood(device))
    build = BridgeDenoiser if kind is BridgeDenoiser else Preconditioned
    return build(network, _posterior(study, problem, device, None), levels)


def _posterior(study: Study, problem: Problem, device: Device, rank: int | None) -> Gaussian:
    if isinstance(problem, CountingProblem):
        return StationaryPosterior(study.prior, problem, device)
    assert isinstance(problem, MatrixProblem)
    return GaussianPosterior(study.prior.moments, problem, device, rank)


def trained(spec: ModelSpec, study: Study, model: Model, device: Device) -> LearnedDenoiser:
    """The denoiser of `model`, which must have been trained for exactly this."""
    if model.identity != spec.identity(study):
        raise ValueError(f"model {model.fingerprint} was trained for another problem")
    denoiser = untrained(spec, study, model.error_factor, device)
    model.load_into(denoiser.network)
    denoiser.network.eval().requires_grad_(False)
    return denoiser
