"""Our DPS, ΠGDM and DDRM beside deepinv's, with one exact denoiser and one operator."""

import sys
from importlib.util import find_spec
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from support import CPU

from zoo.diffusion.schedules import noise_levels
from zoo.methods.ddrm import DDRM
from zoo.methods.dps import DPS
from zoo.methods.guidance import Task
from zoo.methods.pigdm import PiGDM
from zoo.noise import Noise
from zoo.problems.matrix import MatrixProblem
from zoo.streams import Streams

TORCHVISION = (
    "", ".utils", ".transforms", ".transforms.functional", ".datasets", ".datasets.folder", ".datasets.utils",
)  # fmt: skip
SAMPLES, STEPS, HIGHEST, LOWEST = 1000, 100, 8.0, 0.005
# The prior is two white Gaussians, within the range [-1, 1] to which deepinv's DPS clips.
CENTRES = torch.tensor([[0.2, -0.1, 0.3, 0.0], [-0.2, 0.1, -0.1, 0.2]])
CHANCES, STD = torch.tensor([0.3, 0.7]), 0.2
BASIS = CPU.tensor(np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0])
# deepinv's DDRM takes a singular value below the noise's level for zero. None of these is near it.
VALUES, NOISE = torch.tensor([1.2, 0.6, 0.3, 0.0]), 0.1
MATRIX = VALUES[:, None] * BASIS
DATA = MATRIX @ torch.tensor([0.3, 0.2, 0.1, -0.2])


@pytest.fixture(scope="module")
def deepinv():
    """It imports torchvision, which these samplers do not use, and which needs its own build of torch."""
    if not find_spec("deepinv"):
        pytest.skip("deepinv is absent; .ci/run shows how to install it")
    # This one looks for torchvision on import, and has to learn the truth.
    pytest.importorskip("torchmetrics", reason="deepinv needs torchmetrics")
    with pytest.MonkeyPatch.context() as patch:
        for name in () if find_spec("torchvision") else TORCHVISION:
            patch.setitem(sys.modules, f"torchvision{name}", MagicMock())
        import deepinv
    return deepinv


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


@pytest.fixture
def physics(deepinv):
    return deepinv.physics.DecomposablePhysics(
        V_adjoint=lambda z: z.float() @ BASIS.T,
        V=lambda coordinates: coordinates.float() @ BASIS,
        mask=VALUES[None],
        noise_model=deepinv.physics.GaussianNoise(NOISE),
    )


def denoise(u, sigma):
    variance = STD**2 + sigma**2
    distances = (u[:, None] - CENTRES).square().sum(dim=2)
    centre = (CHANCES.log() - distances / (2 * variance)).softmax(dim=1) @ CENTRES
    return centre + (u - centre) * STD**2 / variance


def data(rows=SAMPLES):
    return DATA.repeat(rows, 1)


def ours(method, start, sigmas, noise=None, prior=denoise):
    problem = MatrixProblem(MATRIX.double().numpy(), Noise.independent(np.full(4, NOISE)), None)
    streams = Streams.of(torch.randn(len(start), 4 * len(sigmas)) if noise is None else noise)
    fit = problem.likelihood(CPU)(data(len(start)))
    return method.sample(Task(prior, fit, start, np.array(sigmas), streams, None))


def our_samples(method):
    return ours(method, HIGHEST * torch.randn(SAMPLES, 4), noise_levels(STEPS, HIGHEST, LOWEST))


def their_diffusion(deepinv, fidelity):
    """DDPM's steps, at our noise levels."""
    sde = deepinv.sampling.VarianceExplodingDiffusion(
        denoise, LOWEST, HIGHEST, alpha=1, minus_one_one=False
    )
    solver = deepinv.sampling.DDPMSolver(torch.linspace(1, 0, STEPS, dtype=torch.float64))
    return deepinv.sampling.PosteriorDiffusion(fidelity, None, sde, solver, minus_one_one=False)


