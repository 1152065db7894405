"""From cases to a row for each method, with bootstrap intervals, and to methods compared in pairs."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from harness.metrics import calibration, inclusions
from harness.metrics.scoring import Scored, suffixes
from harness.results.stored import MethodRecord, Stored
from zoo.scores import spread_error_ratio
from zoo.streams import generator
from zoo.types import Array

FEWEST_FOR_INTERVALS = 10
RESAMPLES = 2000
HEADLINE = ["rmse", "crps", "spread_error_ratio", "psnr", "ssim", "misfit"]
COST = ["network_calls", "sampling_seconds"]
YARDSTICK = "exact"
NOT_EXACT = "NOT EXACT for these data"
POOR_FIT, MISSES = 2, "its samples miss the data"


class Resamples:
    """The cases as they are, then drawn with replacement. Every method gets the same draws.

    A statistic is an array over these: its value first, and then its bootstrap distribution.
    """

    def __init__(self, cases: int) -> None:
        count = RESAMPLES if cases >= FEWEST_FOR_INTERVALS else 0
        draws = generator("bootstrap").multinomial(cases, np.full(cases, 1 / cases), count)
        self.weights = np.vstack([np.ones(cases), draws]) / cases

    def mean(self, values: Any) -> Array:
        return self.weights @ np.asarray(values, float)

    def ratio(self, above: Any, below: Any) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.mean(above) / self.mean(below)


def with_interval(name: str, statistic: Array) -> dict[str, float]:
    """The value, and the ends of its 95% interval where the cases suffice."""
    draws = statistic[1:][np.isfinite(statistic[1:])]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return {name: statistic[0], f"{name}_low": low, f"{name}_high": high}


def summarise(stored: Stored, scored: Sequence[Scored]) -> pd.DataFrame:
    resamples = Resamples(len(stored.run.cases))
    by_label = {method.record.label: method for method in scored}
    exact = next((method for method in scored if method.record.name == YARDSTICK), None)
    rows = [
        _row(stored, by_label[record.label], exact, resamples)
        if not record.failure
        else _failed(record)
        for record in stored.run.methods
    ]
    table = pd.DataFrame(rows)
    first = ["method", "status", *HEADLINE, *COST]
    return table.reindex(
        columns=[*first, *table.columns.drop([*first, "note"], errors="ignore"), "note"]
    )


def compare_pairs(stored: Stored, scored: Sequence[Scored]) -> pd.DataFrame:
    """Each method's CRPS and RMSE over each other's, on the same cases."""
    resamples, rows = Resamples(len(stored.run.cases)), []
    for one, other in combinations(scored if stored.scene.truth.size else (), 2):
        row: dict[str, Any] = {"method": one.record.label, "against": other.record.label}
        for name, statistic in _ratios(one, other, resamples).items():
            row |= with_interval(f"{name}_ratio", statistic)
        rows.append(row | {"share_of_cases_won": (one.cases.crps < other.cases.crps).mean()})
    return pd.DataFrame(rows)


def _ratios(one: Scored, other: Scored, resamples: Resamples) -> dict[str, Array]:
    return {
        "crps": resamples.ratio(one.cases.crps, other.cases.crps),
        "rmse": np.sqrt(resamples.ratio(one.cases.rmse**2, other.cases.rmse**2)),
    }


def _failed(record: MethodRecord) -> dict[str, Any]:
    return {"method": record.label, "status": "failed", "note": record.failure}


def _row(
    stored: Stored, method: Scored, exact: Scored | None, resamples: Resamples
) -> dict[str, Any]:
    cases, record, notes = method.cases, method.record, []
    row: dict[str, Any] = {
        "method": record.label,
        "status": "ok",
        "network_calls": record.network_calls,
        "sampling_seconds": record.seconds,
        "cases": len(cases),
        "samples": stored.run.samples,
        "flagged_cases": int(cases.flagged.sum()),
    }
    statistics = {
        name: resamples.mean(cases[name])
        for name in ("misfit", "total_variation", "background_share")
    }
    if not stored.scene.truth.size:
        notes.append("errors and calibration need a known truth")
    else:
        statistics |= _errors(stored, method, resamples) | _inclusions(method, resamples)
        if exact:
            ratios = _ratios(method, exact, resamples)
            statistics |= {f"{name}_ratio_to_exact": ratio for name, ratio in ratios.items()}
        if len(cases) < calibration.FEWEST_CASES:
            row["calibration"] = f"needs {calibration.FEWEST_CASES} cases"
        else:
            statistics |= _coverage(method, resamples)
            row["tarp_error"] = calibration.tarp_error(method.ranks["tarp"])
            row["calibration"] = "; ".join(calibration.faults(method.ranks)) or "passes"
    # Filtered back-projection makes no claim to fit.
    if statistics["misfit"][0] > POOR_FIT and record.name != "fbp":
        notes.append(f"{MISSES} by {statistics['misfit'][0]:.2g} times the noise")
    if len(cases) < FEWEST_FOR_INTERVALS:
        notes.append(f"intervals need {FEWEST_FOR_INTERVALS} cases")
    if record.name == YARDSTICK and not stored.run.linear:
        how = "it assumes linear physics, so it can be biased and overconfident"
        if "corrected" in cases:
            how = (
                f"{cases.corrected.sum():.0f} of {len(cases)} cases have an approximate correction "
                "for the full physics"
            )
            if not cases.corrected.all():
                how += ", and the linear model fits the others. For nonlinear data set correction: always"
        notes.append(f"{NOT_EXACT}: {how}")
    if "converged" in cases:
        row["unconverged_cases"] = int((cases.converged == 0).sum())
        row["worst_r_hat"] = cases.r_hat.max()
        row["median_effective_samples"] = cases.effective_samples.median()
        if row["unconverged_cases"]:
            notes.append(
                f"the chains of {row['unconverged_cases']} cases did not converge; raise max_scans"
            )
    for name, statistic in statistics.items():
        row |= with_interval(name, statistic)
    return row | {"note": "; ".join(notes)}


def _errors(stored: Stored, method: Scored, resamples: Resamples) -> dict[str, Array]:
    cases, statistics = method.cases, {}
    for end in suffixes(stored):
        error, variance = (resamples.mean(cases[name + end] ** 2) for name in ("rmse", "spread"))
        statistics["rmse" + end] = np.sqrt(error)
        statistics["spread_error_ratio" + end] = spread_error_ratio(
            variance, error, stored.run.samples
        )
        statistics |= {
            name + end: resamples.mean(cases[name + end]) for name in ("crps", "psnr", "ssim")
        }
    variation = resamples.ratio(cases.total_variation, cases.true_total_variation)
    return statistics | {"total_variation_ratio": variation}


def _inclusions(method: Scored, resamples: Resamples) -> dict[str, Array]:
    """Means over all inclusions, which are resampled with their cases."""
    if method.inclusions.empty:
        return {}
    groups = method.inclusions.groupby("case")[list(inclusions.COLUMNS)]
    sums, counts = (
        part.reindex(method.cases.case, fill_value=0) for part in (groups.sum(), groups.count())
    )
    return {name: resamples.ratio(sums[name], counts[name]) for name in inclusions.COLUMNS}


def _coverage(method: Scored, resamples: Resamples) -> dict[str, Array]:
    return {
        f"{name}_coverage_{level}": resamples.mean(
            calibration.covered(method.ranks[family], level / 100).mean(axis=1)
        )
        for name, family in (("region", "regions"), ("projection", "projections"))
        for level in (50, 90)
    }
