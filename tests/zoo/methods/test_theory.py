"""Each sampler, with an exact denoiser on four pixels, does what its theory promises."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import CPU

from zoo.diffusion.bridge import GAMMA, BridgeDenoiser, bridge_state
from zoo.diffusion.gaussian import GaussianPosterior
from zoo.diffusion.latent import LatentDenoiser
from zoo.diffusion.preconditioned import Preconditioned
from zoo.diffusion.schedules import ancestral, exponential, noise_levels
from zoo.diffusion.solver import Step, solve
from zoo.methods.bridge import Bridge
from zoo.methods.daps import DAPS
from zoo.methods.ddrm import DDRM
from zoo.methods.dps import DPS
from zoo.methods.guidance import Task
from zoo.methods.langevin import Langevin
from zoo.methods.latent_dps import LatentDPS
from zoo.methods.mcg import MCG
from zoo.methods.mmps import MMPS
from zoo.methods.pigdm import PiGDM
from zoo.methods.projection import Projection
from zoo.methods.resample import ReSample, resampled
from zoo.methods.snips import SNIPS
from zoo.noise import Noise
from zoo.priors.base import Levels
from zoo.priors.gaussian import GaussianPrior
from zoo.problems.matrix import MatrixProblem

SAMPLES, STD = 2000, 0.3
LEVELS = Levels(STD, (0, 1), (8.0, 0.005), (8.0, 0.005), background=0, openness=0)
# The operators see the first three rows of BASIS, and not the last.
BASIS, TURN = (np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0] for n in (4, 3))
MEAN, TRUTH = np.array([0.2, -0.1, 0.3, 0.0]), np.array([-0.2, 0.3, 0.1, 0.4])
WHITE = GaussianPrior(MEAN, STD**2 * np.eye(4))
COLOURED = GaussianPrior(MEAN, STD**2 * 0.7 ** np.abs(np.subtract.outer(range(4), range(4))))
# Singular values of the whitened operator.
NOISY, NOISE_FREE, ILL_CONDITIONED = (12, 5, 2), (4e3, 2e3, 1e3), (3e3, 30, 0.3)


class Normals:
    """Stands for `Streams`, whose generator for each sample is slow with thousands of them."""

    def __init__(self, rows, seed=0):
        self.rows, self.generator = rows, torch.Generator().manual_seed(seed)

    def normal(self, size):
        return torch.randn(self.rows, size, generator=self.generator)


class Case:
    """A Gaussian prior, three data with unequal noise, and the posterior from the textbook."""

    def __init__(self, prior=WHITE, values=NOISY):
        std = np.array([0.1, 0.2, 0.05])
        self.prior, self.white = prior, TURN * values @ BASIS[:3]
        self.problem = MatrixProblem(std[:, None] * self.white, Noise.independent(std), None)
        self.data, self.white_data = self.problem.matrix @ TRUTH, self.white @ TRUTH
        precision = np.linalg.inv(prior.covariance)
        covariance = np.linalg.inv(precision + self.white.T @ self.white)
        mean = covariance @ (precision @ prior.mean + self.white.T @ self.white_data)
        self.posterior = GaussianPrior(mean, covariance)

    def task(self, steps, rows=SAMPLES, spacing="ve", **changes):
        sigmas, streams = noise_levels(steps, *LEVELS.guided, spacing), Normals(rows)
        model = Preconditioned(None, GaussianPosterior(self.prior, None, CPU), LEVELS)
        start = model.gaussian.draw(CPU.tensor(self.prior.mean), streams.normal(4), sigmas[0])
        fit = self.problem.likelihood(CPU)(CPU.tensor(self.data).expand(rows, -1))
        return replace(Task(exact(self.prior), fit, start, sigmas, streams, model), **changes)

    def run(self, method, rows=SAMPLES, **changes):
        with torch.no_grad():
            return method.sample(self.task(method.steps, rows, **changes))


def exact(law):
    mean = CPU.tensor(law.mean)

    def denoise(u, sigma):
        gain = np.linalg.solve(law.covariance + sigma**2 * np.eye(len(mean)), law.covariance)
        return mean + (u - mean) @ CPU.tensor(gain)

    return denoise


def mixture(centres, chances, std):
    """The denoiser of white Gaussians about `centres`."""
    centres, chances = CPU.tensor(centres), CPU.tensor(chances)

    def denoise(u, sigma):
        variance = std**2 + sigma**2
        distances = (u[:, None] - centres).square().sum(dim=2)
        centre = (chances.log() - distances / (2 * variance)).softmax(dim=1) @ centres
        return centre + (u - centre) * std**2 / variance

    return denoise


def recording(denoiser, states):
    def denoise(u, sigma):
        states.append((u.detach(), sigma))
        return denoiser(u, sigma)

    return denoise


def distance(samples, law):
    """The worst direction's error of the mean or of the spread, in the law's standard deviations."""
    root = np.linalg.cholesky(law.covariance)
    white = np.linalg.solve(root, (np.asarray(samples, float) - law.mean).T)
    spreads = np.sqrt(np.linalg.eigvalsh(np.atleast_2d(np.cov(white))))
    return np.max([np.linalg.norm(white.mean(axis=1)), *np.abs(spreads - 1)])


def off_the_data(samples):
    return np.abs((samples.numpy() - TRUTH) @ BASIS[:3].T).max()


def unseen(samples, prior):
    """The distance from the prior in the operator's null space."""
    null = BASIS[3:]
    law = GaussianPrior(null @ prior.mean, null @ prior.covariance @ null.T)
    return distance(samples.numpy() @ null.T, law)


