"""The projector against closed forms and other libraries, and the counts behind the data."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from skimage.transform import iradon
from support import CPU, ROOT, ct_study

from harness.bench.physics import odl_transform
from zoo.device import Device
from zoo.methods.tv import TotalVariation
from zoo.misfit.sinograms import check_sinograms
from zoo.physics.ct import line_sum
from zoo.physics.ct.beam import AIR, Beam, water_attenuation
from zoo.physics.ct.projector import Projector
from zoo.priors.shapes import Ellipse
from zoo.problems.counts import CountingProblem
from zoo.streams import generator

ELLIPSES = {Ellipse((10, -20), (70, 40), 30): 1.0, Ellipse((-25, 30), (15, 35), -10): 0.5}


def beam_of(size, angles=45, arc=180):
    return Beam(
        size, 256 / size, tuple(arc * np.arange(angles) / angles), size * 3 // 2, 256 / size
    )


def picture(beam):
    fine = Beam(4 * beam.size, beam.pixel_mm / 4, (), 0, 0).grid.points
    values = sum(value * shape.contains(fine) for shape, value in ELLIPSES.items())
    return values.reshape(beam.size, 4, beam.size, 4).mean(axis=(1, 3))


def analytic(beam):
    total = 0
    for shape, value in ELLIPSES.items():
        (a, b), turn = shape.radii, np.radians(np.array(beam.degrees) - shape.degrees)[:, None]
        reach = (a * np.cos(turn)) ** 2 + (b * np.sin(turn)) ** 2
        offset = beam.offsets_mm - (beam.normals @ shape.centre)[:, None]
        total = total + 2 * value * a * b * np.sqrt((reach - offset**2).clip(0)) / reach
    return total


def project(beam, image):
    return Projector(beam, CPU)(CPU.tensor(image.reshape(1, -1))).numpy().reshape(beam.shape)


def gap(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.fixture(params=["stored", "matrix-free"])
def either_way(request, monkeypatch):
    if request.param == "matrix-free":
        monkeypatch.setattr(line_sum, "STORED", 0)
        monkeypatch.setattr(line_sum, "CHUNK", 20_000)


def test_sinograms_converge_to_the_analytic_one_of_ellipses(either_way):
    coarse, fine = (gap(project(b, picture(b)), analytic(b)) for b in map(beam_of, (32, 128)))
    assert fine < 0.01
    assert fine < coarse / 3


@pytest.mark.parametrize("degrees", [(0.0,), (90.0, 100.0), (-20.0, 45.0, 133.0, 290.0)])
def test_the_adjoint_is_exact_and_is_the_gradient(either_way, degrees):
    projector, rng = Projector(Beam(13, 2.0, degrees, 22, 1.7), CPU), generator("adjoint")
    images = CPU.tensor(rng.random((3, 169))).requires_grad_()
    weights = CPU.tensor(rng.random((3, 22 * len(degrees))))
    products, back = (projector(images) * weights).sum(dim=1), projector.adjoint(weights)
    torch.testing.assert_close(products, (images * back).sum(dim=1), rtol=1e-5, atol=0)
    torch.testing.assert_close(torch.autograd.grad(products.sum(), images)[0], back)


def test_projection_stays_on_the_device(monkeypatch):
    monkeypatch.setattr(line_sum, "STORED", 0)
    projector = Projector(beam_of(8), Device(torch.device("meta")))
    sinograms = projector(torch.empty(2, 64, device="meta"))
    assert projector.adjoint(sinograms).is_meta
    assert projector.filtered_back(sinograms, projector.ramp()).shape == (2, 64)


def test_odl_gives_the_same_sinogram():
    pytest.importorskip("odl", reason="ODL is not installed")
    beam = beam_of(65)
    theirs = odl_transform(beam, "skimage")(picture(beam).T.astype(np.float32)).data
    # That back end resamples the detectors coarsely, so the difference is mostly its own error.
    assert gap(project(beam, picture(beam)), theirs) < 0.08
    assert gap(project(beam, picture(beam)), analytic(beam)) < gap(theirs, analytic(beam)) / 2
    pytest.importorskip(
        "astra", reason="ASTRA, whose projector is the same as ours, is not installed"
    )
    theirs = odl_transform(beam, "astra_cpu")(picture(beam).T.astype(np.float32)).data
    assert gap(project(beam, picture(beam)), theirs) < 1e-3


@pytest.mark.parametrize("arc", [180, 360])
def test_back_projection_inverts_as_well_as_scikit_images(arc):
    beam = Beam(65, 4.0, tuple(arc * np.arange(120) / 120), 97, 4.0)
    projector, sinogram = Projector(beam, CPU), analytic(beam)
    ours = projector.filtered_back(CPU.tensor(sinogram.reshape(1, -1)), projector.ramp())
    theirs = iradon(sinogram.T / 4, np.array(beam.degrees), 65, circle=False)[::-1]
    assert gap(ours.numpy().reshape(65, 65), theirs) < 1e-3
    assert gap(theirs, picture(beam)) < 0.12


@pytest.mark.integration
def test_the_slides_size_fits_in_4_gb():
    script = """
