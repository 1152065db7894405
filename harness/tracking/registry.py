"""Models in the MLflow registry. A version is made last, so none is ever half written."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from harness.portable import Files, read_problem_files, write_files
from harness.scenario.methods import MODEL_URI
from harness.tracking.flavour import add_flavour
from harness.tracking.runs import Run
from harness.tracking.store import Store
from zoo.identity import fingerprint
from zoo.model import UNCONDITIONAL, DamagedModel, Model
from zoo.types import InputError

FOLDER = "model"
# When saying why no model fits, this many are looked at.
RECENT = 20


@dataclass(frozen=True)
class Entry:
    """A model with the files of its problem, and where it is from."""

    model: Model
    problem: Files
    uri: str

    @classmethod
    def load(cls, folder: Path, uri: str = "") -> "Entry":
        return cls(Model.load(folder), read_problem_files(folder), uri or str(folder))

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        write_files(self.problem, folder)
        if self.model.identity["kind"] == "ucos":
            add_flavour(folder)


def name_for(identity: Mapping[str, Any], body: str) -> str:
    """One name for each problem. Its versions differ in their recipes."""
    kind, body = identity["kind"], re.sub(r"[^A-Za-z0-9]+", "-", body)[:40].strip("-")
    # Set-ups on one body share a prior, so its name holds none of theirs.
    parts = [kind, body * (kind not in UNCONDITIONAL), identity.get("trained_on")]
    return "-".join(filter(None, [*parts, fingerprint({**identity, "recipe": None})[:8]]))


def register(run: Run, name: str, entry: Entry) -> Entry:
    client, model = run.store.client, entry.model
    run.log(metrics=model.card, step=model.identity.get("recipe", {}).get("images", 0))
    with TemporaryDirectory() as folder:
        entry.save(Path(folder))
        client.log_artifacts(run.id, folder, FOLDER)
    tags = {
        "fingerprint": model.fingerprint,
        "kind": model.identity["kind"],
        **headline(model.card),
    }
    with run.store.lock():
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        source, recipe = f"runs:/{run.id}/{FOLDER}", recipe_summary(model.identity)
        version = client.create_model_version(name, source, run.id, tags, description=recipe)
    return replace(entry, uri=_uri(version))


def headline(card: Mapping[str, Any]) -> dict[str, str]:
    """A card's validation scores, as tags."""
    scores = {key: value for key, value in card.items() if key.startswith("validation_")}
    return {key.split("_")[1]: f"{value:.3g}" for key, value in scores.items()}


def recipe_summary(identity: Mapping[str, Any]) -> str:
    form = "{network}, width {width}, {images:,} images, rate {learning_rate:.2g}"
    return form.format(**identity["recipe"]) if "recipe" in identity else ""


def listing(store: Store) -> list[dict[str, str]]:
    """Every version's address, aliases, recipe and tags."""
    models = store.client.search_registered_models(max_results=1000)
    aliases = {
        (model.name, alias): str(v) for model in models for alias, v in model.aliases.items()
    }
    return [
        {
            "model": _uri(version),
            "aliases": " ".join(
                a for (n, a), v in aliases.items() if (n, v) == (version.name, str(version.version))
            ),
            "recipe": version.description or "",
            **version.tags,
        }
        for version in sorted(_versions(store, ""), key=lambda v: (v.name, int(v.version)))
        if "fingerprint" in version.tags
    ]


def promote(store: Store, uri: str, alias: str) -> str:
    """Point the alias at the version `models:/name/3`. Returns the alias's address."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", alias) or re.fullmatch(
        r"latest|v\d+", alias.lower()
    ):
        raise InputError(f"--alias {alias}: use letters, digits, _ and -, but not `latest` or `v1`")
    _, name, number = uri.split("/")
    store.client.set_registered_model_alias(name, alias, number)
    return f"models:/{name}@{alias}"


def find(store: Store, fingerprint: str) -> Entry | None:
    """The newest whole version with this fingerprint."""
    for version in _versions(store, f"tags.fingerprint = '{fingerprint}'"):
        try:
            return _fetch(store, version)
        except DamagedModel as error:
            print(f"Passing over {error}")
    return None


def resolve(store: Store, uri: str) -> Entry | None:
    """The version that `models:/name/3` or `models:/name@alias` names, if there is one."""
    parts = MODEL_URI.fullmatch(uri)
    assert parts
    name, number, alias = parts.groups()
    try:
        if number:
            return _fetch(store, store.client.get_model_version(name, number))
        return _fetch(store, store.client.get_model_version_by_alias(name, alias))
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise


def recent_identities(store: Store, kind: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for version in _versions(store, f"tags.kind = '{kind}'")[:RECENT]:
        try:
            yield _uri(version), _fetch(store, version).model.identity
        except InputError:
            continue


def _versions(store: Store, condition: str) -> list[ModelVersion]:
    return list(store.client.search_model_versions(condition, order_by=["creation_timestamp DESC"]))


def _uri(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def _fetch(store: Store, version: ModelVersion) -> Entry:
    with TemporaryDirectory() as folder:
        try:
            files = store.client.download_artifacts(str(version.run_id), FOLDER, folder)
            return Entry.load(Path(files), _uri(version))
        except (DamagedModel, MlflowException) as error:
            # If the store itself has failed, this raises, and the model is not blamed.
            store.client.search_experiments(max_results=1)
            raise DamagedModel(f"{_uri(version)}: its files are damaged or missing") from error
