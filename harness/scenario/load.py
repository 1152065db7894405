"""A whole scenario, from its file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from harness.errors import located
from harness.scenario.ct import (
    SCAN_KINDS,
    USUAL_GRID,
    Dose,
    Images,
    ParallelBeam,
    Scans,
    ScanTarget,
    Sinograms,
    expand_prior,
)
from harness.scenario.geometry import (
    PRESETS,
    Geometry,
    JacobianFile,
    expand_geometry,
    parse_geometry,
)
from harness.scenario.methods import Row, parse_methods
from harness.scenario.overrides import assign
from harness.scenario.parsing import in_lower_case, parse, plain, with_files
from harness.scenario.settings import (
    EXPERIMENTAL_NOISE,
    NoiseEstimate,
    Prior,
    Settings,
    parse_noise,
)
from harness.scenario.sweep import Sweep
from harness.scenario.target import KINDS, Measured, Target, parse_target
from harness.scenario.text import MAX_CHARACTERS, read_yaml
from zoo.methods import METHODS
from zoo.model import TrainedOn
from zoo.physics.dot.noise import InstrumentNoise
from zoo.types import InputError

MAX_DOT_GRID = 128
SECTIONS = ("geometry", "target", "method", "noise", "prior", "sweep")


@dataclass(frozen=True)
class Scenario:
    """`source` is the file, for messages. `stated_noise` has the keys that the user gave."""

    source: Path
    geometry: Geometry | ParallelBeam
    target: Target | ScanTarget | None
    rows: tuple[Row, ...]
    noise: InstrumentNoise | NoiseEstimate | Dose
    stated_noise: frozenset[str]
    prior: Prior | Scans
    settings: Settings
    sweep: Sweep | None

    @property
    def name(self) -> str:
        return self.source.stem

    def to_plain(self) -> dict[str, Any]:
        """With every default filled in, but no sweep. Loading it gives this scenario again."""
        return {
            "geometry": plain(self.geometry),
            "target": plain(self.target),
            "method": [row.to_plain() for row in self.rows],
            "noise": plain(self.noise),
            "prior": plain(self.prior),
            **plain(self.settings),
        }


def load_scenario(
    source: str | Path | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    required: tuple[str, ...] = ("target", "method"),
) -> Scenario:
    """From a file, or from the same keys in a mapping, whose paths start at the working directory."""
    path = Path("scenario") if isinstance(source, Mapping) else Path(source)
    with located(path):
        values = plain(dict(source)) if isinstance(source, Mapping) else _read(path)
        values = in_lower_case(
            values, {field.name for kind in METHODS.values() for field in fields(kind)}
        )
        for key, value in (overrides or {}).items():
            assign(values, key, value)
        return _parse(values, path, required)


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = read_yaml(file.read(MAX_CHARACTERS + 1))
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path") from error
    if not isinstance(values, dict):
        raise InputError("must be a mapping with the keys geometry, target and method")
    return values


def _parse(values: dict[str, Any], path: Path, required: tuple[str, ...]) -> Scenario:
    single = {key: value for key, value in values.items() if key not in SECTIONS}
    settings = parse(Settings, single, "", also=SECTIONS)
    for key in ("geometry", *required):
        if not values.get(key):
            raise InputError(f"{key}: is missing; add it")
    geometry = with_files(parse_geometry(values["geometry"]), path.parent, "geometry")
    ct, stated = isinstance(geometry, ParallelBeam), values.get("noise")
    target = None
    if values.get("target") is not None:
        kinds: Any = SCAN_KINDS if ct else KINDS
        target = with_files(parse_target(values["target"], kinds), path.parent, "target")
    linear = ct or isinstance(geometry, JacobianFile) or getattr(target, "physics", "") == "linear"
    trained_on: TrainedOn = "linear" if linear else "nonlinear"
    rows: tuple[Row, ...] = ()
    if values.get("method"):
        rows = parse_methods(
            values["method"], trained_on, ct=ct, measured=isinstance(target, Measured)
        )

    if ct:
        noise: Any = parse(Dose, {} if stated is None else stated, "noise")
        real = isinstance(target, Images | Sinograms) and any(row.method.needs() for row in rows)
        if real and values.get("prior") is None:
            raise InputError(
                "prior: a network that knows only generated bodies would draw them into real scans; "
                "name training slices under prior.images, or write `prior: bodies`"
            )
        own = isinstance(target, Sinograms) and getattr(geometry, "detector_mm", None)
        if own and "energy_kev" not in expand_geometry(values["geometry"]):
            raise InputError(
                "geometry.energy_kev: is missing, and it scales every CT number of measured counts; "
                "give the beam's effective energy, which for `harness simulate` is 40"
            )
        settings = replace(settings, grid=single.get("grid", USUAL_GRID))
    else:
        noise = with_files(_dot_noise(stated, geometry, target), path.parent, "noise")
        if getattr(geometry, "fit_background", False) and not isinstance(target, Measured):
            raise InputError("geometry.fit_background: needs a measured target; state mua and mus")
        if settings.grid > MAX_DOT_GRID:
            raise InputError(f"grid: must be at most {MAX_DOT_GRID} in DOT, not {settings.grid}")
    images: Any = parse(Scans if ct else Prior, expand_prior(values.get("prior") or {}), "prior")
    prior = with_files(images, path.parent, "prior")
    sweep = None if values.get("sweep") is None else parse(Sweep, values["sweep"], "sweep")
    keys = frozenset(stated if isinstance(stated, dict) else ())
    return Scenario(path, geometry, target, rows, noise, keys, prior, settings, sweep)


def _dot_noise(stated: Any, geometry: object, target: object) -> InstrumentNoise | NoiseEstimate:
    if stated is None:
        return EXPERIMENTAL_NOISE if geometry == PRESETS["experimental"] else InstrumentNoise()
    noise = parse_noise(stated)
    if isinstance(noise, NoiseEstimate) and not isinstance(target, Measured):
        raise InputError("noise.estimate: needs a measured target; state the levels instead")
    return noise
