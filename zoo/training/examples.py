"""Images with their data, to train on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from zoo.files import replacing
from zoo.identity import fingerprint
from zoo.model import TRAINING_VERSION
from zoo.priors.base import Split
from zoo.problems.base import Problem
from zoo.problems.matrix import MatrixProblem
from zoo.streams import generator
from zoo.studies.base import Study
from zoo.types import Array

CHUNK = 500
# Pairs behind an `error` model.
ERROR_PAIRS = 4000
# Directions of the linearisation error that are smaller than this, in noise levels, are dropped.
NEGLIGIBLE = 0.1


@dataclass(frozen=True, eq=False)
class Pairs:
    """Stored images z [count, n], and their linearisation errors [count, m] unless linear."""

    images: Array
    errors: Array | None

    @classmethod
    def draw(
        cls, study: Study, count: int, key: int | str, *, nonlinear: bool, cache: Path | None = None
    ) -> "Pairs":
        """The first `count` of the stream `key`, which is a number for training and else a word.

        Simulated chunks are kept under `cache`.
        """
        name = fingerprint({**study.identity, "noise": None, "key": key, "v": TRAINING_VERSION})
        split: Split = "training" if isinstance(key, int) else "validation"
        images = np.empty((count, len(study.scale)), np.float32)
        errors = np.empty((count, study.problem.size), np.float32) if nonlinear else None
        for start in tqdm(
            range(0, count, CHUNK), "Simulating", unit_scale=CHUNK, delay=3, leave=False
        ):
            rows = slice(start, start + CHUNK)
            chunk = study.prior.sample(CHUNK, generator("pairs", key, start), split)[
                : count - start
            ]
            images[rows] = chunk
            if errors is not None:
                file = cache and cache / name / f"{start}-{len(chunk)}.npy"
                errors[rows] = _errors(study, chunk, file)
        return cls(images, errors)

    def at(self, rows: Array) -> "Pairs":
        return Pairs(self.images[rows], None if self.errors is None else self.errors[rows])

    def data(self, problem: Problem, rng: np.random.Generator) -> Array:
        """Noisy data of the images, [count, m]."""
        linear = problem.observe(problem.project(self.images), rng)
        return linear if self.errors is None else linear + self.errors

    def error_factor(self, study: Study) -> Array | None:
        """F [m, rank], where FFᵀ is the second moment of the errors but for negligible directions."""
        if self.errors is None:
            return None
        assert isinstance(study.problem, MatrixProblem)
        std = study.problem.noise.std
        scaled = self.errors / std
        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        kept = variances > NEGLIGIBLE**2
        factor = std[:, None] * directions[:, kept] * np.sqrt(variances[kept])
        return factor.astype(np.float32).astype(float)


def _errors(study: Study, images: Array, file: Path | None) -> Array:
    if file and file.exists():
        return np.load(file)
    errors = study.linearisation_error(images).astype(np.float32)
    if file:
        with replacing(file) as draft:
            np.save(draft, errors)
    return errors
