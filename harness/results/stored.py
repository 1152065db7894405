"""All that scoring and drawing need, as it is kept in an evaluation's folder."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.errors import reading
from harness.results.archive import read_rows
from harness.results.folder import RECORD
from harness.scenario.parsing import parse, plain
from zoo.grid import Grid
from zoo.noise import Noise
from zoo.physics.base import Channel
from zoo.physics.ct.beam import Beam
from zoo.problems.base import Problem
from zoo.problems.counts import CountingProblem
from zoo.problems.matrix import MatrixProblem
from zoo.types import Array, InputError

FORMAT_VERSION = 1
SAMPLES, SCENE, SCENARIO = "samples.npz", "problem.npz", "scenario.yaml"


@dataclass(frozen=True)
class CaseRecord:
    """`misfit_check` is above 1, and there are `flags`, if the model does not fit the data."""

    name: str
    missing_channels: int
    misfit_check: float
    flags: tuple[str, ...]


@dataclass(frozen=True)
class MethodRecord:
    """`diagnostics` has a mapping for each case. A method that failed has only its `failure`."""

    label: str
    name: str
    models: tuple[str, ...] = ()
    seconds: float = 0.0
    network_calls: float = 0.0
    diagnostics: tuple[dict[str, float], ...] = ()
    failure: str = ""


@dataclass(frozen=True)
class RunRecord:
    """Runs on the same cases have the same `cases_id`. `files` are the folder's, once published."""

    name: str
    origin: str
    cases_id: str
    samples: int
    threshold: float
    channels: tuple[Channel, ...]
    cases: tuple[CaseRecord, ...]
    methods: tuple[MethodRecord, ...]
    provenance: dict[str, str]
    linear: bool = True
    files: tuple[str, ...] = ()
    command: str = "eval"
    format_version: int = FORMAT_VERSION

    @property
    def changes(self) -> bool:
        """Whether the images are changes from a background, in which inclusions stand out."""
        return self.channels[0].window is None

    def save(self, folder: Path) -> None:
        (folder / RECORD).write_text(json.dumps(plain(self)))


@dataclass(frozen=True, eq=False)
class Layout:
    """The grid, the optodes' positions [count, 2], and the boundary as segments [count, 2, 2]."""

    x_mm: Array
    y_mm: Array
    mask: Array
    sources: Array
    detectors: Array
    outline: Array

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.x_mm, self.y_mm, self.mask)


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Scene(Layout):
    """The problem and its cases, in rescaled units.

    Attributes:
        scales: Physical units per rescaled unit, [channels].
        data: [cases, m], with NaN for missing channels.
        anchors: An estimate [cases, n] that depends on the data alone.
        projections: [count, n]. The directions that the data tell most about.
        truth: [cases, n], or empty where it is not known.
        matrix, noise_std, noise_factor: The problem, in DOT.
        degrees, scanner: That in CT: the views, and (detectors, their spacing, water's μ, n₀),
            followed by `axis_mm` unless that is zero.
    """

    scales: Array
    data: Array
    anchors: Array
    projections: Array
    truth: Array = field(default_factory=_nothing)
    matrix: Array = field(default_factory=_nothing)
    noise_std: Array = field(default_factory=_nothing)
    noise_factor: Array = field(default_factory=_nothing)
    degrees: Array = field(default_factory=_nothing)
    scanner: Array = field(default_factory=_nothing)

    @cached_property
    def problem(self) -> Problem:
        if self.matrix.size:
            return MatrixProblem(self.matrix, Noise(self.noise_std, self.noise_factor), self.grid)
        detectors, spacing, water, photons, *axis = self.scanner.tolist()
        beam = Beam(
            len(self.mask), self.grid.pixel_mm, tuple(self.degrees), int(detectors), spacing, *axis
        )
        return CountingProblem(beam, water, photons)

    def physical(self, vectors: Array) -> Array:
        """Rescaled vectors [..., n] → images [..., channel, y, x] in physical units."""
        return self.grid.to_images(vectors) * self.scales.astype(vectors.dtype)[:, None, None]

    def save(self, folder: Path) -> None:
        np.savez(folder / SCENE, **{f.name: getattr(self, f.name) for f in fields(self)})


@dataclass(frozen=True, eq=False)
class Stored:
    folder: Path
    run: RunRecord
    scene: Scene

    @classmethod
    def open(cls, folder: Path) -> "Stored":
        for name in (RECORD, SCENE, SAMPLES, SCENARIO):
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder}: has no {name}; name a folder that `harness eval` wrote"
                )
        with reading(folder / RECORD, "the record of an evaluation"):
            values = json.loads((folder / RECORD).read_bytes())
            if values["format_version"] != FORMAT_VERSION:
                raise InputError("was written by a newer release; upgrade to read it")
            run = parse(RunRecord, values, "")
        with reading(folder / SCENE, "an .npz file"), np.load(folder / SCENE) as arrays:
            return cls(folder, run, Scene(**arrays))

    @property
    def finished(self) -> list[MethodRecord]:
        return [method for method in self.run.methods if not method.failure]

    def samples(self, label: str) -> Iterator[Array]:
        """Each case's rescaled samples, [samples, n]."""
        scales = self.scene.scales.astype(np.float32)[:, None, None]
        with reading(self.folder / SAMPLES, "an .npz file"):
            for images in read_rows(self.folder / SAMPLES, label):
                yield self.scene.grid.to_vectors(images / scales)
