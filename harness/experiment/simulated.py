"""The simulated cases of a DOT scenario."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from harness.experiment.cases import Cases, noisy_cases
from harness.experiment.instrument import Instrument
from harness.scenario.target import Phantom, Shapes, Simulated
from zoo.priors.shapes import Inclusion, paint, paper_target, random_shapes
from zoo.streams import generator
from zoo.studies.discs import DiscStudy
from zoo.studies.phantom import PHANTOMS, TUBES, simulate_phantom
from zoo.types import Array, InputError

CHUNK = 20


def simulated_cases(target: Simulated, study: DiscStudy, seed: int) -> Cases:
    """A case depends on its place, not on how many there are."""
    key, count = (seed, target.split), target.cases or 1
    truth = np.array([_image(target, study, generator("target", *key, i)) for i in range(count)])
    linear = target.physics == "linear" or not study.physics.nonlinear
    distinct, copies = np.unique(truth, axis=0, return_inverse=True)
    starts = tqdm(
        range(0, len(distinct), CHUNK), "Simulating", unit_scale=CHUNK, delay=3, leave=False
    )
    chunks = (distinct[start : start + CHUNK] * study.scale for start in starts)
    clean = np.vstack([study.physics.simulate(chunk, linear=linear) for chunk in chunks])
    origin = f"simulated, with {'linear' if linear else 'nonlinear'} physics"
    return replace(noisy_cases(truth, origin, study, key, clean[copies.ravel()]), linear=linear)


def phantom_cases(target: Phantom, instrument: Instrument, study: DiscStudy, seed: int) -> Cases:
    inclusions, setup = PHANTOMS[target.inclusions], instrument.setup
    centres, radii = np.array([(tube.centre, tube.radii) for tube in TUBES]).swapaxes(0, 1)
    if setup is None or (setup.body.domain.clearance(centres) < radii[:, 0]).any():
        raise InputError(
            "the phantom's tubes do not fit this geometry; use `geometry: experimental`"
        )
    truth = paint(inclusions, study.physics.grid.points, 2) / study.scale
    channels = study.physics.channels
    contrasts = " and ".join(f"{channels[i.channel].symbol} = {i.value:g}/mm" for i in inclusions)
    origin = f"SIMULATED phantom, in 3-D, with assumed contrasts {contrasts}"
    clean, repeats = simulate_phantom(setup, inclusions), (target.cases, 1)
    return noisy_cases(
        np.tile(truth, repeats), origin, study, (seed, "phantom"), np.tile(clean, repeats)
    )


def _image(target: Simulated, study: DiscStudy, rng: np.random.Generator) -> Array:
    if isinstance(target, Shapes):
        return _listed(target, study)
    if target.kind == "in-distribution":
        return study.prior.sample(1, rng)[0].astype(float)
    if target.kind == "ood" and target.cases:
        return random_shapes(study.prior, rng)
    return paper_target(target.kind, study.prior)


def _listed(target: Shapes, study: DiscStudy) -> Array:
    physics = study.physics
    inclusions = []
    for index, shape in enumerate(target.shapes):
        if not shape.outline.contains(physics.grid.points).any():
            raise InputError(
                f"shape {index} covers no pixel's centre; move it inside, or enlarge it"
            )
        for channel, change in enumerate((shape.absorption, shape.scattering)):
            if change is not None and channel >= len(physics.channels):
                raise InputError(f"shape {index} scatters, but the Jacobian has absorption only")
            if change is not None:
                inclusions.append(Inclusion(shape.outline, channel, change))
    image = paint(inclusions, physics.grid.points, len(physics.channels))
    if (image < physics.floor - 1e-12).any():
        raise InputError("a shape makes a coefficient negative; its values are changes, in 1/mm")
    return image / study.scale