def error(samples):
    """The 2-Wasserstein distance between Gaussians with the samples' and the posterior's moments."""
    scatter = STD**2 * MATRIX @ MATRIX.T + NOISE**2 * torch.eye(4)
    gain, residuals = torch.linalg.solve(scatter, STD**2 * MATRIX), DATA - CENTRES @ MATRIX.T
    evidence = -(residuals @ scatter.inverse() * residuals).sum(dim=1) / 2
    chances, centres = (CHANCES.log() + evidence).softmax(dim=0), CENTRES + residuals @ gain
    between = torch.cov(centres.T, correction=0, aweights=chances)
    covariance = STD**2 * (torch.eye(4) - MATRIX.T @ gain) + between
    samples, root = samples.detach().float(), torch.linalg.cholesky(covariance)
    own = torch.cov(samples.T)
    shared = torch.linalg.eigvalsh(root.T @ own @ root).clamp(min=0).sqrt().sum()
    bias = (samples.mean(dim=0) - chances @ centres).square().sum()
    return (bias + (own + covariance).trace() - 2 * shared).sqrt().item()


@pytest.mark.parametrize("sigma", [0.02, 0.3, 4.0])
def test_the_guidance_of_dps_is_deepinvs(deepinv, physics, sigma):
    """Ours measures the residual in noise levels, and scales the pull by σ."""
    u = (STD + sigma) * torch.randn(16, 4)
    gradient = deepinv.sampling.DPSDataFidelity(denoise).grad(u.clone(), data(16), physics, sigma)
    pull = ours(DPS(rho=0.7), u, [sigma]) - denoise(u, sigma)
    np.testing.assert_allclose(pull, -0.7 * sigma * gradient / NOISE, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("sigma", [0.02, 0.3, 4.0])
def test_the_guidance_of_pigdm_is_deepinvs(deepinv, physics, sigma):
    u = (STD + sigma) * torch.randn(16, 4)
    gradient = deepinv.sampling.PiGDMDataFidelity(denoise).grad(u, data(16), physics, sigma)
    pull = ours(PiGDM(form="noisy", prior_std=1), u, [sigma]) - denoise(u, sigma)
    np.testing.assert_allclose(pull, -(sigma**2) * gradient, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("eta", "eta_b"), [(0.85, 1.0), (0.4, 0.6)])
def test_the_steps_of_ddrm_are_deepinvs(deepinv, physics, monkeypatch, eta, eta_b):
    """From their first state, and with their draws, which they divide by √2 also for real images."""
    sigmas, draws, states = noise_levels(20, HIGHEST, LOWEST), torch.randn(20, 16, 4), []

    def watched(u, sigma):
        states.append(u)
        return denoise(u, sigma)

    stock = iter(2**0.5 * draws)
    monkeypatch.setattr(torch, "randn_like", lambda like: next(stock))
    theirs = deepinv.sampling.DDRM(watched, sigmas, eta, eta_b)(data(16), physics)
    noise = torch.cat(list(draws[1:] @ BASIS), dim=1)
    found = ours(DDRM(eta=eta, eta_b=eta_b), states[0], sigmas, noise, watched)
    np.testing.assert_allclose(torch.stack(states[20:]), torch.stack(states[:20]), atol=1e-4)
    np.testing.assert_allclose(found, theirs, atol=1e-4)


def test_ddrm_is_no_further_from_the_posterior(deepinv, physics):
    sigmas, etas = noise_levels(STEPS, HIGHEST, LOWEST), (0.3, 0.6, 0.85, 1.0)
    theirs = [error(deepinv.sampling.DDRM(denoise, sigmas, e)(data(), physics)) for e in etas]
    own = [error(our_samples(DDRM(eta=eta, eta_b=1))) for eta in etas]
    assert min(own) < min(theirs) < 0.25


def test_dps_is_no_further_from_the_posterior(deepinv, physics):
    def their_error(weight):
        sampler = their_diffusion(deepinv, deepinv.sampling.DPSDataFidelity(weight=weight))
        return error(sampler(data(), physics, x_init=(SAMPLES, 4)))

    theirs = [their_error(weight) for weight in (5, 7, 10, 14)]
    own = [error(our_samples(DPS(rho=rho))) for rho in (0.1, 0.14, 0.2, 0.28)]
    assert min(own) < min(theirs) < 0.15


def test_pigdm_is_no_further_from_the_posterior(deepinv, physics):
    """Their r² is that of a prior with unit variance, so they get a weight to make up for it."""

    def their_error(weight):
        sampler = their_diffusion(deepinv, deepinv.sampling.PiGDMDataFidelity(weight=weight))
        return error(sampler(data(), physics, x_init=(SAMPLES, 4)))

    theirs = [their_error(weight) for weight in (1, 1.5, 2, 3)]
    own = error(our_samples(PiGDM(form="noisy", prior_std=STD)))
    assert own < min(theirs) < 0.15
