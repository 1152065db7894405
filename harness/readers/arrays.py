"""Named arrays from `.npy`, `.npz` and `.mat` files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from zoo.types import Array, InputError


def read_variables(path: Path) -> dict[str, Array]:
    """The arrays by lower-case name, with their axes as MATLAB or numpy showed them.

    An array of Python objects comes back empty, since unpickling it could run code.
    """
    if path.suffix.lower() == ".npy":
        found = {"": np.load(path)}
    elif path.suffix.lower() == ".npz":
        with np.load(path) as archive:
            found = {name: _unless_pickled(archive, name) for name in archive}
    else:
        found = _read_mat(path)
    names = [name for name, array in found.items() if isinstance(array, np.ndarray)]
    # Of two names that differ in case, the last wins. A saved workspace may have `J` and a loop's `j`.
    names.sort(key=lambda name: (found[name].size > 1, name.islower()))
    return {name.lower(): found[name] for name in names}


def numeric(variables: dict[str, Array]) -> dict[str, Array]:
    return {name: array for name, array in variables.items() if array.dtype.kind in "biufc"}


def named(variables: dict[str, Array], name: str) -> Array:
    """The numbers of that name, or else the only ones of two or more dimensions."""
    arrays = numeric(variables)
    large = {key: array for key, array in arrays.items() if np.squeeze(array).ndim > 1}
    if name not in arrays and len(large) != 1:
        raise InputError(f"needs an array called `{name}`, but has {', '.join(arrays) or 'none'}")
    return arrays[name] if name in arrays else large.popitem()[1]


def _unless_pickled(archive: Mapping[str, Array], name: str) -> Array:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return np.empty(0, object)


def _read_mat(path: Path) -> dict[str, Array]:
    import h5py
    from scipy.io import loadmat
    from scipy.sparse import issparse

    if not h5py.is_hdf5(path):
        return {name: a.toarray() if issparse(a) else a for name, a in loadmat(path).items()}
    # Version 7.3 is HDF5, with the axes reversed and complex numbers as records.
    with h5py.File(path) as file:
        stored = {k: np.transpose(v[()]) for k, v in file.items() if isinstance(v, h5py.Dataset)}
    return {
        name: array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array
        for name, array in stored.items()
    }
