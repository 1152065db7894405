"""A scenario made ready to run."""

import math
from dataclasses import dataclass, replace
from typing import Any

from harness.errors import located
from harness.experiment.cases import Cases
from harness.experiment.ct import Scanner, beam_name
from harness.experiment.dot import disc_study, measured, simulated
from harness.experiment.geometries import build_instrument
from harness.experiment.instrument import Instrument
from harness.scenario.ct import ParallelBeam
from harness.scenario.load import Scenario
from harness.scenario.methods import Row
from harness.scenario.target import Measured
from zoo.pretrained import usual_recipe
from zoo.studies.base import Study
from zoo.types import InputError

# Of one method's samples in single precision: all of them, and those of one case.
MAX_GIGABYTES, MAX_CASE_GIGABYTES = 16, 2
# Of the data and the true images of all cases, which are held in memory.
MAX_NUMBERS = 2**28
# Of one layer in a training step.
MAX_FEATURES = 2**29


@dataclass(frozen=True, eq=False)
class Experiment:
    """In `scenario`, any fitted background, estimated noise and unstated recipe are filled in.

    `name` is that of the set-up. CT has no `instrument`.
    """

    scenario: Scenario
    name: str
    instrument: Instrument | None
    study: Study
    cases: Cases | None


def build_experiment(scenario: Scenario, *, simulate: bool = True) -> Experiment:
    """Without `simulate`, only a measured target gets its cases."""
    with located(scenario.source):
        if isinstance(geometry := scenario.geometry, ParallelBeam):
            scanner = Scanner(scenario)
            scenario = _fitted_to(scanner.study, scenario)
            with located("target"):
                cases = scanner.cases(simulate=simulate)
            _check_size(scanner.study, scenario, cases)
            return Experiment(scenario, beam_name(geometry), None, scanner.study, cases)
        instrument, cases = build_instrument(geometry), None
        if isinstance(scenario.target, Measured):
            scenario, instrument, cases = measured(scenario, scenario.target, instrument)
        study = disc_study(scenario, instrument)
        scenario = _fitted_to(study, scenario, cases)
        if simulate and not cases:
            with located("target"):
                cases = simulated(scenario, instrument, study)
        return Experiment(scenario, instrument.name, instrument, study, cases)


def _fitted_to(study: Study, scenario: Scenario, cases: Cases | None = None) -> Scenario:
    """Refuse what cannot work on this study, and fill in the recipes."""
    _check_size(study, scenario, cases)
    with located("method"):
        for row in scenario.rows:
            row.method.check(study)
            if row.method.trained_on == "nonlinear" and not study.nonlinear:
                raise InputError("this geometry has no nonlinear physics; set trained_on: linear")
            _check_recipe(row, study)
    return replace(scenario, rows=tuple(_with_recipe(row, study) for row in scenario.rows))


def _check_recipe(row: Row, study: Study) -> None:
    for spec in row.method.needs() if row.recipe_stated else ():
        if spec.recipe.batch * spec.recipe.width * study.grid.mask.size > MAX_FEATURES:
            raise InputError(
                f"the recipe of {row.label} has batch × width × pixels over the limit of "
                f"{MAX_FEATURES:,}; lower `batch`"
            )


def _with_recipe(row: Row, study: Study) -> Row:
    if row.recipe_stated or not hasattr(row.method, "recipe") or not row.method.needs():
        return row
    usual: dict[str, Any] = {"recipe": usual_recipe(row.method.needs()[0], study)}
    return replace(row, method=replace(row.method, **usual))


def _check_size(study: Study, scenario: Scenario, cases: Cases | None) -> None:
    count = len(cases.data) if cases else getattr(scenario.target, "cases", None) or 1
    beam = getattr(study, "beam", None)
    if count * (each := len(study.scale) + (math.prod(beam.shape) if beam else 0)) > MAX_NUMBERS:
        raise InputError(f"target: at this size, the limit is {MAX_NUMBERS // each:,} cases")
    size = 4e-9 * scenario.settings.samples * len(study.channels) * study.grid.mask.size
    for whose, taken, limit in (
        ("method", size * count, MAX_GIGABYTES),
        ("case", size, MAX_CASE_GIGABYTES),
    ):
        if taken > limit:
            raise InputError(
                f"samples: each {whose}'s would take {taken:.2f} GB, over the limit of {limit}; "
                "lower `samples`, `grid` or the number of cases"
            )
