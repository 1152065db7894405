"""From plain values to frozen dataclasses, with messages that name the key and the cure."""

import json
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from harness.readers.text import in_any_case
from zoo.types import InputError

T = TypeVar("T")
MAX_FILE_BYTES = 2**30


def adapter(kind: Any) -> TypeAdapter:
    # A standard dataclass takes its configuration from the type around it.
    config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    return TypeAdapter(tuple[kind], config=config)


def parse(kind: type[T], values: Any, where: str, also: Iterable[str] = ()) -> T:
    """Validate `values` as a `kind`. `where` is their key, and `also` the keys handled elsewhere."""
    try:
        return adapter(kind).validate_json(json.dumps([values], default=_json))[0]
    except ValidationError as error:
        for problem in error.errors():
            word = problem["input"]
            if (
                problem["type"] == "literal_error"
                and isinstance(word, str)
                and word != word.lower()
            ):
                mended = _with(values, _keys(values, problem["loc"]), word.lower())
                return parse(kind, mended, where, also)
        raise InputError(_explain(kind, values, where, error, also)) from None


def _with(values: Any, keys: list[str], value: Any) -> Any:
    """A copy of `values` with `value` at the place that `keys` lead to."""
    if not keys:
        return value
    copy = values.copy()
    place = int(keys[0]) if isinstance(copy, list) else keys[0]
    copy[place] = _with(copy[place], keys[1:], value)
    return copy


def in_lower_case(values: Any, kept: Container[str]) -> Any:
    """With every key in lower case, but for the `kept` ones and dotted ones, which may hold a label."""
    if isinstance(values, list):
        return [in_lower_case(item, kept) for item in values]
    if not isinstance(values, dict):
        return values
    folded = {}
    for key, value in values.items():
        if (lower := key if key in kept or "." in key else key.lower()) in folded:
            raise InputError(f"`{lower}` is given twice; remove one")
        folded[lower] = in_lower_case(value, kept)
    return folded


def plain(value: Any) -> Any:
    """The inverse of `parse`."""
    return json.loads(json.dumps(value, default=_json))


def _json(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.tolist() if hasattr(value, "tolist") else str(value)


def choose(word: Any, choices: Mapping[str, T], where: str) -> T:
    """The choice that `word` names, as it is or in lower case."""
    for form in (word, word.lower()) if isinstance(word, str) else ():
        if form in choices:
            return choices[form]
    if isinstance(word, str) and word.split(",")[0] in choices:
        raise InputError(f"{where}: {word!r} is unknown; a list goes in brackets, as [{word}]")
    problem = "is missing" if word is None else f"{word!r} is unknown"
    raise InputError(f"{where}: {problem}; {_advice(str(word), list(choices))}")


def _advice(word: str, choices: Sequence[str]) -> str:
    close = get_close_matches(word.lower(), choices, 1)
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(choices)}"


def _explain(
    kind: Any, values: Any, where: str, error: ValidationError, also: Iterable[str]
) -> str:
    # A union reports a failure for each of its members. The deepest is the one that was meant.
    def depth(problem: Any) -> tuple[bool, int]:
        return problem["type"] == "unexpected_keyword_argument", len(_keys(values, problem["loc"]))

    problem = max(error.errors(), key=depth)
    keys = _keys(values, problem["loc"])
    if problem["type"] == "missing":
        keys.append(str(problem["loc"][-1]))
    place = ".".join(filter(None, [where, *keys]))
    if problem["type"] == "unexpected_keyword_argument":
        known = [*(also if len(keys) == 1 else ()), *_field_names(kind, keys[:-1])]
        return f"{place}: unknown key; {_advice(keys[-1], known)}"
    if problem["type"] == "missing":
        return f"{place}: is missing; add it"
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}".removeprefix(": ")
    wanted = problem["msg"].replace("Input should", "must").replace("a valid ", "a ")
    wanted = wanted.replace("a integer", "a whole number").replace("a array", "a list")
    return f"{place}: {wanted.replace('an object', 'a mapping')}, not {problem['input']!r:.60}"


def _keys(values: Any, location: Sequence[int | str]) -> list[str]:
    """The parts of pydantic's location that the user wrote."""
    keys = []
    for part in location[1:]:
        listed = isinstance(values, list) and isinstance(part, int) and part < len(values)
        if listed or (isinstance(values, dict) and part in values):
            keys.append(str(part))
            values = values[part]
    return keys


def _field_names(kind: Any, keys: list[str]) -> list[str]:
    names = [key for key in keys if not key.isdigit()]
    if not is_dataclass(kind):
        return [
            name for inner in getattr(kind, "__args__", ()) for name in _field_names(inner, keys)
        ]
    types = {field.name: field.type for field in fields(kind)}
    return _field_names(types[names[0]], names[1:]) if names else list(types)


def with_files(value: T, folder: Path, where: str) -> T:
    """`value` with each `Path` in it made absolute from `folder`, and known to be a file."""
    found: Any = value
    if isinstance(value, Path):
        found = (folder / expanduser(str(value).replace("\\", "/"))).resolve()  # noqa: PTH111
        if not (found.is_file() or _names_several(found, where)):
            raise InputError(
                f"{where}: there is no file {found}; paths start at the scenario's folder"
            )
        if found.is_file() and found.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{where}: {found} is larger than the limit of 1 GiB")
    elif isinstance(value, tuple):
        found = tuple(with_files(item, folder, where) for item in value)
    elif is_dataclass(found) and not isinstance(found, type):
        changes = {
            field.name: with_files(getattr(found, field.name), folder, f"{where}.{field.name}")
            for field in fields(found)
        }
        found = replace(found, **changes)
    return found


def _names_several(path: Path, where: str) -> bool:
    """Images are named by their folder, and a NIRFAST mesh without a suffix."""
    if where.endswith(".images"):
        return path.is_dir()
    return in_any_case(Path(f"{path}.node")).is_file()
