"""A problem of four pixels, with exact denoisers and a posterior in closed form."""

from dataclasses import replace

import numpy as np
import torch
from support import CPU

from zoo.diffusion.gaussian import GaussianPosterior
from zoo.diffusion.preconditioned import Preconditioned
from zoo.diffusion.schedules import noise_levels
from zoo.methods.guidance import Task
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
