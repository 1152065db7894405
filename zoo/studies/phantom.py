"""A simulation of the paper's cylinder phantom (Section 4.1), whose measurements are not public."""

from collections.abc import Sequence

import numpy as np

from zoo.physics.dot.cylinder import exitance_3d
from zoo.physics.dot.imaging import Setup
from zoo.priors.shapes import Ellipse, Inclusion, paint
from zoo.types import Array

# Sources are at z = -5 mm and detectors at z = 5 mm.
RING_OFFSET_MM = 10.0
# On corners of the default grid, so that the pixel image of a tube has the tube's own centre.
TUBES = (Ellipse((-15.0, 10.0), (3.0, 3.0)), Ellipse((15.0, -10.0), (3.0, 3.0)))


def _tubes(*changes: tuple[int, float]) -> tuple[Inclusion, ...]:
    return tuple(Inclusion(tube, *change) for tube, change in zip(TUBES, changes, strict=True))


# (channel, change in 1/mm) of each tube. The positions and contrasts are assumed: the paper gives
# concentrations only. Ink and lipid are taken to account for all of the liquid's μa and μs′.
PHANTOMS = {
    "two-fold": _tubes((0, 0.0065), (1, 0.95)),
    "five-fold": _tubes((0, 0.026), (1, 3.8)),
    "icg": _tubes((0, 0.02), (0, 0.03)),
    "silicon": _tubes((0, 0.01), (0, 0.015)),
}


def simulate_phantom(setup: Setup, inclusions: Sequence[Inclusion]) -> Array:
    """Noise-free 3-D difference data [m] of tubes that run the cylinder's whole height."""
    mesh = setup.body.simulation_mesh
    solver, background = setup.solver(mesh), setup.body.background(mesh.nodes)
    change = paint(inclusions, mesh.nodes, 2).reshape(2, -1)
    before, after = (
        exitance_3d(solver, mua, mus, RING_OFFSET_MM)
        for mua, mus in (background, background + change)
    )
    return setup.to_data(np.log(after / before))
