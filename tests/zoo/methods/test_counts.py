"""The forms for photon counts, on 2 × 2 pixels, against scipy and the true Poisson posterior."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import multivariate_t, poisson
from support import CPU

from zoo.diffusion.schedules import exponential, noise_levels
from zoo.diffusion.solver import solve
from zoo.diffusion.stationary import StationaryPosterior
from zoo.methods.dps import DPS
from zoo.methods.guidance import Task
from zoo.methods.pigdm import PiGDM
from zoo.physics.ct.beam import Beam
from zoo.problems.counts import CountingProblem
from zoo.streams import Streams

STD, TRUTH = 0.2, np.array([0.25, -0.2, 0.1, 0.3])
BEAM = Beam(2, 40.0, tuple(range(0, 180, 15)), 2, 40.0)
LOW, HIGH = 8, 20_000


class Scan:
    """One scan of TRUTH, with the prior N(0, STD² I)."""

    def __init__(self, photons):
        self.problem = CountingProblem(BEAM, 0.02, photons)
        self.matrix = self.problem.project(np.eye(4)).T
        self.counts = np.random.default_rng(0).poisson(self.expected(TRUTH))
        self.data = self.problem.from_counts(self.counts)

    def expected(self, images):
        """Water, of 0.02 / mm, is z = 0 and air is z = -½."""
        return self.problem.photons * np.exp(-(images + 0.5) @ self.matrix.T)

    def log_likelihood(self, images):
        return poisson.logpmf(self.counts, self.expected(images)).sum(axis=-1)

    def slope(self, images):
        return (self.expected(images) - self.counts) @ self.matrix

    def fit(self, rows, normal=False):
        return self.problem.likelihood(CPU, normal=normal)(CPU.tensor(self.data).expand(rows, -1))

    def mode(self, centre, variance, force=0):
        def cost(z):
            return np.sum((z - centre) ** 2 / (2 * variance) - force * z) - self.log_likelihood(z)

        return minimize(
            cost, centre, jac=lambda z: (z - centre) / variance - force - self.slope(z)
        ).x

    def weighted(self, count):
        """Images and their log-weights: importance sampling, from a wide law about the mode."""
        mode = self.mode(np.zeros(4), STD**2)
        curvature = self.matrix.T * self.expected(mode) @ self.matrix + np.eye(4) / STD**2
        proposal = multivariate_t(mode, np.linalg.inv(curvature), df=8, seed=0)
        images = proposal.rvs(count)
        prior = -(images**2).sum(axis=1) / (2 * STD**2)
        return images, self.log_likelihood(images) + prior - proposal.logpdf(images)

    def posterior(self):
        return moments(*self.weighted(20_000))

    def run(self, method, rows):
        streams, sigmas = normals(rows, method.steps + 1), noise_levels(method.steps, 4, 0.002)
        start = streams.normal(4) * np.hypot(STD, sigmas[0])
        task = Task(white, self.fit(rows, method.normal), start, sigmas, streams, None)
        return method.sample(task).numpy()


scan_of = cache(Scan)


def moments(images, log_weights):
    weights = softmax(log_weights)
    return weights @ images, np.cov(images.T, aweights=weights)


def normals(rows, draws):
    """In pairs of opposite sign, which takes most of the chance out of a mean."""
    half = torch.randn(rows // 2, 4 * draws, generator=torch.Generator().manual_seed(0))
    return Streams.of(torch.cat([half, -half]))


def white(u, sigma):
    return u * STD**2 / (STD**2 + sigma**2)


def images_of(count):
    return STD * np.random.default_rng(1).standard_normal((count, 4))


def errors(samples, mean, covariance):
    """Of the mean and of the spread, in the worst direction's standard deviations."""
    scaled = np.linalg.solve(np.linalg.cholesky(covariance), (samples - mean).T)
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(scaled)))
    return np.linalg.norm(scaled.mean(axis=1)), np.abs(spreads - 1).max()


@pytest.mark.parametrize("photons", [LOW, HIGH])
def test_the_misfit_is_the_poisson_deviance(photons):
    scan, images = scan_of(photons), images_of(12)
    assert photons == HIGH or {0, 1, 2} <= set(scan.counts)
    perfect = poisson.logpmf(scan.counts, scan.counts).sum()
    deviances = 2 * (perfect - scan.log_likelihood(images))
    np.testing.assert_allclose(scan.fit(12).misfit(CPU.tensor(images)), deviances, rtol=1e-4)


@pytest.mark.parametrize("tilted", [False, True])
@pytest.mark.parametrize("variance", [0.001, STD**2, 1.0])
@pytest.mark.parametrize("photons", [LOW, HIGH])
def test_nearest_is_the_poisson_mode(photons, variance, tilted):
    """Its Newton steps are few, so it has to be near only beside the spread about the mode."""
    scan, centres, force = scan_of(photons), images_of(4), tilted * np.array([3.0, -2, 0, 1])
    found = scan.fit(4).nearest(
        CPU.tensor(centres), variance, CPU.tensor(force) if tilted else None
    )
    for centre, image in zip(centres, found.numpy(), strict=True):
        mode = scan.mode(centre, variance, force)
        curvature = scan.matrix.T * scan.expected(mode) @ scan.matrix + np.eye(4) / variance
        assert np.sqrt((image - mode) @ curvature @ (image - mode)) < 0.1


