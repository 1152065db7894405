"""What an evaluation prints."""

from collections.abc import Sequence

import pandas as pd

from harness.metrics.summary import MISSES, NOT_EXACT
from harness.report.formats import MAIN, readable
from harness.results.stored import CaseRecord, RunRecord, Stored

LISTED = 6
ADVICE = (
    "Do not trust such images or error bars until you know why. Usual causes: more noise or drift "
    "than stated, a wrong phase sign, order of optodes or views, background or axis, or a target "
    "beyond the prior or the field."
)


def fit_summary(cases: Sequence[CaseRecord]) -> tuple[str, list[str]]:
    """One sentence, and a line for each of the first flagged cases."""
    flagged = [case for case in cases if case.flags]
    if not flagged:
        return (
            f"The model fits the data of {'all ' + str(len(cases)) + ' cases' if cases[1:] else 'the case'}.",
            [],
        )
    lines = [f"{case.name}: {'; '.join(case.flags)}" for case in flagged[:LISTED]]
    lines += [f"and {len(flagged) - LISTED} more: see cases.csv"] * (len(flagged) > LISTED)
    chance = " Up to 2 ordinary cases in 100 are flagged by chance." if len(cases) >= 10 else ""
    return (
        f"MISFIT: the model does not fit {_share(len(flagged), len(cases))}.{chance} {ADVICE}",
        lines,
    )


def _share(some: int, cases: int) -> str:
    return f"{some} of {cases} cases" if cases > 1 else "the case"


def missing_summary(cases: Sequence[CaseRecord]) -> str:
    counts = sorted({case.missing_channels for case in cases})
    if not counts[-1]:
        return ""
    span = f"{counts[0]} to {counts[-1]}" if counts[1:] else str(counts[0])
    return f"Missing or dead channels, left out: {span} in a case."


def fit_check(origin: str, cases: Sequence[CaseRecord]) -> str:
    sentence, lines = fit_summary(cases)
    parts = [sentence, *(f"  {line}" for line in lines), f"Data: {origin}.", missing_summary(cases)]
    return "\n".join(filter(None, parts))


def caveats(summary: pd.DataFrame) -> list[str]:
    """Of methods that do not fit the data, and of the exact posterior where it is no yardstick."""
    return [
        f"{row.method}: {note}"
        for row in summary.itertuples()
        for note in str(row.note).split("; ")
        if note.startswith((NOT_EXACT, MISSES)) or "did not converge" in note
    ]


def failures(run: RunRecord) -> list[str]:
    return [f"FAILED: {method.label}: {method.failure}" for method in run.methods if method.failure]


def results(stored: Stored, summary: pd.DataFrame) -> str:
    run = stored.run
    parts = [f"\n{run.name}: {len(run.cases)} × {run.samples} samples"]
    if flagged := sum(bool(case.flags) for case in run.cases):
        parts.append(f"MISFIT: flagged {_share(flagged, len(run.cases))}; see the report")
    if stored.finished:
        parts.append(readable(summary, MAIN, intervals=False).to_string(index=False))
    parts += failures(run) + caveats(summary)
    return "\n".join([*parts, f"\nReport: {stored.folder / 'report.html'}"])
