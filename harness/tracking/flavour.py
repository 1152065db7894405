"""What `mlflow.pyfunc.load_model` gives for a UCoS model. A model's folder holds no code."""

from pathlib import Path
from platform import python_version
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from harness.experiment.cases import Cases
from harness.portable import read_problem_files, rebuild
from harness.scene import set_scene
from zoo.device import Device
from zoo.methods import Context
from zoo.methods.ucos import UCoS
from zoo.model import Model, ModelSpec
from zoo.problems.counts import CountingProblem
from zoo.types import Array, InputError

SAMPLES = 100


def add_flavour(folder: Path) -> None:
    from mlflow.models import Model as Manifest

    # Stored models name this module, so it cannot be renamed.
    Manifest().add_flavor(
        "python_function", loader_module=__name__, python_version=python_version()
    ).save(folder / "MLmodel")


class Posterior:
    def __init__(self, folder: Path) -> None:
        model, self.experiment = Model.load(folder), rebuild(read_problem_files(folder))
        self.study, self.error, self.cache = (
            self.experiment.study,
            model.error_factor,
            TemporaryDirectory(),
        )
        spec = ModelSpec.of(model.identity)
        context = Context(self.study, Device.choose(), {spec: model})
        self.sampler = UCoS(spec.trained_on, spec.recipe).prepare(context)

    def predict(self, model_input: Any, params: Any = None) -> dict[str, Array]:
        """Difference data [cases, m] → `mean` and `std` [cases, channel, y, x], in 1/mm.

        A row has the changes of all log-amplitudes, then of all phases, with NaN where missing.
        In CT it has the counts, view after view, and the images are in Hounsfield units.
        `flagged` [cases] says where the model does not fit the data.
        """
        data, study = np.atleast_2d(np.asarray(model_input, float)), self.study
        if data.shape[1:] != (study.problem.size,) or np.isinf(data).any():
            raise InputError(f"the data must be [cases, {study.problem.size}], finite or NaN")
        if np.isnan(data).all(axis=1).any():
            raise InputError("a case has nothing but NaN")
        if isinstance(study.problem, CountingProblem):
            if (data < 0).any():
                raise InputError("the counts must not be negative")
            data = study.problem.from_measured(data)
        draws = (case.samples * study.scale for case in self.sampler(data, SAMPLES, (0, "ucos")))
        moments = study.grid.to_images(np.array([(x.mean(0), x.std(0, ddof=1)) for x in draws]))
        cases = Cases(("",) * len(data), data, None, "measured")
        _, checked = set_scene(self.experiment, cases, self.error, Path(self.cache.name))
        flagged = np.array([bool(case.flags) for case in checked])
        return {"mean": moments[:, 0], "std": moments[:, 1], "flagged": flagged}


def _load_pyfunc(path: str) -> Posterior:
    return Posterior(Path(path))
