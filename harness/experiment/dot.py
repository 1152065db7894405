"""The study and the cases of a DOT scenario."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from harness.errors import located
from harness.experiment.cases import Cases
from harness.experiment.geometries import build_instrument
from harness.experiment.instrument import Instrument
from harness.experiment.measured import Measurements
from harness.experiment.simulated import phantom_cases, simulated_cases
from harness.scenario.load import Scenario
from harness.scenario.settings import NoiseEstimate, Prior
from harness.scenario.target import Measured, Phantom, Simulated
from zoo.physics.dot.noise import InstrumentNoise
from zoo.studies.discs import DiscRanges, DiscStudy
from zoo.types import InputError


def simulated(scenario: Scenario, instrument: Instrument, study: DiscStudy) -> Cases | None:
    target, seed = scenario.target, scenario.settings.seed
    if isinstance(target, Phantom):
        return phantom_cases(target, instrument, study, seed)
    return simulated_cases(target, study, seed) if isinstance(target, Simulated) else None


def measured(
    scenario: Scenario, target: Measured, instrument: Instrument
) -> tuple[Scenario, Instrument, Cases]:
    measurements = Measurements(target, instrument)
    needed = {"log_amplitude", "phase"} if instrument.has_phase else {"log_amplitude"}
    if isinstance(scenario.noise, NoiseEstimate):
        with located("noise.estimate"):
            scenario = replace(scenario, noise=measurements.noise(scenario.noise))
        print(f"Estimated the noise: {_listed(asdict(scenario.noise))}")
    elif not needed <= scenario.stated_noise:
        raise InputError(
            f"noise: measured data need your instrument's {' and '.join(sorted(needed))} noise; "
            "state the standard deviations, or set `estimate` to repeats or reciprocity"
        )
    if getattr(scenario.geometry, "fit_background", False):
        with located("geometry.fit_background"):
            if getattr(scenario.geometry, "layers", ()):
                raise InputError("fits a uniform background; remove it, or the layers")
            fitted: dict[str, Any] = measurements.background()
        print(f"Fitted the background, in 1/mm: {_listed(fitted)}")
        fitted["fit_background"] = False
        geometry: Any = replace(scenario.geometry, **fitted)
        scenario = replace(scenario, geometry=geometry)
        measurements = Measurements(target, build_instrument(geometry))
    return scenario, *measurements.cases()


def _listed(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in values.items() if value)


def disc_study(scenario: Scenario, instrument: Instrument) -> DiscStudy:
    with located("geometry"):
        physics = instrument.physics(scenario.settings.grid)
    prior, noise = scenario.prior, scenario.noise
    assert isinstance(noise, InstrumentNoise) and isinstance(prior, Prior)
    if prior.radius_mm[1] > (largest := 0.9 * physics.domain.inradius):
        raise InputError(
            f"prior.radius_mm: discs of {prior.radius_mm[1]:g} mm do not fit this body; "
            f"set it to [0, {int(largest * 10) / 10:g}] or less"
            + (
                "; if the mesh is in cm, set geometry.length_unit instead"
                if physics.domain.half_width < 10
                else ""
            )
        )
    contrast = tuple(asdict(prior)[channel.name] for channel in physics.channels)
    floors = physics.floor.reshape(len(contrast), -1).max(axis=1)
    counts = np.arange(prior.count[0], prior.count[1] + 1)
    for channel, (low, high), floor in zip(physics.channels, contrast, floors, strict=True):
        # An image with any such disc is drawn again.
        share = np.clip((high - floor) / (high - low), 0, 1)
        if share < 0.25 or np.mean(share**counts) < 0.01:
            raise InputError(
                f"prior.{channel.name}: too much of that range makes the coefficient negative; "
                f"start it at {floor:g}"
            )
    levels = noise.of(instrument.pairs, phases=instrument.has_phase)
    return DiscStudy(
        physics, levels, noise.identity, DiscRanges(prior.count, prior.radius_mm, contrast)
    )
