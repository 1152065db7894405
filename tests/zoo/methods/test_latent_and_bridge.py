"""The samplers whose states are not plain noisy images do what their theory promises."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from four_pixels import (
    BASIS,
    COLOURED,
    LEVELS,
    MEAN,
    NOISE_FREE,
    SAMPLES,
    STD,
    TRUTH,
    TWO_MODES,
    WHITE,
    Case,
    Normals,
    distance,
    exact,
    off_the_data,
)
from support import CPU

from zoo.diffusion.bridge import GAMMA, BridgeDenoiser, bridge_state
from zoo.diffusion.gaussian import GaussianPosterior
from zoo.diffusion.latent import LatentDenoiser
from zoo.diffusion.solver import Step
from zoo.methods.bridge import Bridge
from zoo.methods.dps import DPS
from zoo.methods.latent_dps import LatentDPS
from zoo.methods.resample import ReSample, resampled
from zoo.priors.gaussian import GaussianPrior


def codec():
    """Codes are coordinates in BASIS."""
    basis = CPU.tensor(BASIS)
    maps = SimpleNamespace(encode=lambda z: STD * z @ basis.T, decode=lambda c: c @ basis / STD)
    return LatentDenoiser(maps, LEVELS)


def test_latent_dps_with_an_orthonormal_codec_is_dps():
    case, model, normals = Case(), codec(), Normals(16, 1)
    start, options = 8 * Normals(16).normal(4), {"steps": 20, "rho": 0.1}
    plain = case.run(DPS(**options), 16, prior=TWO_MODES, start=start, streams=Normals(16, 1))
    latent = case.run(
        LatentDPS(**options),
        16,
        prior=lambda code, sigma: model.encode(TWO_MODES(model.decode(code), sigma)),
        start=model.encode(start),
        streams=SimpleNamespace(normal=lambda size: model.encode(normals.normal(size))),
        model=model,
    )
    np.testing.assert_allclose(latent, plain, atol=1e-3)


@pytest.mark.parametrize("spread", [0.05, 2.0])
def test_the_blend_of_resample_has_the_moments_of_its_proposition_2(spread):
    """In the paper's terms: the state is √ᾱ u, and `spread` is its σ_t²."""
    alpha, streams = 0.6, Normals(SAMPLES)
    fitted, u = CPU.tensor(TRUTH), CPU.tensor(MEAN + 1)
    sigma, trust = (1 / alpha - 1) ** 0.5, spread / (1 - alpha)
    states = alpha**0.5 * resampled(fitted, u, sigma, trust, streams.normal(4))
    mean = alpha**0.5 * (spread * TRUTH + (1 - alpha) * (MEAN + 1)) / (spread + 1 - alpha)
    variance = 1 / (1 / spread + 1 / (1 - alpha))
    assert distance(states, GaussianPrior(mean, variance * np.eye(4))) < 0.1


def test_resample_fits_the_data_without_any_guidance():
    codes = GaussianPrior(BASIS @ MEAN, WHITE.covariance)
    case, changes = Case(WHITE, NOISE_FREE), {"prior": exact(codes), "model": codec()}
    assert off_the_data(case.run(LatentDPS(steps=100, rho=0), 200, **changes)) > 0.5
    assert off_the_data(case.run(ReSample(steps=100, gamma=40, rho=0), 200, **changes)) < 0.05


def test_resample_waits_a_third_of_the_steps_and_then_blends_in_a_code_that_fits():
    model, method = codec(), ReSample(steps=90, gamma=1e6, damping=0.05)
    correct = method.correction(Case(WHITE, NOISE_FREE).task(2, 8), model)
    code = model.encode(CPU.tensor(TRUTH + 0.1 * BASIS.sum(axis=0))).expand(8, -1)
    early, pixels, codes = (
        model.decode(correct(Step(number, code, code, 0 * code, code, 0.5, 1e-4)))
        for number in (10, 40, 70)
    )
    assert torch.equal(early, model.decode(code))
    assert off_the_data(pixels) < 2e-3
    assert off_the_data(codes) < 0.03
    np.testing.assert_allclose((pixels.numpy() - TRUTH) @ BASIS[3], 0.1, atol=1e-3)


@pytest.mark.parametrize("t", [0.05, 0.5, 0.95])
def test_the_state_of_the_bridge_is_a_brownian_bridge(t):
    gamma = 0.4
    sigma = gamma * (t / (1 - t)) ** 0.5
    u = CPU.tensor(TRUTH) + sigma * Normals(SAMPLES).normal(4)
    law = GaussianPrior((1 - t) * TRUTH + t * MEAN, gamma**2 * t * (1 - t) * np.eye(4))
    assert distance(bridge_state(u, sigma, CPU.tensor(MEAN), gamma), law) < 0.1


class ExactBridge(BridgeDenoiser):
    """E[z | x_t], from the network's input alone. The covariance of x̄ is also that of x̄ with z."""

    def __init__(self, case):
        super().__init__(None, GaussianPosterior(case.prior, case.problem, CPU), LEVELS)
        self.whole = case.prior.covariance
        self.seen = self.whole - case.posterior.covariance

    def denoise(self, u, sigma, summary):
        _, (view,) = self.views(u, sigma, summary)
        gamma, mean = GAMMA * STD, CPU.tensor(MEAN)
        t = 1 / (1 + (gamma / sigma[0].item()) ** 2)
        rest = self.whole - self.seen
        scatter = self.seen + (1 - t) ** 2 * rest + gamma**2 * t * (1 - t) * np.eye(4)
        gain = np.linalg.solve(scatter, self.seen + (1 - t) * rest)
        return mean + (STD * view - mean) @ CPU.tensor(gain)


def test_the_bridge_carries_reconstructions_to_the_prior(monkeypatch):
    case, rng = Case(COLOURED), np.random.default_rng(0)
    model = ExactBridge(case)
    images = rng.multivariate_normal(MEAN, COLOURED.covariance, SAMPLES)
    data = CPU.tensor(case.problem.observe(case.problem.project(images), rng))
    monkeypatch.setattr("zoo.methods.bridge.batched", lambda context, draw, network: draw)
    draw = Bridge(steps=300).prepare(SimpleNamespace(denoiser=lambda spec: model))
    samples, ends = draw(data, Normals(SAMPLES)), model.summarise(data).image
    assert distance(samples, COLOURED) < 0.1
    assert distance(ends, COLOURED) > 0.3
    # Each sample leans towards its own data. Only the marginal is promised, and not the posterior.
    assert np.corrcoef(samples.numpy() @ BASIS[0], images @ BASIS[0])[0, 1] > 0.25
