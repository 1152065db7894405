"""All the CT slices under a folder, on one grid."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from skimage.transform import resize_local_mean
from tqdm import tqdm

from harness.errors import reading
from harness.readers.scans import Misread, Slice, dicom, reader_of
from zoo.priors.base import Split
from zoo.types import Array, InputError

LOWEST, HIGHEST = -1000, 3071
# Two bytes each.
MAX_PIXELS = 2**30
LABEL_FOLDERS = ("mask", "masks", "label", "labels", "labelstr", "labelsts", "__macosx")


@dataclass(frozen=True, eq=False)
class Collection:
    """`images` are [slices, y, x]. The next three have an entry for each, and `skipped` one a file."""

    images: Array
    names: tuple[str, ...]
    patients: tuple[str, ...]
    splits: tuple[Split | None, ...]
    skipped: tuple[str, ...]


def read_collection(root: Path, size: int, every: int) -> Collection:
    """Damaged files are named, counted and skipped. Files in other units are refused."""
    files = [root] if root.is_file() else sorted(f for f in root.rglob("*") if _wanted(f, root))
    return _read(root, tuple((file, file.stat().st_mtime_ns) for file in files), size, every)


def _wanted(file: Path, root: Path) -> bool:
    parts = [part.lower() for part in file.relative_to(root).parts]
    hidden = any(part.startswith(".") or part in LABEL_FOLDERS for part in parts)
    return not hidden and bool(reader_of(file)) and file.is_file()


@lru_cache(2)
def _read(root: Path, files: tuple[tuple[Path, int], ...], size: int, every: int) -> Collection:
    images, rows, skipped = [], [], []
    seen: Counter[str] = Counter()
    for file, _ in tqdm(files, "Reading images", delay=3, leave=False):
        name, reader = (
            file.name if file == root else file.relative_to(root).as_posix(),
            reader_of(file),
        )
        try:
            with reading(file, "CT slices"):
                slices = list(reader(file, every)) if reader else []
        except InputError as error:
            if isinstance(error.__cause__, Misread):
                raise
            skipped.append(str(error))
            continue
        if reader is dicom and len(slices) == 1:
            seen[slices[0].patient] += 1
            slices = slices * ((seen[slices[0].patient] - 1) % every == 0)
        for index, one in enumerate(slices):
            images.append(_on_grid(one, size))
            rows.append(
                (f"{name} #{index * every}" if slices[1:] else name, one.patient, one.split)
            )
        if len(images) * size**2 > MAX_PIXELS:
            raise InputError(f"{root}: has over {MAX_PIXELS // size**2:,} slices; raise `every`")
    if skipped:
        print(f"Skipped {len(skipped)} of {len(files)} files:", *skipped, sep="\n  ")
    if not images:
        raise InputError(f"{root}: holds no CT slice in DICOM, NIfTI, .npz or LoDoPaB's HDF5")
    names, patients, splits = zip(*rows, strict=True)
    return Collection(np.array(images), names, patients, splits, tuple(skipped))


def _on_grid(one: Slice, size: int) -> Array:
    """The longer side fills the field, whatever its true length. Air fills the rest."""
    sides = np.array(one.image.shape) * [one.height, 1]
    shape = np.maximum(np.round(size * sides / sides.max()).astype(int), 1)
    small = resize_local_mean(one.image.clip(LOWEST, HIGHEST).astype(float), tuple(shape))
    margins = [((size - side) // 2, (size - side + 1) // 2) for side in shape]
    # The offset keeps means of whole numbers off ties, which machines might round differently.
    return np.pad(np.round(small + 1e-4), margins, constant_values=LOWEST).astype(np.int16)