TWO_MODES = mixture(np.array([MEAN, -MEAN]), np.array([0.3, 0.7]), 0.15)


@pytest.mark.parametrize("stepping", [ancestral, exponential])
@pytest.mark.parametrize("spacing", ["ve", "vp"])
def test_both_spacings_sample_a_known_posterior(spacing, stepping):
    case = Case(COLOURED)
    task = case.task(400, spacing=spacing)
    samples = solve(exact(case.posterior), task.start, stepping(task.sigmas), task.streams)
    assert distance(samples, case.posterior) < 0.12


def test_the_spacings_are_even_in_their_own_time():
    ve, vp = (noise_levels(9, 8.0, 0.005, spacing) for spacing in ("ve", "vp"))
    np.testing.assert_allclose([ve[[0, -1]], vp[[0, -1]]], [[8, 0.005]] * 2)
    np.testing.assert_allclose(np.diff(np.log(ve), 2), 0, atol=1e-12)
    # τ = log(1 + σ²) = 0.05 t + 4.975 t².
    times = [np.roots([4.975, 0.05, -tau]).max() for tau in np.log1p(vp**2)]
    np.testing.assert_allclose(np.diff(times, 2), 0, atol=1e-9)


@pytest.mark.parametrize(
    "method",
    [
        PiGDM(steps=300, form="noisy", prior_std=STD),
        PiGDM(steps=300, form="counts", prior_std=STD),
        DAPS(steps=30, ode_steps=1, prior_std=STD),
        DAPS(steps=3, ode_steps=1, prior_std=STD),
    ],
    ids=["pigdm-noisy", "pigdm-counts", "daps", "daps-3-steps"],
)
def test_exact_for_the_white_prior_that_they_assume(method):
    case = Case()
    assert distance(case.run(method), case.posterior) < 0.1
    assert distance(case.run(replace(method, prior_std=STD / 3)), case.posterior) > 0.2


def test_the_inner_run_of_daps_follows_the_probability_flow():
    states = []
    Case().run(DAPS(steps=2, ode_steps=200), 8, prior=recording(exact(WHITE), states))
    (first, high), (last, low) = states[0], states[199]
    assert (high, low) == pytest.approx(LEVELS.guided)
    shrink = np.hypot(STD, low) / np.hypot(STD, high)
    np.testing.assert_allclose(last.numpy() - MEAN, shrink * (first.numpy() - MEAN), rtol=0.03)


def test_the_pseudo_inverse_form_is_the_noisy_one_without_noise():
    def gap(values):
        task = Case(values=values).task(2, 16, prior=TWO_MODES)
        u = 0.3 * task.streams.normal(4)
        forms = (PiGDM(form=form, prior_std=STD) for form in ("noisy", "pseudo-inverse"))
        noisy, pseudo = (form.denoiser(task)(u, 0.2) for form in forms)
        return (noisy - pseudo).abs().max()

    assert gap(NOISE_FREE) < 1e-3
    assert gap(NOISY) > 1e-2


@pytest.mark.parametrize("values", [NOISY, ILL_CONDITIONED])
def test_mmps_is_exact_for_any_gaussian_prior(values):
    case = Case(COLOURED, values)
    sigmas = noise_levels(200, 8.0, 2e-5 if values == ILL_CONDITIONED else 0.005)
    samples = case.run(MMPS(iterations=1, floor=0.01), sigmas=sigmas)
    assert distance(samples, case.posterior) < 0.12


@pytest.mark.parametrize("values", [NOISY, ILL_CONDITIONED])
def test_the_iterations_of_mmps_make_up_for_a_wrong_preconditioner(values):
    case = Case(COLOURED, values)
    task, wrong = case.task(12, 16), Case(WHITE).task(2, 1).model
    ideal = solve(exact(case.posterior), task.start, ancestral(task.sigmas), task.streams)
    one, three = (case.run(MMPS(steps=12, iterations=n, floor=0), 16, model=wrong) for n in (1, 3))
    assert (three - ideal).abs().max() < 1e-3 < (one - ideal).abs().max()


