"""What is known of an experiment before any method runs: its scene, and whether the model fits."""

from pathlib import Path

import numpy as np
import torch

from harness.experiment.build import Experiment
from harness.experiment.cases import Cases
from harness.experiment.instrument import Instrument
from harness.metrics.calibration import informed_projections, strip_projections
from harness.results.stored import CaseRecord, Scene
from zoo.device import Device
from zoo.misfit.light import check_fit
from zoo.misfit.sinograms import check_sinograms
from zoo.misfit.verdict import Verdict
from zoo.physics.ct.beam import AIR
from zoo.predictive import Predictive
from zoo.problems.counts import CountingProblem
from zoo.problems.matrix import MatrixProblem
from zoo.studies.base import Study
from zoo.types import Array

# The scene's arrays that depend on the kind of problem, and each case's verdict.
Look = tuple[dict[str, Array], list[Verdict]]


def set_scene(
    experiment: Experiment, cases: Cases, error: Array | None, cache: Path
) -> tuple[Scene, tuple[CaseRecord, ...]]:
    """`error` is the linearisation error's factor, where any method allows for that error."""
    study, instrument, grid = experiment.study, experiment.instrument, experiment.study.grid
    arrays = {
        "sources": np.zeros((0, 2)),
        "detectors": np.zeros((0, 2)),
        "outline": np.zeros((0, 2, 2)),
    }
    missing = np.isnan(cases.data).sum(axis=1)
    if instrument:
        own, verdicts = _look_at_light(study, instrument, cases.data, error, cache)
        missing //= 1 + instrument.has_phase
    else:
        assert isinstance(study.problem, CountingProblem)
        own, verdicts = _look_at_counts(study.problem, cases.data)
    records = tuple(
        CaseRecord(name, int(count), verdict.ratio, verdict.reasons + cases.doubts)
        for name, count, verdict in zip(cases.names, missing, verdicts, strict=True)
    )
    arrays |= own | {"scales": study.scales, "data": cases.data}
    if cases.truth is not None:
        arrays["truth"] = cases.truth
    return Scene(grid.x_mm, grid.y_mm, grid.mask, **arrays), records


def _look_at_light(
    study: Study, instrument: Instrument, data: Array, error: Array | None, cache: Path
) -> Look:
    problem = study.problem.with_error(error)
    assert isinstance(problem, MatrixProblem)
    predictive = Predictive(problem, lambda: study.prior.moments)
    complete = np.array([predictive.complete(row, ("check", i)) for i, row in enumerate(data)])
    arrays = {
        "matrix": problem.matrix,
        "noise_std": problem.noise.std,
        "noise_factor": problem.noise.factor,
        "anchors": predictive.image_mean(complete).astype(np.float32),
        "projections": informed_projections(predictive),
    }
    if setup := instrument.setup:
        arrays |= {"sources": setup.optodes.sources, "detectors": setup.optodes.detectors}
        arrays["outline"] = setup.body.mesh.boundary
    phases, nonlinear = instrument.has_phase, error is not None
    return arrays, check_fit(
        study, predictive, complete, phases=phases, nonlinear=nonlinear, cache=cache / "pairs"
    )


def _look_at_counts(problem: CountingProblem, data: Array) -> Look:
    beam, projector = problem.beam, problem.projector(cpu := Device(torch.device("cpu")))
    anchors = (
        projector.filtered_back(cpu.tensor(problem.integrals(data)), projector.ramp("hann")) + AIR
    )
    scanner = [beam.detectors, beam.detector_mm, problem.water, problem.photons]
    arrays = {
        "degrees": np.array(beam.degrees),
        "scanner": np.array([*scanner, beam.axis_mm] if beam.axis_mm else scanner),
        "anchors": anchors.numpy(),
        "projections": strip_projections(beam),
    }
    return arrays, check_sinograms(problem, data)
