from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from support import CPU, small_study

from zoo.grid import Domain
from zoo.mcmc import tempering
from zoo.mcmc.target import tabulate
from zoo.methods import METHODS, Context
from zoo.model import ERROR_FACTOR, Model, ModelSpec
from zoo.noise import Noise
from zoo.priors.discs import DiscPrior
from zoo.problems.matrix import MatrixProblem
from zoo.scores import pooled_scores
from zoo.streams import generator
from zoo.training.examples import Pairs


def enumerate_posterior(prior, problem, data):
    """The mean and the second moment of an image of one or two discs, by quadrature."""
    radii, side = np.arange(0.125, 14, 0.25), np.arange(-24.875, 25, 0.25)
    centres = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    distances = np.linalg.norm(centres[:, None] - prior.grid.points, axis=2)
    bits, chances = 1 << np.arange(prior.grid.pixels), {}
    for radius in radii:
        codes = (distances[np.linalg.norm(centres, axis=1) <= 25 - radius] <= radius) @ bits
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
            chances[code] = chances.get(code, 0) + count / len(codes) / len(radii)
    masks, chance = (np.array(list(chances))[:, None] & bits) > 0, np.array(list(chances.values()))
    values = np.arange(-0.4875, 0.5, 0.025)
    singles = (masks[:, None] * values[:, None]).reshape(-1, masks.shape[1])
    weights = np.repeat(chance, len(values)) / len(values)
    totals = np.zeros((3, masks.shape[1]))
    # The first disc alone, then under every second one.
    covers = zip(np.repeat(masks, len(values), axis=0), singles, weights, strict=True)
    for mask, top, weight in [(masks[0] & False, 0, 1), *covers]:
        images = np.where(mask, top, singles)
        misfit = ((images @ problem.matrix.T - data) / problem.noise.std) ** 2
        mass = (
            weight * weights * np.exp(-misfit.sum(axis=1) / 2) * (images >= prior.floor).all(axis=1)
        )
        totals += [mass @ images**power for power in range(3)]
    return totals[1] / totals[0], totals[2] / totals[0]


@pytest.mark.parametrize("floor", [-1.0, -0.2])
def test_agrees_with_enumeration_on_a_tiny_problem(floor):
    domain, rng = Domain.disc(25), np.random.default_rng(0)
    grid = domain.grid(4)
    floors = np.full((1, grid.pixels), floor)
    prior = DiscPrior(domain, grid, (1, 2), (0, 14), np.array([[-0.5, 0.5]]), floors)
    problem = MatrixProblem(
        rng.standard_normal((3, grid.pixels)), Noise.independent(np.full(3, 0.12)), grid
    )
    data = problem.matrix[:, [3, 4, 7]] @ [0.4, 0.4, -0.15]
    target, reduce = tabulate(prior, problem)
    run = tempering.sample(target, reduce @ data, 16_000, (8192, 8192), generator("tiny"))
    samples, (mean, square) = grid.to_vectors(run.images), enumerate_posterior(prior, problem, data)
    assert np.abs(mean).max() > 0.1
    np.testing.assert_allclose(samples.mean(axis=0), mean, atol=0.008)
    np.testing.assert_allclose((samples**2).mean(axis=0), square, atol=0.004)


def test_simulation_based_calibration():
    study, cases = small_study(12), 100
    truth = study.prior.sample(cases, generator("truth"))
    data = truth @ study.problem.matrix.T + study.noise.sample(cases, generator("noise"))
    sampler = METHODS["exact"](min_scans=256, max_scans=256).prepare(Context(study, CPU))
    samples = np.array([case.samples for case in sampler(data, 32, (0,))])
    rng = np.random.default_rng(0)
    for statistic in (
        lambda z: (((z @ study.problem.matrix.T - data[:, None]) / study.noise.std) ** 2).sum(
            axis=-1
        ),
        lambda z: z.sum(axis=-1),
        lambda z: (z != 0).sum(axis=-1),
        lambda z: np.abs(z).max(axis=-1),
    ):
        values = statistic(np.concatenate([truth[:, None], samples], axis=1))
        values = values + 1e-5 * rng.random(values.shape)
        ranks = ((values[:, 1:] < values[:, :1]).sum(axis=1) + rng.random(cases)) / 33
        assert stats.kstest(ranks, "uniform").pvalue > 0.005


def test_short_chains_on_sharp_data_are_reported_as_unconverged():
    study = small_study(24)
    study = replace(study, noise=Noise.independent(study.noise.std / 100))
    data = study.prior.sample(4, generator("sharp")) @ study.problem.matrix.T
    sampler = METHODS["exact"](min_scans=128, max_scans=128).prepare(Context(study, CPU))
    assert not all(case.diagnostics["converged"] for case in sampler(data, 4, (0,)))


def test_results_are_cached_with_their_cost(tmp_path):
    study = small_study()
    data = study.noise.sample(1, generator("cache"))
    sampler = METHODS["exact"](min_scans=128, max_scans=128).prepare(
        Context(study, CPU, cache=tmp_path)
    )
    (first,), (again,), (other,) = (sampler(values, 4, (0,)) for values in (data, data, 2 * data))
    np.testing.assert_array_equal(first.samples, again.samples)
    assert first.earlier_seconds == other.earlier_seconds == 0 < again.earlier_seconds


@pytest.fixture(scope="module")
def sharp():
    """A study whose linearisation error is far above its noise, and a sampler for any options."""
    study = small_study(10)
    study = replace(study, noise=Noise.independent(study.noise.std / 10))
    error = Pairs.draw(study, 200, 0, nonlinear=True).error_factor(study)
    models = {ModelSpec("error"): Model({}, {ERROR_FACTOR: torch.tensor(error)}, {})}

    def sample(data, trained_on):
        method = METHODS["exact"](trained_on, min_scans=512, max_scans=512, correction="needed")
        context = Context(study, CPU, models if method.needs() else {})
        return list(method.prepare(context)(data, 16, (0,)))

    return study, sample


def test_data_that_the_linear_model_fits_keep_its_posterior(sharp):
    study, sample = sharp
    data = Pairs.draw(study, 2, "linear", nonlinear=False).data(study.problem, generator("linear"))
    for plain, default in zip(sample(data, "linear"), sample(data, "nonlinear"), strict=True):
        assert default.diagnostics["corrected"] == 0
        np.testing.assert_array_equal(default.samples, plain.samples)


def test_the_correction_finds_the_truth_that_the_linear_model_confidently_misses(sharp):
    study, sample = sharp
    pairs = Pairs.draw(study, 6, "nonlinear", nonlinear=True)
    data = pairs.data(study.problem, generator("nonlinear"))
    data[0, [3, 67]] = np.nan
    plain, default = (
        pooled_scores((case.samples for case in sample(data, physics)), pairs.images)
        for physics in ("linear", "nonlinear")
    )
    assert default["crps"] < plain["crps"] / 10
    assert plain["spread_error_ratio"] < 0.6
