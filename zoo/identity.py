"""Identities: the plain values that something depends on, their hashes, and how two differ."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from zoo.types import Array


def fingerprint(identity: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def digest(*arrays: Array) -> str:
    """Stands for arrays in an identity. Give it values as they were read, not computed ones."""
    content = hashlib.sha256()
    for array in arrays:
        content.update(str(array.shape).encode() + (array.astype("<f8") + 0.0).tobytes())
    return content.hexdigest()[:16]


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """(dotted key, old value, new value) wherever two identities differ."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif old != new:
        yield path, old, new
