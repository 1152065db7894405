"""The benchmark's parts, and its table."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from harness.bench import Timing, commands, growth, physics, samplers, training
from harness.results.folder import OutputFolder
from harness.results.tables import write_csv
from harness.scenario.load import Scenario
from zoo.device import Device

TABLE = "bench.csv"
Part = Callable[[Device], Iterable[Timing]]
PARTS: dict[str, Part] = {
    "sampling": samplers.time_default,
    "methods": samplers.time_all,
    "training": training.time_training,
    "physics": physics.time_light,
    "projector": physics.time_projector,
    "growth": growth.time_growth,
    "commands": commands.time_commands,
}


def scenario_part(scenario: Scenario) -> tuple[str, Part]:
    return scenario.name, partial(samplers.time_scenario, scenario)


def run_parts(parts: Sequence[tuple[str, Part]], device: Device, out: Path) -> None:
    """Print each part's table when it is done, and write them all to `out`."""
    folder, tables = OutputFolder(out, [TABLE], "bench"), []
    with folder.working():
        for name, part in parts:
            tables.append(_table(name, part(device)))
            print(_render(tables[-1]), flush=True)
        write_csv(pd.concat(tables).assign(device=device.description), folder.draft / TABLE)
        folder.publish()
    folder.tidy()
    print(f"\nOn {device.description}. Table: {folder.path / TABLE}")


def _table(name: str, timings: Iterable[Timing]) -> pd.DataFrame:
    table = pd.DataFrame(list(timings)).astype({"other_seconds": float, "megabytes": float})
    table.insert(3, "times_as_fast", table.pop("other_seconds") / table.seconds)
    table.insert(0, "part", name)
    return table


def _render(table: pd.DataFrame) -> str:
    shown = table.drop(columns="part").replace("", None).dropna(axis=1, how="all")
    text = shown.map(
        lambda cell: "" if pd.isna(cell) else cell if isinstance(cell, str) else f"{cell:.4g}"
    )
    text.columns = text.columns.str.replace("_", " ")
    return f"\n{table.part[0]}\n{text.to_string(index=False)}"
