"""Fetch or train: the registry first, then the shipped weights, and only then a training."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from harness.errors import located
from harness.experiment.build import Experiment
from harness.portable import problem_files
from harness.scenario.methods import Row, pin_key
from harness.tracking import registry
from harness.tracking.registry import Entry
from harness.tracking.runs import MODELS, Run, create_run, ending
from harness.tracking.store import Store
from zoo.device import Device
from zoo.identity import differences, fingerprint
from zoo.methods import Context
from zoo.model import NOUNS, Model, ModelSpec, read_description
from zoo.pretrained import shipped
from zoo.training import card, checkpoint
from zoo.training.estimate import estimate_seconds
from zoo.training.loop import Report, train
from zoo.types import InputError


@dataclass
class Models:
    """The models of one experiment. `report` hears each row of any training's loss curves."""

    experiment: Experiment
    store: Store
    device: Device
    report: Report = lambda row: None
    _known: dict[str, Entry] = field(default_factory=dict)

    def check_pins(self) -> None:
        """Refuse a pinned model that is absent or does not fit, before anything is trained."""
        for row in self.experiment.scenario.rows:
            self._pinned(row)

    def context_for(self, row: Row) -> tuple[Context, Row]:
        """All that the row's method is given, and the row with those versions pinned."""
        row, pinned = self._pinned(row)
        found = {spec: pinned.get(pin_key(spec)) or self.get(spec) for spec in row.method.needs()}
        models = {spec: entry.model for spec, entry in found.items()}
        pins = {pin_key(spec): entry.uri for spec, entry in found.items()}
        context = Context(self.experiment.study, self.device, models, self.store.cache)
        return context, replace(row, pins=pins)

    def get(self, spec: ModelSpec) -> Entry:
        identity = spec.identity(self.experiment.study)
        key = fingerprint(identity)
        if key not in self._known:
            # Of several runs that need one model, the first trains and the others wait for it.
            with self.store.lock(key):
                if found := registry.find(self.store, key):
                    print(f"Fetched {found.uri}")
                self._known[key] = found or self._make(spec, identity)
        return self._known[key]

    def _pinned(self, row: Row) -> tuple[Row, dict[str, Entry]]:
        """The row, with a pinned network's recipe if it states none, and its pinned models."""
        study, entries = self.experiment.study, {}
        for spec in row.method.needs():
            if not (uri := row.pins.get(key := pin_key(spec))):
                continue
            with located(f"{self.experiment.scenario.source}: method.{row.label}.{key}"):
                entries[key] = self._resolve(uri, spec)
                theirs = entries[key].model.identity
                if theirs["kind"] == spec.kind != "error" and not row.recipe_stated:
                    adopted: dict[str, Any] = {"recipe": ModelSpec.of(theirs).recipe}
                    row = replace(row, method=replace(row.method, **adopted))
                    spec = replace(spec, **adopted)
                if theirs != spec.identity(study):
                    gap = describe(theirs, spec.identity(study))
                    raise InputError(
                        f"{uri} was trained for another problem ({gap}); remove the key"
                    )
        return row, entries

    def _resolve(self, uri: str, spec: ModelSpec) -> Entry:
        """A new store first gets any shipped model, so that a pinned scenario runs there too."""
        if uri not in self._known:
            found = registry.resolve(self.store, uri)
            if found is None and fingerprint(spec.identity(self.experiment.study)) in shipped():
                self.get(spec)
                found = registry.resolve(self.store, uri)
            if found is None:
                raise InputError(
                    f"{uri} is not in this store; remove the key to fetch or train a model"
                )
            self._known[uri] = found
        return self._known[uri]

    def _make(self, spec: ModelSpec, identity: dict[str, Any]) -> Entry:
        key, name = (
            fingerprint(identity),
            registry.name_for(identity, self.experiment.name),
        )
        folder = shipped().get(key)
        origin = "shipped" if folder else "trained"
        with ending(create_run(self.store, MODELS, name, origin=origin)) as run:
            run.log(identity)
            model = Model.load(folder) if folder else self._train(spec, identity, run)
            entry = registry.register(run, name, Entry(model, problem_files(self.experiment), ""))
        checkpoint.path_of(self.store.cache, key).unlink(missing_ok=True)
        print(f"Registered {'the shipped weights as ' if folder else ''}{entry.uri}")
        return entry

    def _train(self, spec: ModelSpec, identity: dict[str, Any], run: Run) -> Model:
        def report(row: dict[str, float]) -> None:
            run.log(metrics=row, step=int(row["images"]))
            self.report(row | {"progress": row["images"] / spec.recipe.images})

        study = self.experiment.study
        duration = _duration(estimate_seconds(spec, study, self.device))
        print(
            f"Training the {NOUNS[spec.kind]}, which takes {duration}: {self._why(identity)}",
            flush=True,
        )
        return card.completed(
            train(spec, study, self.device, self.store.cache, report), study, self.device
        )

    def _why(self, identity: dict[str, Any]) -> str:
        known = dict(registry.recent_identities(self.store, identity["kind"]))
        for folder in shipped().values():
            if (other := read_description(folder)["identity"])["kind"] == identity["kind"]:
                known[f"the shipped {folder.name}"] = other
        if not known:
            return "there is no model of this kind yet."

        def distance(name: str) -> tuple[int, int]:
            keys = [key for key, _, _ in differences(known[name], identity)]
            return sum(not key.startswith("recipe") for key in keys), len(keys)

        nearest = min(known, key=distance)
        return f"no model fits. The nearest is {nearest} ({describe(known[nearest], identity)})."


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"about {seconds / length:.0f} {unit}"
    return "a minute or so"


def describe(theirs: Any, ours: Any) -> str:
    """Each difference, unless a section has so many that it is simply another one."""
    sections = defaultdict(list)
    for key, old, new in differences(theirs, ours):
        sections[key.split(".")[0]].append(f"{key} is {_short(old)} there and {_short(new)} here")
    parts = (
        "; ".join(gaps) if len(gaps) < 4 else f"another {name}" for name, gaps in sections.items()
    )
    return "; ".join(parts)


def _short(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= 40 else text[:37] + "..."
