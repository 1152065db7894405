"""What every method must do, and what some promise beyond that."""

from dataclasses import dataclass, fields
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from support import CPU, TINY_RECIPE, ct_study, small_study

from zoo.denoisers import untrained
from zoo.device import Device
from zoo.methods import METHODS, Context, graphs
from zoo.methods.guidance import descending
from zoo.model import ModelSpec
from zoo.priors.gaussian import ornstein_uhlenbeck
from zoo.recipe import Recipe
from zoo.streams import Streams, generator
from zoo.training import loop
from zoo.types import InputError

SMALL = {
    "recipe": Recipe(**TINY_RECIPE),
    "steps": 6,
    "alpha": 0.5,
    "min_scans": 128,
    "max_scans": 128,
    "prior_std": 0.1,
    "iterations": 3,
}
UNROLLED = Recipe(**TINY_RECIPE, network="unrolled-fno")
STUDY, SCAN = small_study(), ct_study(8, 6, 1000)
ONE_IMAGE = ("fbp", "tv")


@cache
def data_of(study):
    truth = study.prior.sample(3, generator("truth"))
    return truth, study.problem.observe(study.problem.project(truth), generator("noise"))


TRUTH, DATA = data_of(STUDY)


def suited(study):
    own = {name: kind for name, kind in METHODS.items() if kind.__module__.startswith("zoo.")}
    return [name for name, kind in own.items() if isinstance(study, (kind.only or [object])[0])]


NAMES = suited(STUDY)
everywhere = pytest.mark.parametrize(
    ("name", "options"),
    [
        pytest.param(name, {"study": study} | more, id=f"{name}{end}-{kind}")
        for kind, study in (("dot", STUDY), ("ct", SCAN))
        for name, end, more in [
            *((n, "", {}) for n in suited(study)),
            ("ucos", "-unrolled", {"recipe": UNROLLED}),
        ]
    ],
)


@dataclass(frozen=True)
class SmallBatches(Device):
    def batch(self, unknowns):
        return 3


@cache
def model(spec, study=STUDY):
    with mock.patch.object(loop, "REPORTS", 1):
        return loop.train(spec, study, CPU)


def draw(name, data=None, samples=4, key=(0, "label"), device=CPU, study=STUDY, **options):
    known = {field.name for field in fields(METHODS[name])}
    method = METHODS[name](**{k: v for k, v in SMALL.items() if k in known} | options)
    context = Context(study, device, {spec: model(spec, study) for spec in method.needs()})
    return list(method.prepare(context)(data_of(study)[1] if data is None else data, samples, key))


def samples_of(*arguments, **options):
    return np.array([case.samples for case in draw(*arguments, **options)])


@everywhere
def test_samples_are_finite_distinct_and_follow_the_data(name, options):
    samples, (truth, data) = samples_of(name, **options), data_of(options["study"])
    assert samples.shape == (3, 4, truth.shape[1])
    assert np.isfinite(samples).all()
    assert not np.allclose(samples, samples_of(name, data[::-1], **options), atol=1e-3)
    assert (np.ptp(samples, axis=1).max(axis=1) > 0).all() != (name in ONE_IMAGE)
    other = samples_of(name, key=(1, "label"), **options)
    assert np.allclose(samples, other, atol=1e-3) == (name in ONE_IMAGE)