import resource, numpy as np, torch
from zoo.device import Device
from zoo.physics.ct.beam import Beam
from zoo.physics.ct.projector import Projector
projector = Projector(Beam(512, 0.5, tuple(np.arange(1000) * 0.18), 512, 0.75), Device.choose("cpu"))
image = torch.ones(1, 512**2, requires_grad=True)
(sinogram := projector(image)).sum().backward()
print(sinogram[0, 256].item(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""
    chord, gigabytes = map(
        float, subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).split()
    )
    assert chord == pytest.approx(256, rel=1e-4)
    assert gigabytes < 4


def test_counts_follow_beer_and_lambert_with_poisson_noise():
    problem = CountingProblem(Beam(4, 25.0, (0.0,), 6, 25.0), water_attenuation(40), 20)
    columns = np.tile([-1000, 0, 1000, -500], 4)[None] / 2000
    data = problem.observe(problem.project(columns).repeat(20_000, axis=0), generator("counts"))
    expected = 20 * np.exp(-0.02683 * 100 * np.array([0, 0, 1, 2, 0.5, 0]))
    counts = problem.to_counts(data)
    assert np.isfinite(data).all()
    np.testing.assert_allclose(counts.mean(axis=0), expected, rtol=0.05)
    np.testing.assert_allclose(counts.var(axis=0), expected, rtol=0.06)
    np.testing.assert_allclose((counts == 0).mean(axis=0), np.exp(-expected), atol=0.01)


def test_tv_finds_the_minimum():
    study, method = ct_study(8, 8), TotalVariation()
    problem, rng = study.problem, generator("tv")
    fit = problem.likelihood(CPU, normal=True)(
        CPU.tensor(problem.observe(problem.project(study.prior.sample(1, rng)), rng))
    )
    matrix, weights, data = problem.project(np.eye(64)), fit.weights.numpy()[0], fit.data.numpy()[0]
    strength = method.strength(fit).item()

    def objective(z):
        z = torch.tensor(z, dtype=float, requires_grad=True)
        image = z.view(8, 8)
        steps = (
            image.diff(dim=0, append=image[-1:]) ** 2 + image.diff(dim=1, append=image[:, -1:]) ** 2
        )
        value = (
            (z @ torch.tensor(matrix) - torch.tensor(data)) ** 2
            @ torch.tensor(weights, dtype=float)
            / 2
        )
        (value := value + strength * (steps + 1e-9).sqrt().sum()).backward()
        return value.item(), z.grad.numpy()

    best = minimize(objective, np.zeros(64), jac=True, bounds=[(AIR, None)] * 64)
    assert objective(method.minimise(fit).numpy()[0])[0] < 1.002 * best.fun


@pytest.mark.parametrize("photons", [300, 4096, 1e7])
def test_the_check_passes_true_sinograms_and_names_faults(photons):
    study, rng = ct_study(32, 30, photons), generator("check")
    problem = study.problem
    counts = problem.to_counts(problem.observe(problem.project(study.prior.sample(40, rng)), rng))
    views = counts.reshape(40, *problem.beam.shape)

    def flagged(spoilt, cause=""):
        verdicts = check_sinograms(problem, problem.from_counts(spoilt.reshape(40, -1)))
        return np.mean([any(cause in reason for reason in v.reasons) for v in verdicts])

    assert flagged(views) <= 0.05
    assert flagged(views * 1.3, "noise.photons") == 1
    assert flagged(np.roll(views, 1, axis=2), "axis_mm") > 0.9
    whole_turn = np.concatenate([views[:, ::2], views[:, ::2, ::-1]], axis=1)
    assert flagged(whole_turn) > (0.9 if photons > 1000 else 0.5)
    assert flagged(views.swapaxes(1, 2), "mass") == 1


def test_a_dead_detector_is_missing_but_darkness_is_data():
    problem = ct_study(16, 10, 100).problem
    scans = np.full((3, *problem.beam.shape), 100.0)
    scans[0, :, 5], scans[1] = 0, 0
    scans[2, :, 9:14] = [1, 0, 0, 0, 1]
    missing = np.isnan(problem.from_measured(scans.reshape(3, -1))).reshape(scans.shape)
    assert missing[0, :, 5].all()
    assert missing.sum() == 10
