"""The background, as a reference measurement shows it."""

import numpy as np
from scipy.linalg import orth
from scipy.optimize import least_squares

from zoo.physics.dot.imaging import Setup
from zoo.physics.dot.noise import optode_patterns
from zoo.types import Array, InputError

BOUNDS = np.log([[1e-4, 0.05], [0.2, 10.0]])
# A radian of phase is worth about this much log-amplitude, in uncalibrated instruments.
PHASE_WEIGHT = 5.0
# The share of a measurement's variance that the prediction must explain.
FOLLOWS = 0.9


def fit_background(setup: Setup, measured: Array) -> tuple[float, float]:
    """μa and μs′ in 1/mm, from complex log-readings [K] with NaN for missing channels.

    Every source and detector has a free gain and phase, so only the fall of amplitude and the growth
    of delay with distance count. Phases may be wrapped.
    """
    if setup.frequency_mhz == 0:
        raise InputError("steady light cannot tell absorption from scattering; state both")
    live = np.isfinite(measured)
    mesh, pairs = setup.body.mesh, setup.optodes.pairs[live]
    solver, couplings = setup.solver(mesh), orth(optode_patterns(pairs))

    def residual(logarithms: Array) -> Array:
        mua, mus = np.exp(logarithms)[:, None] * np.ones(len(mesh.nodes))
        gap = measured[live] - np.log(solver.exitance(mua, mus)[live])
        parts = np.column_stack([gap.real, PHASE_WEIGHT * _unwrapped(gap.imag, pairs)])
        return (parts - couplings @ (couplings.T @ parts)).ravel()

    start = np.log(setup.body.background(mesh.nodes).mean(axis=1))
    fit = least_squares(residual, np.clip(start, *BOUNDS), bounds=BOUNDS, diff_step=1e-5, xtol=1e-4)
    mua, mus = np.exp(fit.x)
    if np.abs(fit.x - BOUNDS).min() < 0.01:
        raise InputError(
            f"the reference fits no plausible background (mua {mua:.2g}, mus {mus:.2g} per mm); "
            "check the frequency, the sign of the phase and the optodes' order"
        )
    return float(mua), float(mus)


def steepness(pairs: Array, measured: Array, predicted: Array) -> Array:
    """How many times as fast as predicted the amplitude falls with distance, and the delay grows.

    Both are complex log-readings [K]. Optodes' gains and phases are free, as in `fit_background`.
    It is NaN where the measurement does not follow the prediction at any rate.
    """
    live = np.isfinite(measured)
    pairs, gap, predicted = pairs[live], (measured - predicted)[live], predicted[live]
    couplings = orth(optode_patterns(pairs))
    parts = np.column_stack(
        [predicted.real, -(-predicted.imag % (2 * np.pi)), gap.real, _unwrapped(gap.imag, pairs)]
    )
    expected, gaps = np.split(parts - couplings @ (couplings.T @ parts), 2, axis=1)
    seen, power = expected + gaps, (expected**2).sum(axis=0) + 1e-12
    rates = (seen * expected).sum(axis=0) / power
    follows = rates**2 * power > FOLLOWS * (seen**2).sum(axis=0) + 1e-6
    enough = len(pairs) > couplings.shape[1] + 8
    return np.where(follows & enough & (rates > 0.02), rates, np.nan)


def _unwrapped(phases: Array, pairs: Array) -> Array:
    """Phases less the offsets of sources and detectors, in (-π, π]."""
    turns = np.zeros(pairs.max(axis=0) + 1, complex)
    turns[tuple(pairs.T)] = np.exp(1j * phases)
    left, _, right = np.linalg.svd(turns)
    return np.angle(np.exp(1j * phases) * np.conj(left[pairs[:, 0], 0] * right[0, pairs[:, 1]]))
