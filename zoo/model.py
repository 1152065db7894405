"""A model: what it was trained for, its tensors, and its folder. Nothing is pickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from zoo.identity import fingerprint
from zoo.recipe import Recipe
from zoo.studies.base import Study
from zoo.types import Array, InputError

FORMAT_VERSION = 1
# Part of every fingerprint. Raise it when the same recipe would give another kind of model.
TRAINING_VERSION = 1
WEIGHTS, DESCRIPTION = "weights.safetensors", "model.json"
ERROR_FACTOR = "error_factor"

Kind = Literal["ucos", "bridge", "prior", "latent", "error"]
NOUNS = {
    "ucos": "UCoS network",
    "bridge": "bridge's network",
    "prior": "prior network",
    "latent": "autoencoder and its prior",
    "error": "linearisation error",
}
# The kinds that know only the prior.
UNCONDITIONAL = ("prior", "latent")
TrainedOn = Literal["linear", "nonlinear"]


@dataclass(frozen=True)
class ModelSpec:
    """Which model a method needs, whatever the study."""

    kind: Kind
    recipe: Recipe = Recipe()
    trained_on: TrainedOn = "linear"

    @classmethod
    def of(cls, identity: Mapping[str, Any]) -> "ModelSpec":
        recipe = Recipe(**identity.get("recipe", {}))
        return cls(identity["kind"], recipe, identity.get("trained_on", "linear"))

    def identity(self, study: Study) -> dict[str, Any]:
        """Everything that training depends on, as plain values. Never the measurements."""
        values: dict[str, Any] = {"kind": self.kind, "training_version": TRAINING_VERSION}
        recipe = asdict(self.recipe)
        if self.recipe.schedule == Recipe.schedule:
            del recipe["schedule"]
        if self.recipe.formulation != "paper":
            del recipe["input_scaling"]
            if self.trained_on == "linear":
                del recipe["pairs"]
        if self.kind in UNCONDITIONAL:
            values |= {**study.prior_identity, "recipe": recipe}
        elif self.kind != "error":
            values |= {**study.identity, "recipe": recipe, "trained_on": self.trained_on}
        else:
            values |= study.identity
        # Through JSON, so that 1 and 1.0, or a list and a tuple, are the same value.
        return dict(json.loads(json.dumps(values), parse_float=_number))


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


@dataclass(frozen=True, eq=False)
class Model:
    """Attributes:
    identity: From `ModelSpec.identity`.
    tensors: As stored: see `pack`. `ERROR_FACTOR` [m, rank] is the linearisation error's factor.
    card: What training cost and scored.
    """

    identity: Mapping[str, Any]
    tensors: Mapping[str, Tensor]
    card: Mapping[str, Any]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.identity)

    @property
    def checksum(self) -> str:
        """Of the weights' file. Two trainings of one recipe can differ in it."""
        return hashlib.sha256(save(dict(self.tensors))).hexdigest()

    @property
    def error_factor(self) -> Array | None:
        factor = self.tensors.get(ERROR_FACTOR)
        return None if factor is None else factor.double().numpy()

    def load_into(self, network: torch.nn.Module) -> None:
        stored = {name: self.tensors[name].float() for name in _weights(network)}
        with torch.no_grad():
            for name, weight in _weights(network).items():
                weight.copy_(stored[name])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        description = {
            "format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "weights_sha256": self.checksum,
            "identity": self.identity,
            "card": self.card,
        }
        (folder / WEIGHTS).write_bytes(save(dict(self.tensors)))
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        description = read_description(folder)
        try:
            weights = (folder / WEIGHTS).read_bytes()
            model = cls(description["identity"], load(weights), description["card"])
        except (OSError, KeyError, SafetensorError) as error:
            raise DamagedModel(f"the model in {folder} is damaged: {error}") from error
        if hashlib.sha256(weights).hexdigest() != description.get("weights_sha256"):
            raise DamagedModel(f"{folder / WEIGHTS} is damaged: its checksum does not match")
        return model


class DamagedModel(InputError):
    """A model's files are missing, cut short or altered."""


def read_description(folder: Path) -> dict[str, Any]:
    try:
        description = dict(json.loads((folder / DESCRIPTION).read_bytes()))
    except (OSError, ValueError) as error:
        raise DamagedModel(f"{folder / DESCRIPTION} is damaged: {error}") from error
    if "format_version" not in description:
        raise DamagedModel(f"{folder / DESCRIPTION} is damaged: it has no format version")
    if description["format_version"] != FORMAT_VERSION:
        raise InputError(f"{folder} is in a model format of a newer release. Upgrade to read it.")
    return description


def pack(network: torch.nn.Module) -> dict[str, Tensor]:
    """The weights in half precision, with complex numbers as pairs."""
    return {name: weight.cpu().half().contiguous() for name, weight in _weights(network).items()}


def _weights(network: torch.nn.Module) -> dict[str, Tensor]:
    """Real views of the network's own tensors. neuraloperator adds an entry that is no tensor."""
    return {
        name: torch.view_as_real(value) if value.is_complex() else value
        for name, value in network.state_dict().items()
        if isinstance(value, Tensor)
    }
