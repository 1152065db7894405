"""CT images in the public data sets' layouts."""

import h5py
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import CTImageStorage
from support import DATA, ct_study, needs_data

from harness.experiment.patients import split_by_patient
from harness.readers.scan_folders import Collection, read_collection
from harness.readers.sinograms import read_counts
from zoo.streams import generator
from zoo.types import InputError

# [slice, y, x], with y upwards.
BODIES = (2000 * ct_study(16).prior.sample(3, generator("bodies"))).round().reshape(3, 16, 16)
ROWS = BODIES[:, ::-1].repeat(2, axis=1).repeat(2, axis=2)


def write_dicom(path, pixels, patient="A", bits=16, **tags):
    file = pydicom.Dataset()
    file.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", bits)
    values = {"Modality": "CT", "PatientID": patient, "RescaleSlope": 1, "RescaleIntercept": -1024}
    file.update(values | {"SOPClassUID": CTImageStorage} | tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def lidc(folder):
    for index, rows in enumerate(ROWS):
        write_dicom(folder / "LIDC-IDRI-0001/1.3.6/1.3.7" / f"1-{index}.dcm", rows + 1024)
    (folder / "LIDC-IDRI-0001/1.3.6/1.3.7/069.xml").write_text("<notes/>")


def scanner_export(folder):
    for index, rows in enumerate(ROWS):
        write_dicom(
            folder / f"IM{index}", 2 * (rows + 1000), RescaleSlope=0.5, RescaleIntercept=-1000
        )


def dotted_names(folder):
    for index, rows in enumerate(ROWS):
        write_dicom(folder / f"CT.1.2.840.{index}", rows + 1024)


def enhanced(folder):
    """One file for the series, with its rescaling in a group that the frames share."""
    rescale, shared = pydicom.Dataset(), pydicom.Dataset()
    rescale.update({"RescaleSlope": 0.5, "RescaleIntercept": -1000})
    shared.PixelValueTransformationSequence = [rescale]
    write_dicom(
        path := folder / "ALL.DCM", 2 * (ROWS + 1000), SharedFunctionalGroupsSequence=[shared]
    )
    file = pydicom.dcmread(path)
    del file.RescaleSlope, file.RescaleIntercept
    file.save_as(path)


def capitals(folder):
    nibabel.save(nibabel.Nifti1Image(ROWS.T, np.diag([-1, -1, 5, 1])), folder / "a.nii.gz")
    (folder / "a.nii.gz").rename(folder / "CASE 1.NII.GZ")


def rsna(folder):
    for index, rows in enumerate(ROWS):
        write_dicom(
            folder / f"stage_2_train/ID_{index}.dcm", rows % 4096, bits=12, RescaleIntercept=0
        )


def abdomen(folder):
    """As most are stored: left, posterior, superior."""
    for name, volume in (("Part1/Case_00001_0000", ROWS.T), ("Mask/Case_00001", ROWS.T > 0)):
        (path := folder / f"{name}.nii.gz").parent.mkdir()
        nibabel.save(nibabel.Nifti1Image(volume.astype(np.int16), np.diag([-1, -1, 5, 1])), path)


def npz(folder):
    np.savez(folder / "Pätient 1.npz", HU=ROWS, z_mm=np.arange(3))


def lodopab(folder):
    stored = (20 + 0.01998 * ROWS.swapaxes(1, 2)) / 81.35858
    for kind, values in (("ground_truth", stored), ("observation", np.ones((3, 9, 9)))):
        with h5py.File(folder / f"{kind}_train_000.hdf5", "w") as file:
            file["data"] = values.astype(np.float32)
    (folder / "patient_ids_rand_train.csv").write_text("7\n7\n7\n", "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize(
    "write", [lidc, scanner_export, dotted_names, enhanced, rsna, abdomen, capitals, npz, lodopab]
)
def test_every_layout_gives_the_same_upright_images(tmp_path, write):
    write(tmp_path)
    found = read_collection(tmp_path, 16, 1)
    np.testing.assert_array_equal(found.images, BODIES)
    assert (len(set(found.patients)), found.skipped) == (1, ())
    np.testing.assert_array_equal(read_collection(tmp_path, 16, 2).images, BODIES[::2])


def test_corrupt_files_are_named_counted_and_skipped(tmp_path, capsys):
    rsna(tmp_path)
    cut = tmp_path / "stage_2_train/ID_1.dcm"
    cut.write_bytes(cut.read_bytes()[:-100])
    (tmp_path / "empty.nii.gz").touch()
    write_dicom(tmp_path / "xray.dcm", ROWS[0] + 1024, Modality="DX")
    np.testing.assert_array_equal(read_collection(tmp_path, 16, 1).images, BODIES[::2])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("3 of 5", "ID_1.dcm", "empty.nii.gz", "xray.dcm"))


def test_a_coronal_view_beside_the_slices_is_skipped(tmp_path):
    for name, directions in (("axial", [1, 0, 0, 0, 0.95, -0.31]), ("view", [1, 0, 0, 0, 0, -1])):
        write_dicom(tmp_path / name, ROWS[0] + 1024, ImageOrientationPatient=directions)
    found = read_collection(tmp_path, 16, 1)
    assert found.names == ("axial",)
    assert "coronal" in found.skipped[0]


