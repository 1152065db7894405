"""The paper's formulas, as corrected, against a Gaussian mixture whose posterior is known."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import multivariate_normal
from support import CPU

from zoo.diffusion.gaussian import GaussianPosterior
from zoo.diffusion.schedules import diffusion_time, euler_maruyama, exponential, noise_levels
from zoo.diffusion.solver import solve
from zoo.grid import Grid
from zoo.methods.guidance import descending
from zoo.noise import Noise
from zoo.priors.gaussian import GaussianPrior
from zoo.problems.matrix import MatrixProblem
from zoo.streams import Streams, generator

A = np.array([[1.0, 0.5, -0.3], [0.2, -1.0, 0.4]])
STD, Y = np.array([0.3, 0.2]), np.array([0.25, -0.1])
GAMMA, H, EYE = np.diag(STD**2), A.T @ np.diag(STD**-2.0) @ A, np.eye(3)
MEANS = np.array([[0.5, 0.3, 0.6], [-0.2, 0.1, -0.6]])
S = np.array([[0.04, 0.01, 0], [0.01, 0.03, 0.01], [0, 0.01, 0.05]])
PROBLEM = MatrixProblem(
    A, Noise.independent(STD), Grid(np.arange(3.0), np.zeros(1), np.ones((1, 3), bool))
)
U = np.array([[0.3, -0.4, 0.2], [-0.6, 0.2, 0.1]])


def condition(weights, means, covariance, forward, noise, observed):
    """The mixture given `observed` [batch, k] = forward z + N(0, noise)."""
    total = forward @ covariance @ forward.T + noise
    gain = covariance @ forward.T @ np.linalg.inv(total)
    logs = np.array([multivariate_normal(forward @ m, total).logpdf(observed) for m in means])
    shifted = means + (observed[:, None] - means @ forward.T) @ gain.T
    posterior = softmax(logs.reshape(len(means), -1).T + np.log(weights), axis=1)
    return posterior, shifted, covariance - gain @ forward @ covariance


(WEIGHTS,), (POST_MEANS,), POST = condition([0.5, 0.5], MEANS, S, A, GAMMA, Y[None])
MEAN = WEIGHTS @ POST_MEANS
COVARIANCE = POST + (POST_MEANS - MEAN).T * WEIGHTS @ (POST_MEANS - MEAN)


def denoise(u, sigma):
    weights, means, _ = condition(WEIGHTS, POST_MEANS, POST, EYE, sigma**2 * EYE, u)
    return np.einsum("bk,bkn->bn", weights, means)


def score(x, tau):
    """Of the diffused posterior, by differences of its density."""

    def log_density(x):
        spread = np.exp(-tau) * POST + -np.expm1(-tau) * EYE
        parts = [multivariate_normal(np.exp(-tau / 2) * m, spread).pdf(x) for m in POST_MEANS]
        return np.log(WEIGHTS @ parts)

    return np.column_stack([(log_density(x + e) - log_density(x - e)) / 2e-5 for e in 1e-5 * EYE])


def r(xi, sigma):
    """Eq. 10, with R_t = Σ_t: the prior's denoiser under noise of covariance Σ_t."""
    sigma_t = np.linalg.inv(H + EYE / sigma**2)
    weights, means, _ = condition([0.5, 0.5], MEANS, S, EYE, sigma_t, xi @ sigma_t)
    return np.einsum("bk,bkn->bn", weights, means)


def run(schedule, denoiser=denoise, count=3000):
    streams = Streams([generator(index) for index in range(count)], CPU.where)
    start = CPU.tensor(MEAN) + streams.normal(3) * (schedule.sigmas[0] ** 2 + 0.1) ** 0.5
    return solve(lambda u, s: CPU.tensor(denoiser(u.numpy(), s)), start, schedule, streams).numpy()


def gaussian():
    posterior = GaussianPosterior(GaussianPrior(MEANS[0], S), PROBLEM, CPU)
    return posterior, posterior.mean(CPU.tensor(Y[None]))


def test_eq_4_needs_the_inverse():
    posterior, _ = gaussian()
    ours = (posterior.directions * posterior.variances[:-1] @ posterior.directions.T).numpy()
    np.testing.assert_allclose(ours, np.linalg.inv(np.linalg.inv(S) + H), atol=1e-7)
    assert not np.allclose(ours, S - S @ A.T @ (A @ S @ A.T + GAMMA) @ A @ S, atol=1e-3)


def test_eq_5_penalises_the_distance_from_the_prior_mean():
    mean = gaussian()[1].numpy()[0]
    data_term = A.T @ ((A @ mean - Y) / STD**2)
    np.testing.assert_allclose(data_term + np.linalg.solve(S, mean - MEANS[0]), 0, atol=1e-4)
    assert np.abs(data_term + np.linalg.solve(S, mean)).max() > 1


@pytest.mark.parametrize("tau", [0.05, 0.7, 3.0])
def test_eq_7_the_score_points_towards_the_denoised_image(tau):
    clean = denoise(np.exp(tau / 2) * U, np.sqrt(np.expm1(tau)))
    np.testing.assert_allclose(
        (np.exp(-tau / 2) * clean - U) / -np.expm1(-tau), score(U, tau), rtol=1e-4
    )


