"""Keeping the patients of training, validation and tests apart."""

import hashlib
import math

import numpy as np

from harness.readers.scan_folders import Collection
from harness.readers.scans import AIRLIKE
from zoo.priors.base import Split
from zoo.types import Array, InputError

SPLITS: tuple[Split, ...] = ("training", "validation", "test")


def split_by_patient(images: Collection, held_out: tuple[float, float]) -> Array:
    """Each slice's split. A patient's place depends on the name alone, not on the files' order."""
    free = {
        patient for patient, fixed in zip(images.patients, images.splits, strict=True) if not fixed
    }
    order = sorted(free, key=lambda patient: hashlib.sha256(patient.encode()).digest())
    validation, test = (math.ceil(share * len(order) - 1e-9) for share in held_out)
    splits = dict(zip(order, ["validation"] * validation + ["test"] * test, strict=False))
    pairs = zip(images.patients, images.splits, strict=True)
    result = np.array([fixed or splits.get(patient, "training") for patient, fixed in pairs])
    for needed in SPLITS[:2]:
        if needed not in result:
            raise InputError(
                f"no patient is left for {needed}, of {len(set(images.patients))} in all; "
                "add patients, give each one's slices their own folder, or change prior.held_out"
            )
    return result


def copies(images: Array, others: Array) -> Array:
    """Which of the slices are among the `others`, whatever their names. Nearly empty ones never are."""
    known = {hash(image.tobytes()) for image in others}
    return np.array(
        [hash(x.tobytes()) in known and (x > AIRLIKE).mean() > 0.05 for x in images], bool
    )
