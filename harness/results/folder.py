"""Replacing a folder's results as a whole, and nothing else in it."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.types import InputError

RECORD = "run.json"
WORK = ".unfinished"


class OutputFolder:
    """`RECORD` lists under `files` what we wrote. No other file is ever replaced or removed.

    New results are made in `draft`, so the old ones stay whole until the new ones are.
    """

    def __init__(self, path: Path, patterns: Sequence[str], command: str = "eval") -> None:
        """Refuse `path` if a file that is not ours matches a pattern of those that will be written."""
        self.path = path.resolve()
        self.work, self.draft = self.path / WORK, self.path / WORK / "draft"
        if next(p for p in (self.path, *self.path.parents) if p.exists()).is_file():
            raise InputError(f"--out {path}: is a file, or inside one; name a folder")
        self.command = command
        if (other := _read(self.path / RECORD).get("command", command)) != command:
            raise InputError(
                f"--out {path}: holds the results of `harness {other}`; choose another folder"
            )
        self._refuse_others(
            file for pattern in (*patterns, RECORD) for file in self.path.glob(pattern)
        )
        folders = (self.path / Path(pattern).parent for pattern in patterns)
        self._refuse_others(folder for folder in folders if folder.is_file())

    @property
    def holds_results(self) -> bool:
        return RECORD in self._ours()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold the folder. After an interruption, `work` keeps what was finished."""
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.work / "lock", timeout=0):
                shutil.rmtree(self.draft, ignore_errors=True)
                self.draft.mkdir()
                yield
        except Timeout:
            raise InputError(
                f"--out {self.path}: another run is writing there; choose another"
            ) from None

    def publish(self, keep: Iterable[str] = ()) -> None:
        """Move the draft into place. Our older files go, unless they match a pattern in `keep`."""
        # A lab may fill simulated files with its own data, and then they are no longer ours.
        templates = (
            [*self.draft.glob("*.csv"), *self.draft.glob("*.npy")]
            if self.command == "simulate"
            else ()
        )
        checksums = {file.name: _checksum(file) for file in templates}
        record = _read(self.draft / RECORD) | {"command": self.command}
        record |= {"checksums": checksums} if checksums else {}
        (self.draft / RECORD).touch()
        new = {f.relative_to(self.draft).as_posix() for f in self.draft.rglob("*") if f.is_file()}
        self._refuse_others(self.path / name for name in new if (self.path / name).exists())
        old = self._ours()
        kept = {name for name in old if any(fnmatch(name, pattern) for pattern in keep)}
        # Should this be cut short, the claim still says which files are ours.
        (self.work / "claim.json").write_text(json.dumps({"files": sorted(old | new)}))
        (self.draft / RECORD).write_text(
            json.dumps(record | {"files": sorted(new | kept)}, indent=1)
        )
        for name in old - new - kept:
            (self.path / name).unlink(missing_ok=True)
        for name in sorted(new, key=lambda name: name == RECORD):
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.draft / name).replace(self.path / name)
        (self.work / "claim.json").unlink()

    def tidy(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)

    def _ours(self) -> set[str]:
        files = (self.path / RECORD, self.work / "claim.json")
        names = {str(name) for file in files for name in _read(file).get("files") or ()}
        names = {name for name in names if self.path in (self.path / name).resolve().parents}
        checksums = _read(self.path / RECORD).get("checksums", {})
        return {n for n in names if n not in checksums or checksums[n] == _checksum(self.path / n)}

    def _refuse_others(self, files: Iterable[Path]) -> None:
        ours = self._ours()
        for file in files:
            if file.relative_to(self.path).as_posix() not in ours:
                raise InputError(
                    f"--out: {file} is in the way, and is not ours; choose another folder"
                )


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _read(path: Path) -> dict[str, Any]:
    try:
        record = dict(json.loads(path.read_bytes()))
        return record if isinstance(record.get("files", []), list) else {}
    except (OSError, ValueError, TypeError):
        return {}