def test_patients_are_found_in_any_letter_case(tmp_path):
    np.savez(tmp_path / "all.npz", HU=ROWS, Patient=["a", "a", "b"])
    assert read_collection(tmp_path, 16, 1).patients == ("a", "a", "b")


@pytest.mark.parametrize(
    "values",
    [
        ROWS + 1024,
        np.pad(ROWS + 1024, 1, constant_values=-2000),
        (ROWS + 1000) / 2000,
        ROWS.clip(0, 255),
        ROWS / 1000,
    ],
)
def test_other_units_are_refused(tmp_path, values):
    np.savez(tmp_path / "scan.npz", hu=values)
    with pytest.raises(InputError, match=r"scan\.npz: is not in Hounsfield units"):
        read_collection(tmp_path, 16, 1)


def test_a_dicom_file_with_a_wrong_intercept_is_refused_but_one_without_air_is_read(tmp_path):
    write_dicom(tmp_path / "close" / "a.dcm", np.full((8, 8), 1060))
    assert (read_collection(tmp_path / "close", 8, 1).images == 36).all()
    write_dicom(tmp_path / "wrong" / "a.dcm", ROWS[0] + 1024, RescaleIntercept=0)
    with pytest.raises(InputError, match="not in Hounsfield units"):
        read_collection(tmp_path / "wrong", 16, 1)


def test_a_volume_with_its_slices_last_is_refused(tmp_path):
    np.save(tmp_path / "scan.npy", np.moveaxis(ROWS, 0, -1))
    with pytest.raises(InputError, match="put the slices first"):
        read_collection(tmp_path, 16, 1)


@pytest.mark.parametrize(
    ("form", "slices"),
    [
        ("patient{p}/00{s}", 1),
        ("patient{p}/IMG_{s}", 1),
        ("pat{p}_slice{s}", 1),
        ("LIDC-000{p}_0{s}", 1),
        ("case{p}/ct", 3),
        ("phase{s}/scan{p}", 3),
        ("LIDC-IDRI-000{p}", 1),
    ],
)
def test_files_are_grouped_by_patient_and_never_by_slice(tmp_path, form, slices):
    owners = {f"{form.format(p=p, s=s)}.npy": p for p in range(3) for s in range(2)}
    for name in owners:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, ROWS[:slices])
    found = read_collection(tmp_path, 16, 1)
    pairs = {
        (owners[n.split(" #")[0]], p) for n, p in zip(found.names, found.patients, strict=True)
    }
    assert len(pairs) == len(set(found.patients)) == 3


@given(st.lists(st.text(min_size=1, max_size=3), min_size=3, unique=True), st.randoms())
def test_no_patient_is_in_two_splits_whatever_the_order(patients, random):
    def splits(names):
        found = split_by_patient(Collection(None, (), names, [None] * len(names), ()), (0.1, 0.1))
        return set(zip(names, found, strict=True))

    found = splits(patients * 2)
    assert len(found) == len(patients)
    assert {split for _, split in found} == {"training", "validation", "test"}
    assert splits(random.sample(patients, len(patients))) == found


@given(st.integers(2, 40), st.integers(2, 40), st.integers(-1000, 900))
def test_any_shape_keeps_its_values_and_proportions(tmp_path_factory, rows, columns, value):
    folder = tmp_path_factory.mktemp("shape")
    np.save(folder / "scan.npy", np.stack([np.full((rows, columns), v) for v in (value, -3000)]))
    image = read_collection(folder, 32, 1).images[0]
    assert set(np.unique(image)) <= {value, -1000}
    if value > -1000:
        share = min(rows, columns) / max(rows, columns)
        assert (image == value).mean() == pytest.approx(share, abs=1 / 32)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (np.full((6, 4), 900), "transpose it"),
        (np.full((4, 7), 900), r"shape \(4, 7\).*4 angles and 6 detectors"),
        (np.full((4, 6), -2), "negative counts"),
        (np.full((4, 6), np.nan), "NaN for most"),
        (np.full((4, 6), np.inf), "infinite"),
        (np.full((4, 6), 2.5), "not line integrals"),
    ],
)
def test_bad_sinograms_are_refused_with_the_cause(tmp_path, counts, message):
    np.save(tmp_path / "scan.npy", counts)
    with pytest.raises(InputError, match=message):
        read_counts(tmp_path / "scan.npy", (4, 6), 1000)


@needs_data
def test_real_files():
    slices = read_collection(DATA / "ct/dicom", 64, 1)
    volume = read_collection(DATA / "ct/volumes_128/LIDC-IDRI-0003.npz", 64, 1)
    same = slices.images[slices.patients.index("LIDC-IDRI-0003")]
    assert np.abs(volume.images - same).mean(axis=(1, 2)).min() < 5
    assert read_collection(DATA / "ct/nifti", 64, 1).images.shape == (112, 64, 64)