@pytest.mark.parametrize("tau", [0.05, 0.7, 3.0])
def test_eq_11_the_ucos_identity_has_a_positive_exponent(tau):
    weight = 1 / (np.exp(tau / 2) - np.exp(-tau / 2))
    clean = r(A.T @ (Y / STD**2) + weight * U, np.sqrt(np.expm1(tau)))
    np.testing.assert_allclose(weight * (clean - np.exp(tau / 2) * U), score(U, tau), rtol=1e-4)
    assert not np.allclose(weight * (clean - np.exp(-tau / 2) * U), score(U, tau), rtol=0.01)


def test_r_t_is_the_papers_sigma_t():
    s2 = 0.3
    printed = s2 * EYE - s2**2 * A.T @ np.linalg.inv(s2 * A @ A.T + GAMMA) @ A
    np.testing.assert_allclose(printed, np.linalg.inv(H + EYE / s2), atol=1e-12)
    np.testing.assert_allclose(r(A.T @ (Y / STD**2) + U / s2, s2**0.5), denoise(U, s2**0.5))


def test_eq_32_no_offset_is_left_in_the_noise():
    # In the paper's x = z + ½ the same posterior needs data moved by A½, not zero-mean noise alone.
    def mean_of_x(data):
        weights, means, _ = condition([0.5, 0.5], MEANS + 0.5, S, A, GAMMA, data[None])
        return weights[0] @ means[0]

    np.testing.assert_allclose(mean_of_x(Y + A @ np.full(3, 0.5)) - 0.5, MEAN)
    assert np.abs(mean_of_x(Y) - 0.5 - MEAN).max() > 0.1


def test_the_preconditioner_is_an_invertible_map_of_xi():
    (posterior, mean), sigma = gaussian(), 0.4
    xi = A.T @ (Y / STD**2) + U / sigma**2
    expected = (xi + np.linalg.solve(S, MEANS[0])) @ np.linalg.inv(
        np.linalg.inv(S) + H + EYE / sigma**2
    )
    np.testing.assert_allclose(posterior.denoise(CPU.tensor(U), sigma, mean), expected, atol=1e-6)


def test_eq_18_is_the_gaussian_denoisers_score():
    (posterior, mean), tau = gaussian(), 0.7
    clean = posterior.denoise(CPU.tensor(np.exp(tau / 2) * U), np.expm1(tau) ** 0.5, mean).numpy()
    spread = -np.expm1(-tau) * EYE + np.exp(-tau) * POST
    expected = (np.exp(-tau / 2) * mean.numpy() - U) @ np.linalg.inv(spread)
    np.testing.assert_allclose(
        (np.exp(-tau / 2) * clean - U) / -np.expm1(-tau), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    "schedule", [exponential(noise_levels(80, 4, 0.01)), euler_maruyama(500)], ids=["few", "paper"]
)
def test_the_solver_draws_from_the_posterior(schedule):
    samples = run(schedule)
    np.testing.assert_allclose(samples.mean(axis=0), MEAN, atol=0.03)
    np.testing.assert_allclose(np.cov(samples.T), COVARIANCE, atol=0.015)


def test_eq_9_as_printed_does_not():
    t = np.linspace(1, 0.005, 101)
    x, rng = np.zeros((200, 3)), np.random.default_rng(0)
    for tau, step in zip(diffusion_time(t), -np.diff(diffusion_time(t)), strict=False):
        ours = (
            np.exp(-tau / 2) * denoise(np.exp(tau / 2) * x, np.expm1(tau) ** 0.5) - x
        ) / -np.expm1(-tau)
        x = x + (-x / 2 - ours) * step + step**0.5 * rng.standard_normal(x.shape)
    assert x.std() > 10


def test_the_exponential_integrator_is_of_second_order():
    def variance_error(steps):
        """Exactly, for N(0, 0.1), by following the covariance of (u, the last denoised image)."""
        schedule = exponential(noise_levels(steps, 4, 0.02))
        state = np.diag([0.1 + 16, 0])
        for sigma, (a, b, c, d) in zip(schedule.sigmas[:-1], schedule.weights, strict=False):
            gain = 0.1 / (0.1 + sigma**2)
            step = np.array([[a + b * gain, c], [gain, 0]])
            state = step @ state @ step.T + np.diag([d**2, 0])
        return abs(state[0, 0] - 0.1 - 0.02**2)

    assert np.log2(variance_error(100) / variance_error(200)) == pytest.approx(2, abs=0.25)


def test_heat_widens_the_samples():
    schedule = exponential(noise_levels(8, 2, 0.05))
    assert (
        run(schedule.heated(1.4, 0.2), count=500).std(0).sum()
        > 1.05 * run(schedule, count=500).std(0).sum()
    )


def test_dps_follows_each_samples_own_misfit():
    def prior(u, sigma):
        return 0.7 * u

    forward, data = CPU.tensor(A / STD[:, None]), CPU.tensor(np.array([Y / STD, 40 * Y / STD]))
    fit = PROBLEM.likelihood(CPU)(CPU.tensor(np.array([Y, 40 * Y])))
    pulls = [
        descending(prior, fit.misfit, rho)(CPU.tensor(U), 1.0) - 0.7 * CPU.tensor(U)
        for rho in (0, 0.1)
    ]
    residuals = data - 0.7 * CPU.tensor(U) @ forward.T
    assert not pulls[0].any()
    torch.testing.assert_close(
        pulls[1], 0.07 * residuals / residuals.norm(dim=1, keepdim=True) @ forward
    )
