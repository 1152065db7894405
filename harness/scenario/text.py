"""YAML as people type it."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from harness.errors import located
from zoo.types import InputError

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 12
MAX_VALUES = 200_000
BOOLEAN = re.compile(r"(true|false)$", re.IGNORECASE)
NUMBER = re.compile(r"[-−+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-−+]?\d+)?$")
NO_BREAK = "replace the no-break spaces with plain ones"
# By a phrase of the parser's complaint.
CURES = {
    r"'\t'": "indent with spaces, and use no tabs",
    "escape": "write a path with / or in single quotes",
    "another document": "keep one scenario in a file",
}


class _Loader(yaml.SafeLoader):
    """Numbers and booleans as in YAML 1.2: `1e-3` is a number, `010` is ten and `no` is a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Checks the keys as they were typed, before `<<` merges others in."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                line = f"line {key.start_mark.line + 1}"
                # In {phase: 0,002}, the digits after the comma are a key without a value.
                if key.tag == "!number" and value.value == "":
                    raise InputError(
                        f"{line}: `{key.value}` stands alone; write decimals with a point"
                    )
                if ":" in key.value and value.value == "":
                    raise InputError(f"{line}: put a space after the colon in `{key.value}`")
                if "\xa0" in key.value:
                    raise InputError(f"{line}: {NO_BREAK}")
                if key.value in seen:
                    raise InputError(f"{line}: `{key.value}` is given twice; remove one")
                seen.add(key.value)
        return node


def _number(loader: _Loader, node: yaml.ScalarNode) -> float:
    text = node.value.replace("_", "").replace("−", "-")
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return int(value) if (value := float(text)).is_integer() and abs(value) < 1e15 else value


_Loader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if tag.endswith(("null", "merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_constructor("!number", _number)


class _Dumper(yaml.SafeDumper):
    """Quotes every word that `_Loader` would take for something else."""


for _kind in (_Loader, _Dumper):
    _kind.add_implicit_resolver("tag:yaml.org,2002:bool", BOOLEAN, "tTfF")
    _kind.add_implicit_resolver("!number", NUMBER, "-−+.0123456789")


def read_yaml(text: str | bytes) -> Any:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"is larger than {MAX_CHARACTERS:,} bytes; is it a scenario?")
    try:
        return _copied(yaml.load(text, _Loader), 0, [MAX_VALUES])
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error)) from error
    except yaml.YAMLError as error:
        raise InputError("is not text in UTF-8; save it as that") from error
    except InputError:
        raise
    except (ValueError, KeyError, AttributeError) as error:
        raise InputError("has a value that does not suit its `!!` tag; remove the tag") from error
    except RecursionError as error:
        raise InputError(f"is nested deeper than {MAX_DEPTH} levels") from error


def _explain(error: yaml.MarkedYAMLError) -> str:
    mark, problem = error.problem_mark, str(error.problem).removeprefix("but ")
    cures = [cure for phrase, cure in CURES.items() if phrase in problem]
    if mark and "\xa0" in (mark.buffer or ""):
        cures.append(NO_BREAK)
    line = f"line {mark.line + 1}: " if mark else ""
    return "; ".join([f"{line}not valid YAML: {problem}", *cures])


def write_yaml(values: Any) -> str:
    return yaml.dump(
        values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def _copied(value: Any, depth: int, budget: list[int]) -> Any:
    """A plain tree: no two places share an anchor's value, and aliases cannot blow it up."""
    budget[0] -= 1
    if depth > MAX_DEPTH or budget[0] < 0:
        raise InputError(f"has more than {MAX_DEPTH} levels or {MAX_VALUES:,} values")
    if isinstance(value, dict):
        return {str(key): _copied(item, depth + 1, budget) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item, depth + 1, budget) for item in value]
    return value


def read_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`key.path=value`, as typed after --set."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise InputError(f"--set {assignment}: write it as key.path=value")
        # They apply in order, so a key that is set again moves to the end.
        overrides.pop(key.strip(), None)
        with located(f"--set {key}"):
            overrides[key.strip()] = read_yaml(value)
    return overrides
