"""Arrays and SNIRF, as numpy, MATLAB and instruments save them."""

import h5py
import numpy as np
import pytest
from formats import PAIRS, gated, snirf
from scipy.io import savemat

from harness.readers.jacobian import read_jacobian
from harness.readers.measurements import read_measurements
from zoo.types import InputError

LEVELS = np.arange(6.0).reshape(2, 3)
SOURCE, DETECTOR = np.indices((2, 3))
LIGHT = np.linspace(1, 2, len(PAIRS)) * np.exp(-0.5j)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_python_objects_beside_the_numbers_are_passed_over(tmp_path):
    np.savez("a.npz", log_amplitude=LEVELS, settings={"gain": 2})
    assert read_measurements(tmp_path / "a.npz", 0)[0].log_amplitude.tolist() == [*range(6)]


def test_matrices_of_indices_name_each_entry(tmp_path):
    savemat("a.mat", {"log_amplitude": LEVELS, "source": 1 - SOURCE, "detector": DETECTOR})
    (found,) = read_measurements(tmp_path / "a.mat", 0)
    assert (found.pairs[1].tolist(), found.log_amplitude[1]) == ([1, 1], 1)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"amplitude": LEVELS + 1j}, "call complex readings `data`"),
        # Nothing says whether the matrix flattens by rows or by columns.
        (
            {"log_amplitude": LEVELS.T, "source": SOURCE.ravel(), "detector": DETECTOR.ravel()},
            r"use \[frames, 6 channels\]",
        ),
    ],
)
def test_arrays_that_would_be_misread(tmp_path, arrays, message):
    savemat("a.mat", arrays)
    with pytest.raises(InputError, match=message):
        read_measurements(tmp_path / "a.mat", 0)


def test_a_jacobian_from_a_saved_workspace(tmp_path):
    matrix, positions = 1 + np.arange(32.0).reshape(2, 16), np.ones((2, 2))
    savemat("a.mat", {"J": matrix, "j": 7, "sources": positions, "detectors": positions})
    found = read_jacobian(tmp_path / "a.mat", 1.0, np.array([[0, 0], [1, 1]]))
    np.testing.assert_array_equal(found.matrix[0], matrix)


def test_a_mask_of_half_the_pixels(tmp_path):
    mask = np.arange(16).reshape(4, 4) < 8
    np.savez("a.npz", J=mask.reshape(1, 16) * 2.0, mask=mask, sources=1, detectors=1)
    assert read_jacobian(tmp_path / "a.npz", 1.0, None).matrix.tolist() == [[[2] * 8]]
    np.savez("a.npz", J=np.ones((1, 16)), mask=mask, sources=1, detectors=1)
    with pytest.raises(InputError, match="one for each pixel, or two for each in its `mask`"):
        read_jacobian(tmp_path / "a.npz", 1.0, None)


def test_snirf_with_offsets_and_unused_fields(tmp_path):
    with h5py.File(name := snirf("a", LIGHT), "r+") as file:
        data = file["nirs/data1"]
        data["dataTimeSeries"][...] -= 0.25
        data["dataOffset"] = np.full(2 * len(PAIRS), 0.25)
        del data["measurementList1/dataTypeIndex"]
        data["measurementList2/dataUnit"] = np.empty(0)
    (found,) = read_measurements(tmp_path / name, 100)
    np.testing.assert_allclose(found.log_amplitude + 1j * found.phase, np.log(LIGHT))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("wavelengthIndex", 0, "wavelengthIndex 0.*counts from 1"),
        ("dataTypeIndex", 0, "dataTypeIndex 0.*counts from 1"),
        ("dataTypeIndex", 2, "gate of a channel twice"),
    ],
)
def test_snirf_indices_that_would_be_misread(tmp_path, field, value, message):
    with h5py.File(name := gated("a", LIGHT), "r+") as file:
        file[f"nirs/data1/measurementLists/{field}"][0] = value
    with pytest.raises(InputError, match=message):
        read_measurements(tmp_path / name, 100)
