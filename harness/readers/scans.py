"""CT slices from one file: DICOM, NIfTI, `.npz` or LoDoPaB's HDF5."""

import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.readers.arrays import named, read_variables
from zoo.priors.base import Split
from zoo.types import Array, InputError

LODOPAB = re.compile(r"ground_truth_(train|validation|test)_(\d+)\.hdf5", re.IGNORECASE)
LODOPAB_SLICES = 128
PARTS: dict[str, Split] = {"train": "training", "validation": "validation", "test": "test"}
# Every scan shows some air, and none is far below it but for padding.
AIRLIKE, PADDING = -500, -1100
WORDS = "ct|data|hu|im|image|imaging|img|scan|slice|volume|z"
GENERIC = re.compile(WORDS, re.IGNORECASE)
# `ct`, `012` and `img_12` whole; the ends of `anna_slice12` and `patient3_012`.
SLICE_NUMBER = re.compile(
    rf"^({WORDS})?[ _-]*\d*$|[ _-]*(slice|img|(?<![a-z])z)[ _-]*\d+$|(?<=\d)[ _-]\d+$",
    re.IGNORECASE,
)
MAX_VOXELS = 2**30


class Slice(NamedTuple):
    """`image` [y, x] is in Hounsfield units, with y upwards. `split` is set where the files fix it."""

    image: Array
    patient: str
    split: Split | None = None
    # Of a pixel, over its width.
    height: float = 1.0


class Misread(InputError):
    """The file is whole, but its values or its axes are not what they are taken for."""


def reader_of(path: Path) -> Callable[[Path, int], Iterator[Slice]] | None:
    """By the file's name. A reader takes every so many slices."""
    name = path.name.lower()
    if LODOPAB.fullmatch(name):
        return _lodopab
    if name.endswith((".nii", ".nii.gz")):
        return _nifti
    if name.endswith((".npz", ".npy")):
        return _arrays
    # Scanners also write DICOM files with no suffix, or with dotted numbers for one.
    bare = re.fullmatch(r"[^.]+|.*\.\d+", name) and not name.startswith(
        ("dicomdir", "licen", "readme")
    )
    return dicom if bare or name.endswith((".dcm", ".ima", ".dicom")) else None


def _checked(values: Array, *, rescaled: bool = False) -> Array:
    """A file that is `rescaled` says itself that it is in Hounsfield units, so it need show no air."""
    if not np.isfinite(values).all():
        raise ValueError("it holds NaN or infinity")
    shown = values[values > PADDING]
    stored = shown.size and shown.min() > AIRLIKE and (abs(shown - 1050) < 150).mean() > 0.1
    if stored or (values.min() > AIRLIKE and not rescaled):
        raise Misread(
            f"is not in Hounsfield units: its values run from {shown.min():g} to {shown.max():g}, "
            "but air is -1000. Convert it, or move it away if it holds labels"
        )
    return values


def _patient(path: Path, slices: int) -> str:
    """The file's name, less a slice's number. If that names nobody, as `ct` or `012`, the folder's."""
    stem = re.sub(r"(_0000)?\.nii(\.gz)?$|\.np[yz]$", "", path.name, flags=re.IGNORECASE)
    if slices > 1:
        return path.parent.name if GENERIC.fullmatch(stem) else stem
    return SLICE_NUMBER.sub("", stem) or path.parent.name