@everywhere
def test_samples_depend_on_neither_the_batch_nor_other_cases(name, options):
    data = data_of(options["study"])[1][:2]
    small = samples_of(name, data, device=SmallBatches(CPU.where), **options)
    np.testing.assert_allclose(small, samples_of(name, **options)[:2], atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(("name", "study"), [("ddrm", SCAN), ("exact", SCAN), ("fbp", STUDY)])
def test_a_method_that_cannot_work_is_refused_with_the_reason(name, study):
    with pytest.raises(InputError, match=f"`{name}` (works|samples)"):
        METHODS[name]().check(study)


@everywhere
def test_missing_channels_are_taken(name, options):
    data = data_of(options["study"])[1].copy()
    data[0, [3, 67]] = np.nan
    samples = samples_of(name, data, **options)
    assert np.isfinite(samples).all()
    np.testing.assert_allclose(samples[1:], samples_of(name, **options)[1:], atol=2e-4)


@pytest.mark.parametrize(("name", "calls"), [("ucos", 6), ("dps", 6), ("gaussian", 0)])
def test_network_calls_are_counted(name, calls):
    assert [case.network_calls for case in draw(name)] == [calls] * 3


def gaussian_posterior(live):
    prior, problem = (
        ornstein_uhlenbeck(STUDY.problem.grid, 2, 0.1, 10),
        STUDY.problem.restricted(live),
    )
    forward = problem.matrix / problem.noise.std[:, None]
    covariance = np.linalg.inv(np.linalg.inv(prior.covariance) + forward.T @ forward)
    return covariance @ forward.T @ (DATA[0, live] / problem.noise.std), np.diag(covariance) ** 0.5


@pytest.mark.parametrize("dead", [0, 40])
def test_gaussian_draws_are_exact_also_with_dead_channels(dead):
    live = np.tile(np.arange(64) >= dead, 2)
    (samples,) = samples_of("gaussian", np.where(live, DATA[:1], np.nan), 3000)
    mean, std = gaussian_posterior(live)
    assert np.abs((samples.mean(axis=0) - mean) / std).max() < 0.08
    np.testing.assert_allclose(samples.std(axis=0), std, rtol=0.06)


def test_alpha_runs_from_ucos_to_the_gaussian_posterior():
    np.testing.assert_allclose(
        samples_of("regularized-ucos", alpha=0), samples_of("ucos"), atol=1e-6
    )
    (samples,) = samples_of("regularized-ucos", DATA[:1], 600, alpha=1, steps=None)
    mean, std = gaussian_posterior(np.ones(128, bool))
    assert np.abs((samples.mean(axis=0) - mean) / std).max() < 0.2
    assert np.mean(samples.std(axis=0) / std) == pytest.approx(1, abs=0.08)


def test_mixed_denoisers_mix_the_scores():
    context, sigma = Context(STUDY, CPU), 0.3
    u, data = CPU.tensor(TRUTH), CPU.tensor(DATA)

    def score(alpha):
        mix = METHODS["regularized-ucos"](alpha=alpha).adjustment(context)
        return (mix(lambda u, sigma: u.tanh(), data)(u, sigma) - u) / sigma**2

    torch.testing.assert_close(score(0), (u.tanh() - u) / sigma**2)
    torch.testing.assert_close(score(0.3), 0.7 * score(0) + 0.3 * score(1))


@pytest.mark.parametrize("recipe", [Recipe(width=8), UNROLLED, Recipe("paper", width=8)])
def test_the_loop_stays_on_the_device(recipe):
    """The meta device has no values, so any transfer or synchronisation would raise."""
    device = Device(torch.device("meta"))
    learned = untrained(ModelSpec("ucos", recipe), STUDY, None, device)
    streams, data = Streams([generator(i) for i in range(3)], device.where), device.tensor(DATA)
    summary, fit = learned.summarise(data), STUDY.problem.likelihood(device)(data)
    denoiser = descending(learned.given(summary), fit.misfit, 0.1)
    assert learned.sample(summary, denoiser, learned.schedule(3), streams).device.type == "meta"


def test_a_replayed_run_takes_new_data_and_the_same_random_numbers(monkeypatch):
    """With a plain call in the graph's place, which also reads only the recorded tensors."""
    monkeypatch.setattr(graphs, "recorded", lambda work: work)

    network = SimpleNamespace(calls=0)

    def draw(data, streams):
        network.calls += len(data)
        return data[:, :5] + streams.normal(5) * streams.normal(3).sum(dim=1, keepdim=True)

    replayed = graphs.Replayed(draw, network)
    for run in range(4):
        one, other = (Streams([generator(run, i) for i in range(3)], CPU.where) for _ in range(2))
        data = CPU.tensor(DATA * run)
        torch.testing.assert_close(replayed(data, one), draw(data, other))
    assert list(replayed.graphs) == [3]
    assert network.calls == 2 * 4 * 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@everywhere
def test_cuda_gives_the_processors_samples(name, options):
    """In several batches, so that graphs are replayed."""
    on_cuda = samples_of(name, device=SmallBatches(torch.device("cuda")), **options)
    np.testing.assert_allclose(on_cuda, samples_of(name, **options), atol=5e-3, rtol=5e-3)
