"""What each command does. Each imports only what it needs, and returns the exit status."""

import os
import subprocess
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.types import InputError

if TYPE_CHECKING:
    from harness.scenario.load import Scenario
    from zoo.device import Device

Command = Callable[[Namespace], int]


def _with_store(command: Command) -> Command:
    """Report a failure of the store in one line. MLflow is imported only if something was raised."""

    def run(arguments: Namespace) -> int:
        try:
            return command(arguments)
        except (InputError, OSError):
            raise
        except Exception:
            from harness.tracking.store import reporting_faults

            with reporting_faults():
                raise

    return run


def _load(arguments: Namespace, source: Path | dict, *required: str) -> tuple["Scenario", "Device"]:
    from harness.plugins import load_plugins
    from harness.scenario.load import load_scenario
    from harness.scenario.text import read_overrides
    from zoo.device import Device

    load_plugins(arguments.plugin)
    scenario = load_scenario(source, read_overrides(arguments.set), required)
    # With a cluster, `--device` is about the workers, and this machine need not have a GPU.
    name: Any = (
        "auto" if getattr(arguments, "ray_address", None) else getattr(arguments, "device", "cpu")
    )
    return scenario, Device.choose(name, scenario.settings.precision)


@_with_store
def run_eval(arguments: Namespace) -> int:
    loaded = [_load(arguments, path, "target", "method") for path in arguments.scenarios]
    names = [scenario.name for scenario, _ in loaded]
    if len(set(names)) < len(names):
        raise InputError(
            "two scenarios have one name, and so one folder; rename one, or run each with its own --out"
        )

    from harness.evaluation import FILES, run_evaluation
    from harness.experiment.build import build_experiment
    from harness.results.folder import OutputFolder
    from harness.sampling import prepare_here

    paths = [(arguments.out or Path("results")) / name for name in names]
    if arguments.out and len(names) == 1:
        paths = [arguments.out]
    folders = [OutputFolder(path, FILES) for path in paths]
    # Bad input in a later scenario is refused before the first one starts.
    for scenario, _ in loaded[1:]:
        build_experiment(scenario, simulate=False)
    failed = False
    with ExitStack() as stack:
        if arguments.ray_address:
            from harness.sweep.cluster import Cluster

            cluster = stack.enter_context(Cluster.of(arguments).joined())
        for (scenario, device), folder in zip(loaded, folders, strict=True):
            experiment = build_experiment(scenario)
            prepare = cluster.preparing(experiment) if arguments.ray_address else prepare_here
            failed |= bool(run_evaluation(experiment, folder, device, prepare).failures)
    return int(failed)


@_with_store
def run_sweep(arguments: Namespace) -> int:
    scenario, device = _load(arguments, *arguments.scenarios, "target", "method", "sweep")

    from harness.sweep.cluster import Cluster
    from harness.sweep.run import run_sweep

    out = arguments.out or Path("results", scenario.name)
    return int(not run_sweep(scenario, out, device, Cluster.of(arguments)))


@_with_store
def run_zoo(arguments: Namespace) -> int:
    from harness.catalogue import ACTIONS
    from harness.plugins import load_plugins
    from harness.tracking.store import Store

    load_plugins(getattr(arguments, "plugin", ()))
    return ACTIONS[arguments.action](Store.open(), arguments)


@_with_store
def run_train(arguments: Namespace) -> int:
    scenario, device = _load(arguments, *arguments.scenarios, "method")

    from harness.experiment.build import build_experiment
    from harness.models import Models
    from harness.tracking.store import Store
    from zoo.types import Diverged

    models = Models(build_experiment(scenario, simulate=False), Store.open(), device)
    models.check_pins()
    for row in models.experiment.scenario.rows:
        try:
            pins = models.context_for(row)[1].pins
        except Diverged as error:
            raise InputError(f"{scenario.source}: method.{row.label}: {error}") from error
        print(f"{row.label}: {', '.join(pins.values()) or 'needs no model'}")
    return 0


def run_simulate(arguments: Namespace) -> int:
    from harness.simulate import simulate

    names = simulate(_load(arguments, *arguments.scenarios)[0], arguments.out)
    shown = names if len(names) < 8 else [names[0], "...", *names[-4:]]
    print(f"Simulated, in {arguments.out}: {', '.join(shown)}")
    return 0


def run_report(arguments: Namespace) -> int:
    from harness.report import terminal
    from harness.report.build import rebuild_report

    stored, tables = rebuild_report(arguments.folder)
    print(terminal.fit_check(stored.run.origin, stored.run.cases))
    print(terminal.results(stored, tables.summary))
    return 0


@_with_store
def run_compare(arguments: Namespace) -> int:
    from harness.compare import leaderboard, render
    from harness.tracking.store import Store

    names = [
        Path(name).stem if name.endswith((".yaml", ".yml")) else name for name in arguments.names
    ]
    print(render(leaderboard(Store.open(), names, arguments.metric), arguments.format), end="")
    return 0


@_with_store
def run_bench(arguments: Namespace) -> int:
    from harness.bench.run import PARTS, run_parts, scenario_part
    from harness.bench.samplers import LIMITED

    scenario, device = _load(arguments, arguments.scenarios or LIMITED, "target", "method")
    own = [scenario_part(scenario)] if arguments.scenarios or arguments.set else []
    names = arguments.only or ([] if own else PARTS)
    run_parts([*own, *((name, PARTS[name]) for name in names)], device, arguments.out)
    return 0


def run_init(arguments: Namespace) -> int:
    from harness.shipped import write_scenarios

    written, left = write_scenarios(folder := Path("scenarios"))
    print(
        f"Wrote {len(written)} files to {folder}/. Try: harness eval {folder / 'limited_ood.yaml'}"
    )
    if left:
        print(f"Left as they are, since you changed them: {', '.join(left)}")
    return 0


@_with_store
def run_ui(arguments: Namespace) -> int:
    from harness.tracking.runs import EVALUATIONS
    from harness.tracking.store import Store, shown

    store = Store.open()
    if store.is_server:
        print(f"The store is a server with its own UI: {shown(store.uri)}")
        return 0
    page = f"#/experiments/{store.experiment(EVALUATIONS)}/runs?workflowType=machine_learning"
    print(
        f"Serving {shown(store.uri)}; Ctrl-C stops it.\nOpen http://127.0.0.1:{arguments.port}/{page}",
        flush=True,
    )
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(store.ui_command(arguments.port), env=environment) as server:
        try:
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 0


COMMANDS: dict[str, Command] = {
    "eval": run_eval,
    "train": run_train,
    "simulate": run_simulate,
    "report": run_report,
    "compare": run_compare,
    "bench": run_bench,
    "init": run_init,
    "ui": run_ui,
    "sweep": run_sweep,
    "zoo": run_zoo,
}
