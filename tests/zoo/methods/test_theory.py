"""Each sampler, with an exact denoiser on four pixels, does what its theory promises."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from four_pixels import (
    BASIS,
    COLOURED,
    ILL_CONDITIONED,
    LEVELS,
    MEAN,
    NOISE_FREE,
    NOISY,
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
    recording,
    unseen,
)
from support import CPU

from zoo.diffusion.schedules import ancestral, exponential, noise_levels
from zoo.diffusion.solver import solve
from zoo.methods.daps import DAPS
from zoo.methods.ddrm import DDRM
from zoo.methods.dps import DPS
from zoo.methods.langevin import Langevin
from zoo.methods.mcg import MCG
from zoo.methods.mmps import MMPS
from zoo.methods.pigdm import PiGDM
from zoo.methods.projection import Projection
from zoo.methods.snips import SNIPS
from zoo.priors.gaussian import GaussianPrior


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
