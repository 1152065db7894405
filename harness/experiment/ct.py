"""The study and the cases of a CT scenario."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.errors import located
from harness.experiment.cases import Cases, noisy_cases
from harness.experiment.patients import SPLITS, copies, split_by_patient
from harness.readers.scan_folders import Collection, read_collection
from harness.readers.sinograms import read_counts
from harness.scenario.ct import BEAMS, Dose, Images, ParallelBeam, Scans, Sinograms
from harness.scenario.load import Scenario
from harness.scenario.target import MAX_CASES, Simulated
from zoo.physics.ct.beam import HOUNSFIELD_SCALE, Beam
from zoo.priors.bodies import Bodies
from zoo.priors.slices import Slices
from zoo.streams import generator
from zoo.studies.ct import CTStudy
from zoo.types import Array, InputError


def beam_name(geometry: ParallelBeam) -> str:
    return next((name for name, preset in BEAMS.items() if preset == geometry), "ct")


def _usual_detectors(size: int) -> int:
    return 3 * size // 2


@dataclass(frozen=True)
class Scanner:
    """A CT scenario's sections, each read when it is first needed."""

    scenario: Scenario

    @cached_property
    def study(self) -> CTStudy:
        geometry, dose, size = (
            self.scenario.geometry,
            self.scenario.noise,
            self.scenario.settings.grid,
        )
        assert isinstance(geometry, ParallelBeam) and isinstance(dose, Dose)
        detectors = geometry.detectors or _usual_detectors(size)
        spacing = geometry.detector_mm or 1.5 * geometry.field_mm / detectors
        beam = Beam(
            size, geometry.field_mm / size, geometry.degrees, detectors, spacing, geometry.axis_mm
        )
        if self._own is None:
            return CTStudy(beam, geometry.energy_kev, dose.photons, Bodies(beam.grid))
        images, splits = self._own
        prior = Slices(beam.grid, {name: images.images[splits == name] for name in SPLITS[:2]})
        return CTStudy(beam, geometry.energy_kev, dose.photons, prior)

    def cases(self, *, simulate: bool) -> Cases | None:
        target = self.scenario.target
        if isinstance(target, Sinograms):
            return self._measured(target)
        if simulate and isinstance(target, Images):
            return self._listed(target)
        return self._drawn(target) if simulate and isinstance(target, Simulated) else None

    @cached_property
    def _own(self) -> tuple[Collection, Array] | None:
        prior = self.scenario.prior
        assert isinstance(prior, Scans)
        if prior.images is None:
            return None
        with located("prior.images"):
            images = read_collection(prior.images, self.scenario.settings.grid, prior.every)
            return images, split_by_patient(images, prior.held_out)

    def _drawn(self, target: Simulated) -> Cases:
        key, count = (self.scenario.settings.seed, target.split), target.cases or 1
        if self._own is None:
            draws = (self.study.prior.sample(1, generator("target", *key, i)) for i in range(count))
            return noisy_cases(
                np.vstack(list(draws)), "simulated, from generated bodies", self.study, key
            )
        images, splits = self._own
        rows = np.flatnonzero(splits == target.split)
        rows = rows[~copies(images.images[rows], images.images[splits == "training"])]
        rows = generator("target", *key).permutation(rows)
        if len(rows) < count:
            raise InputError(
                f"the {target.split} patients have {len(rows)} slices, not {count}; "
                "lower `cases`, or raise prior.held_out"
            )
        return self._of_slices(images, rows[:count], key)

    def _listed(self, target: Images) -> Cases:
        images = read_collection(target.images, self.scenario.settings.grid, target.every)
        if self._own:
            own, splits = self._own
            seen = set(np.array(own.patients)[splits != "test"]) & set(images.patients)
            copied = copies(images.images, own.images[splits != "test"])
            if seen := seen | set(np.array(images.patients)[copied]):
                raise InputError(
                    f"patient {min(seen)} is also among the prior's images, which would flatter "
                    "the scores; use `in-distribution` for its held-out patients"
                )
        total = len(images.names)
        if (count := target.cases or total) > min(total, MAX_CASES):
            raise InputError(
                f"there are {total:,} slices; set `cases` to {min(total, MAX_CASES):,} or less"
            )
        rows = np.arange(count) * total // count
        return self._of_slices(images, rows, (self.scenario.settings.seed, "images"))

    def _of_slices(self, images: Collection, rows: Array, key: tuple[int, str]) -> Cases:
        truth = images.images[rows].reshape(len(rows), -1) / HOUNSFIELD_SCALE
        origin = "simulated, from real slices"
        if images.skipped:
            origin += f" ({len(images.skipped)} unreadable files were skipped)"
        return noisy_cases(
            truth, origin, self.study, key, names=[images.names[row] for row in rows]
        )

    def _measured(self, target: Sinograms) -> Cases:
        if "photons" not in self.scenario.stated_noise:
            raise InputError(
                "measured counts need noise.photons, a ray's expected count through air"
            )
        problem, geometry = self.study.problem, self.scenario.geometry
        assert isinstance(geometry, ParallelBeam)
        beam = problem.beam
        if not geometry.detector_mm and beam.detectors != _usual_detectors(beam.size):
            raise InputError(
                "measured counts need geometry.detector_mm, the detectors' spacing, which scales "
                f"every CT number; for counts from `harness simulate` it is {beam.detector_mm:.6g}"
            )
        scans = [read_counts(file, problem.beam.shape, problem.photons) for file in target.data]
        names = tuple(
            f"{file.name} #{index}" if len(stack) > 1 else file.name
            for file, stack in zip(target.data, scans, strict=True)
            for index in range(len(stack))
        )
        if len(names) > MAX_CASES:
            raise InputError(f"data: has {len(names):,} scans; the limit is {MAX_CASES:,}")
        origin = (
            f"measured, at {geometry.energy_kev:g} keV with detectors of {beam.detector_mm:.3g} mm"
        )
        return Cases(names, problem.from_measured(np.vstack(scans)), None, origin)