@pytest.mark.parametrize("photons", [LOW, HIGH])
def test_the_normal_approximation_is_weighted_least_squares(photons):
    scan, centres, rows = scan_of(photons), images_of(4), 2000
    weights, fit = np.maximum(scan.counts, 0.5), scan.fit(4, normal=True)
    squares = (scan.data - centres @ scan.matrix.T) ** 2 @ weights
    np.testing.assert_allclose(fit.misfit(CPU.tensor(centres)), squares, rtol=1e-4)
    covariance = np.linalg.inv(scan.matrix.T * weights @ scan.matrix + np.eye(4) / STD**2)
    means = (weights * scan.data @ scan.matrix + centres / STD**2) @ covariance
    np.testing.assert_allclose(fit.nearest(CPU.tensor(centres), STD**2), means, atol=1e-4)
    centre = CPU.tensor(centres[0]).expand(rows, -1)
    draws = scan.fit(rows, normal=True).draw(centre, STD**2, normals(rows, 7))
    assert max(errors(draws.numpy(), means[0], covariance)) < 0.1


def pigdm_forms(scan):
    forms = (PiGDM(steps=60, form=form, prior_std=STD) for form in ("counts", "noisy"))
    return [scan.run(form, 100) for form in forms]


def test_pigdm_for_counts_beats_the_normal_approximation_at_a_very_low_dose():
    scan = scan_of(LOW)
    counts, noisy = (errors(samples, *scan.posterior())[0] for samples in pigdm_forms(scan))
    assert counts < 0.3
    assert noisy > 3 * counts


def test_the_forms_of_pigdm_agree_at_a_high_dose():
    scan = scan_of(HIGH)
    (counts, noisy), (mean, covariance) = pigdm_forms(scan), scan.posterior()
    assert np.abs(counts - noisy).max() < 0.1 * np.sqrt(covariance.diagonal().min())
    assert errors(counts, mean, covariance)[0] < 0.1


@pytest.mark.parametrize("likelihood", ["exact", "normal"])
def test_dps_pulls_along_the_gradient_of_its_likelihood(likelihood):
    scan, u, sigma, method = scan_of(LOW), images_of(6), 0.1, DPS(rho=1, likelihood=likelihood)
    fit = scan.fit(6, method.normal)
    task = Task(white, fit, CPU.tensor(u), np.array([sigma]), None, None)
    clean = white(u, sigma)
    squares = np.maximum(scan.counts, 0.5) * (scan.data - clean @ scan.matrix.T) @ scan.matrix
    slope = white(scan.slope(clean) if likelihood == "exact" else squares, sigma)
    pull = sigma / fit.sharpness * slope / fit.misfit(CPU.tensor(clean)).sqrt().numpy()[:, None]
    np.testing.assert_allclose(method.sample(task).numpy() - clean, pull, atol=1e-5)


@cache
def stationary():
    prior = SimpleNamespace(
        levels=SimpleNamespace(std=STD),
        moments=SimpleNamespace(mean=np.zeros(4)),
        sample=lambda count, rng: STD * rng.standard_normal((min(count, 4000), 4)),
    )
    return StationaryPosterior(prior, scan_of(LOW).problem, CPU)


def filter_of(sigma):
    """The stationary denoiser at the low dose, as u ↦ offset + u · matrix."""
    mean = stationary().mean(CPU.tensor(scan_of(LOW).data[None]))
    values = stationary().denoise(torch.cat([torch.zeros(1, 4), torch.eye(4)]), sigma, mean)
    return mean, values[0], values[1:] - values[0]


@pytest.mark.parametrize("sigma", [0.01, 0.2, 4.0])
def test_the_stationary_denoiser_is_an_invertible_map_of_the_state(sigma):
    (mean, offset, matrix), u = filter_of(sigma), CPU.tensor(images_of(6))
    guess = stationary().denoise(u, sigma, mean)
    np.testing.assert_allclose((guess - offset) @ matrix.inverse(), u, atol=1e-3)
    np.testing.assert_allclose(stationary().denoise(mean, sigma, mean), mean, atol=1e-6)
    # Its gains are g / (g + σ²), where g is the power of x̄'s error in each Fourier mode.
    problem, rng = scan_of(LOW).problem, np.random.default_rng(2)
    images = images_of(4000)
    error = stationary().mean(CPU.tensor(problem.observe(problem.project(images), rng)))
    modes = np.kron(*[[[1, 1], [1, -1]]] * 2) / 2
    power = np.mean(((error.numpy() - images) @ modes) ** 2, axis=0)
    gains = np.diag(modes @ matrix.numpy() @ modes)
    np.testing.assert_allclose(gains, power / (power + sigma**2), rtol=0.3)


def test_ucos_with_the_exact_denoiser_samples_the_poisson_posterior():
    """The ideal network sees only the stationary guess and the data."""
    scan, rows = scan_of(LOW), 1000
    images, log_weights = map(CPU.tensor, scan.weighted(2000))

    def denoise(u, sigma):
        mean, offset, matrix = filter_of(sigma)
        state = (stationary().denoise(u, sigma, mean) - offset) @ matrix.inverse()
        logits = log_weights + (state @ images.T - images.square().sum(dim=1) / 2) / sigma**2
        # Denormal numbers would be slow.
        return (logits - logits.amax(1, keepdim=True)).clamp(min=-40).softmax(dim=1) @ images

    sigmas, streams = noise_levels(24, 1.0, 0.01), normals(rows, 25)
    start = stationary().draw(filter_of(1.0)[0], streams.normal(4), sigmas[0])
    samples = solve(denoise, start, exponential(sigmas), streams)
    assert max(errors(samples.numpy(), *scan.posterior())) < 0.15
