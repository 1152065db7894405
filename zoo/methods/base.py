"""What a method is: a name, typed options, the models that it needs, and a sampler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

from zoo.denoisers import trained
from zoo.device import Device
from zoo.diffusion.learned import LearnedDenoiser
from zoo.model import Model, ModelSpec, TrainedOn
from zoo.problems.base import Problem
from zoo.problems.matrix import MatrixProblem
from zoo.studies.base import Study
from zoo.studies.ct import CTStudy
from zoo.studies.discs import DiscStudy
from zoo.types import Array, InputError, option

METHODS: dict[str, type["Method"]] = {}
# The studies that a method is limited to, and why.
NEEDS_SVD = (
    DiscStudy,
    "works through the SVD of one whitened matrix, and in CT each scan's counts whiten another way",
)
NEEDS_BEAM = (CTStudy, "works on a sinogram")


@dataclass(frozen=True, eq=False)
class Context:
    """What a method is given. `models` holds all that its `needs` named."""

    study: Study
    device: Device
    models: Mapping[ModelSpec, Model] = field(default_factory=dict)
    cache: Path | None = None

    @cached_property
    def problem(self) -> Problem:
        """The study's problem, with the linearisation error of any of the models in its noise."""
        factors = (model.error_factor for model in self.models.values())
        return self.study.problem.with_error(next((f for f in factors if f is not None), None))

    @property
    def matrix_problem(self) -> MatrixProblem:
        """`problem`, for a method with `only = NEEDS_SVD`."""
        if not isinstance(self.problem, MatrixProblem):
            raise InputError(f"this method {NEEDS_SVD[1]}")
        return self.problem

    def denoiser(self, spec: ModelSpec) -> LearnedDenoiser:
        return trained(spec, self.study, self.models[spec], self.device)


@dataclass(frozen=True, eq=False)
class Draws:
    """One case's result.

    Attributes:
        samples: z, [samples, n].
        network_calls: For each sample.
        diagnostics: Further columns for the table of cases.
        earlier_seconds: What these samples cost before, if they come from a cache.
    """

    samples: Array
    network_calls: float = 0.0
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    earlier_seconds: float = 0.0


class Sampler(Protocol):
    def __call__(
        self, data: Array, samples: int, key: tuple[int | str, ...], first: int = 0
    ) -> Iterator[Draws]:
        """Draws for each row of `data` [cases, m], which has NaN where a channel is missing.

        All randomness comes from `key` (the seed and the label), the case's place and the sample's.
        The places count from `first`, so that the cases can be split between machines.
        """


@dataclass(frozen=True)
class Method(ABC):
    """Subclass this as a frozen dataclass with a `name`. Its fields are the method's options.

    `only` limits it to one kind of study. `ct_defaults` replace the options' own defaults in CT, and
    `measured_defaults` do for measured light.
    """

    name: ClassVar[str]
    only: ClassVar[tuple[type[Study], str] | None] = None
    ct_defaults: ClassVar[Mapping[str, Any]] = {}
    measured_defaults: ClassVar[Mapping[str, Any]] = {}
    trained_on: TrainedOn = option(
        "linear",
        "`nonlinear` allows for the error of the linearisation. The default follows the target.",
    )

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            known = METHODS.setdefault(cls.name, cls)
            if known is not cls:
                raise ValueError(
                    f"a method named {cls.name!r} exists already, in {known.__module__}"
                )

    def needs(self) -> tuple[ModelSpec, ...]:
        """The models to fetch or train. By default, the linearisation error where it counts."""
        return (ModelSpec("error"),) if self.trained_on == "nonlinear" else ()

    def check(self, study: Study) -> None:
        """Raise `InputError` if the method cannot work on this study."""
        if self.only and not isinstance(study, self.only[0]):
            raise InputError(f"`{self.name}` {self.only[1]}; choose another method")

    @abstractmethod
    def prepare(self, context: Context) -> Sampler:
        """Do all the work that does not depend on the data."""