def dicom(path: Path, every: int = 1) -> Iterator[Slice]:
    import pydicom

    with warnings.catch_warnings(action="ignore"):
        file = pydicom.dcmread(path)
        if file.get("Modality") != "CT" or "LOCALIZER" in file.get("ImageType", ()):
            raise ValueError(
                f"it is no CT slice, but {file.get('Modality') or 'unlabelled'} or a scout"
            )
        # The directions of a row and of a column. The last of each is along the body.
        directions = np.array(_tag(file, "ImageOrientationPatient") or [0] * 6, float)
        if np.abs(directions[2::3]).max() > np.sqrt(0.5):
            raise ValueError("it is a coronal or sagittal view, not a cross-section")
        pixels = file.pixel_array.astype(np.float32)
    intercept = _tag(file, "RescaleIntercept")
    if intercept is None:
        values = _checked(pixels)
    else:
        # Some files of the RSNA haemorrhage set hold signed values, but call them unsigned.
        if file.BitsStored == 12 and file.PixelRepresentation == 0 and intercept > -100:
            pixels, intercept = (pixels + 1000) % 4096, -1000
        slope = float(_tag(file, "RescaleSlope") or 1)
        values = _checked(pixels * slope + float(intercept), rescaled=True)
    down, across = _tag(file, "PixelSpacing") or (1, 1)
    patient = str(file.get("PatientID") or path.parent.name)
    for image in values.reshape(-1, file.Rows, file.Columns)[::every]:
        yield Slice(image[::-1], patient, None, down / across)


def _tag(file: Any, keyword: str) -> Any:
    """An enhanced file, which holds a whole series, keeps its frames' tags in nested groups."""
    if keyword in file or "SharedFunctionalGroupsSequence" not in file:
        return file.get(keyword)
    found = [element.value for element in file.iterall() if element.keyword == keyword]
    if any(value != found[0] for value in found):
        raise ValueError(f"its frames differ in {keyword}")
    return found[0] if found else None


def _nifti(path: Path, every: int) -> Iterator[Slice]:
    import nibabel

    file: Any = nibabel.load(path)
    if np.prod(file.shape, dtype=float) > MAX_VOXELS:
        raise ValueError(f"it has more than {MAX_VOXELS:,} voxels")
    file = nibabel.as_closest_canonical(nibabel.squeeze_image(file) if file.ndim > 3 else file)
    volume = _checked(np.atleast_3d(file.get_fdata(dtype=np.float32)))
    across, up = file.header.get_zooms()[:2]
    patient = _patient(path, volume.shape[2])
    # The patient's right is at the left, as in DICOM.
    return (Slice(image, patient, None, up / across) for image in volume[::-1].T[::every])


def _arrays(path: Path, every: int) -> Iterator[Slice]:
    """Rows run from the top, as in DICOM."""
    variables = read_variables(path)
    volume = named(variables, "hu")
    if volume.ndim not in (2, 3):
        raise ValueError(f"its array has the shape {volume.shape}, not [slices, rows, columns]")
    if volume.ndim == 3 and 32 <= volume.shape[0] == volume.shape[1] != volume.shape[2]:
        raise Misread(
            f"has the shape {volume.shape}, which looks like [rows, columns, slices]; "
            "put the slices first, or split the file if they are first already"
        )
    volume = _checked(volume).reshape(-1, *volume.shape[-2:])
    patients = variables.get("patient", np.array(_patient(path, len(volume))))
    if patients.dtype == object:
        raise ValueError("its `patient` holds Python objects; save it with astype(str)")
    names = np.broadcast_to(patients.ravel(), len(volume))
    return (Slice(volume[i, ::-1], str(names[i])) for i in range(0, len(volume), every))


def _lodopab(path: Path, every: int) -> Iterator[Slice]:
    """Its three parts have no patient in common, so they are kept."""
    import h5py

    match = LODOPAB.fullmatch(path.name)
    assert match
    part, first = match[1].lower(), LODOPAB_SLICES * int(match[2])
    with h5py.File(path) as file:
        stored = file["data"][::every]
    listing = path.with_name(f"patient_ids_rand_{part}.csv")
    numbers = np.zeros(len(stored), int)
    if listing.exists():
        numbers = np.loadtxt(listing, int, ndmin=1, encoding="utf-8-sig")[first::every]
    for index, image in enumerate(_checked((81.35858 * stored - 20) / 0.01998)):
        yield Slice(image.T[::-1], f"LoDoPaB {part} {numbers[index]}", PARTS[part])