@pytest.mark.parametrize("kind", [Langevin, SNIPS])
def test_langevin_dynamics_converge_to_the_posterior(kind):
    case = Case(COLOURED)
    few, many = (distance(case.run(kind(steps=n, rate=0.4)), case.posterior) for n in (50, 2000))
    assert many < 0.1 < few


def test_a_step_of_snips_is_the_score_over_the_curvature():
    values, sigma, rate, states = np.array([*NOISY, 0]), 0.3, 0.2, []
    case, start = Case(COLOURED), CPU.tensor(MEAN + 1).expand(SAMPLES, -1)
    changes = {"start": start, "sigmas": np.array([sigma, 0.2])}
    case.run(SNIPS(rate=rate), prior=recording(exact(COLOURED), states), **changes)
    u, power = BASIS @ (MEAN + 1), values**2
    own = BASIS @ np.linalg.solve(COLOURED.covariance + sigma**2 * np.eye(4), -np.ones(4))
    noisier = sigma * values > 1
    score = power * (BASIS @ TRUTH - u) / np.abs(1 - sigma**2 * power) + ~noisier * own
    size = np.where(noisier, sigma**2 - 1 / power.clip(1), sigma**2 * (1 - sigma**2 * power))
    law = GaussianPrior(u + rate * size * score, np.diag(2 * rate * size))
    assert distance(states[1][0].numpy() @ BASIS.T, law) < 0.1


@pytest.mark.parametrize(("eta", "eta_b"), [(0.85, 1.0), (0.3, 0.5)])
def test_the_states_of_ddrm_are_the_image_plus_white_noise(eta, eta_b):
    """Proposition 3.1: over the data's noise, and with the true image for the estimate."""
    case, states, streams = Case(), [], Normals(SAMPLES, 1)
    truth = CPU.tensor(TRUTH).expand(SAMPLES, -1)
    data = case.problem.observe(np.tile(case.data, (SAMPLES, 1)), np.random.default_rng(0))
    case.run(
        DDRM(steps=15, eta=eta, eta_b=eta_b),
        prior=recording(lambda u, sigma: truth, states),
        fit=case.problem.likelihood(CPU)(CPU.tensor(data)),
        start=truth + LEVELS.guided[0] * streams.normal(4),
    )
    assert len(states) == 15
    for u, sigma in states:
        assert distance(u, GaussianPrior(TRUTH, sigma**2 * np.eye(4))) < 0.1


def test_ddrm_fits_noise_free_data():
    assert off_the_data(Case(COLOURED, NOISE_FREE).run(DDRM(steps=20, eta_b=1), 100)) < 0.03


@pytest.mark.parametrize(
    "method",
    [Projection(steps=200, weight=1, damping=1), MCG(steps=200, weight=1, damping=1, rho=1)],
    ids=["projection", "mcg"],
)
def test_projections_fit_noise_free_data_and_keep_the_prior_in_the_null_space(method):
    samples = Case(WHITE, NOISE_FREE).run(method)
    assert off_the_data(samples) < 1e-3
    assert unseen(samples, WHITE) < 0.1


def test_projected_states_have_the_noise_of_their_level():
    states, method = [], Projection(steps=6, weight=1, damping=1)
    Case(WHITE, NOISE_FREE).run(method, prior=recording(exact(WHITE), states))
    for u, sigma in states[1:]:
        law = GaussianPrior(BASIS[:3] @ TRUTH, sigma**2 * np.eye(3))
        assert distance(u.numpy() @ BASIS[:3].T, law) < 0.1


def pull_against(method, matrix):
    """A step's change to the estimate, and -σ ∇ᵤ ‖matrix (D - truth)‖ by finite differences."""
    sigma, u = 0.2, 0.3 * Normals(8).normal(4)
    changes = {"prior": TWO_MODES, "start": u, "sigmas": np.array([sigma])}
    pull = Case(values=ILL_CONDITIONED).run(method, 8, **changes) - TWO_MODES(u, sigma)

    def norm(state):
        return np.linalg.norm((TWO_MODES(state, sigma).numpy() - TRUTH) @ matrix.T, axis=1)

    slopes = [(norm(u + step) - norm(u - step)) / 2e-3 for step in 1e-3 * torch.eye(4)]
    return pull.numpy(), -sigma * np.transpose(slopes)


def test_dps_pulls_along_the_gradient_of_the_log_likelihood():
    pull, descent = pull_against(DPS(rho=0.7), Case(values=ILL_CONDITIONED).white)
    np.testing.assert_allclose(pull, 0.7 * descent, atol=1e-3 * np.abs(descent).max())


def test_mcg_pulls_down_the_distance_to_the_data():
    pull, descent = pull_against(MCG(rho=0.7, weight=0, damping=1e3), BASIS[:3])
    np.testing.assert_allclose(pull, 0.7 * descent, atol=1e-3 * np.abs(descent).max())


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
