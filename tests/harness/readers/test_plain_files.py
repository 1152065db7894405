"""NIRFAST's and Toast++'s text files and nodal values, as scripts and editors leave them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.readers import nirfast, toast
from harness.readers.measurements import read_measurements
from harness.readers.meshes import read_mesh, read_nodal
from zoo.types import InputError

SAVED = st.fixed_dictionaries(
    {
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
    }
)
SET = {
    "node": "1,0,0,0\n1,10,0,0\n1,0,10,0\n",
    "elem": "1,2,3\n",
    "source": "fixed\nnum x y fwhm\n2 10 0 0\n1 0 0 0\n",
    "meas": "0 10\n",
    "link": "source detector\n2 1\n1 1\n",
}
PROBE = (
    "QM file\nDimension 2\nSourceList 1\n1 2\nMeasurementList 2 fixed\n3 4\n5 6\nLinkList\n1: 1\n"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plain files é")


@given(
    st.lists(st.tuples(st.floats(1e-12, 1e9), st.floats(0, 360)), min_size=1, max_size=4),
    st.sampled_from([" ", "   \t", ",", ", ", ";"]),
    st.sampled_from(["", "# ", "% ", "Day 1\n\n"]),
    SAVED,
)
def test_a_paa_reads_back(folder, values, separator, lead, saved):
    rows = [("Source", "det", "active", "amplitude", "phase")]
    rows += [(1, index + 1, 1, *row) for index, row in enumerate(values)]
    text = lead + "\n\n".join(separator.join(map(str, row)) for row in rows)
    (folder / "a.PAA").write_text(text, **saved)
    (found,) = read_measurements(folder / "a.PAA", 100)
    assert found.pairs.tolist() == [[1, index + 1] for index in range(len(values))]
    np.testing.assert_allclose(np.c_[np.exp(found.log_amplitude), found.phase], values)


@given(
    st.lists(st.floats(1e-3, 50), min_size=1, max_size=5),
    st.sampled_from(["\n.", " .", ",.", ";.", ",\n.", "\n,", "\t,", ";,"]),
    st.sampled_from(["", "mua\n", "# version 1.2\n\n"]),
    SAVED,
)
def test_nodal_values_read_back(folder, values, form, title, saved):
    text = form[:-1].join(repr(value).replace(".", form[-1]) for value in values)
    (folder / "mua.txt").write_text(title + text, **saved)
    assert read_nodal(folder / "mua.txt", np.ones(len(values), bool)).tolist() == values


@given(st.lists(st.lists(st.floats(0, 50), min_size=3, max_size=3), min_size=1, max_size=3), SAVED)
def test_a_nim_gives_its_last_image(folder, images, saved):
    body = "".join(f"Image {i}\n{' '.join(map(repr, image))}\n" for i, image in enumerate(images))
    (folder / "a.NIM").write_text(f"NIM\nImageSize = 3\nEndHeader\n{body}", **saved)
    assert read_nodal(folder / "a.NIM", np.ones(3, bool)).tolist() == images[-1]


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=5), SAVED)
def test_a_fem_reads_back_with_its_partner_in_any_case(folder, values, saved):
    for name in ("FMOD_A.FEM", "FARG_A.FEM"):
        (folder / name).write_text(f"[{' '.join(map(repr, values))}]\n", **saved)
    (found,) = read_measurements(folder / "FMOD_A.FEM", 100)
    assert found.log_amplitude.tolist() == found.phase.tolist() == values


def read_set(folder, **changes):
    for kind, text in (SET | changes).items():
        (folder / f"SET.{kind.upper()}").write_text(text)
    mesh, stem = read_mesh(folder / "SET.NODE", 1)[0], str(folder / "SET")
    return mesh, nirfast.read_probe(stem, 2), nirfast.read_background(stem)


def test_a_set_in_capitals_and_with_commas(tmp_path):
    mesh, probe, _ = read_set(tmp_path)
    assert mesh.nodes.tolist() == [[0, 0], [10, 0], [0, 10]]
    assert (probe.sources.tolist(), probe.detectors.tolist()) == ([[0, 0], [10, 0]], [[0, 10]])
    assert probe.pairs.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("elem", "1 2 3.5\n", "line 1: an element's nodes must be whole"),
        ("source", "num x y\n2 0 0\n3 10 0\n", "each of 1 to 2 once"),
        ("meas", "0,5\t10,5\n", "line 1: '0,5' is not a number; write decimals with a point"),
        ("link", "source detector active\n1 1 1\n2 1\n", "line 3: has 2 values"),
        ("param", "stnd\n0.01\n", "not a NIRFAST file"),
        pytest.param("node", "0\n" * 500_001, "500,001 nodes; the limit", id="large"),
    ],
)
def test_a_fault_in_a_set_names_its_file(tmp_path, kind, text, message):
    with pytest.raises(InputError, match=rf"(?i)SET\.{kind}: .*{message}"):
        read_set(tmp_path, **{kind: text})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source det active xphase xamplitude\n1 2 1 30 0.5\n", "phase before the amplitude"),
        ("w661 w661\n0.5 30 0.6 31\n", "wavelength twice"),
    ],
)
def test_a_paa_that_would_be_misread(tmp_path, text, message):
    (tmp_path / "a.paa").write_text(text)
    with pytest.raises(InputError, match=message):
        read_measurements(tmp_path / "a.paa", 100)


@pytest.mark.parametrize("text", [PROBE.lower(), PROBE.upper(), PROBE.replace("3 4", "# a\n3, 4")])
def test_a_typed_probe(tmp_path, text):
    (tmp_path / "a.qm").write_text(text)
    probe = toast.read_probe(tmp_path / "a.qm")
    assert probe.detectors.tolist() == [[3, 4], [5, 6]]
    assert (probe.pairs.tolist(), probe.fixed) == ([[0, 1]], True)


def test_an_optode_beyond_the_stated_count_is_not_dropped(tmp_path):
    (tmp_path / "a.qm").write_text(PROBE.replace("5 6\n", "5 6\n7 8\n"))
    with pytest.raises(InputError, match="MeasurementList has 3 lines, not 2"):
        toast.read_probe(tmp_path / "a.qm")


def test_a_mesh_over_the_limit_is_refused_by_its_head(tmp_path):
    (tmp_path / "a.msh").write_text("MeshData 5.0\n\nNodeList 2000000 1\nN[0 0]\n")
    with pytest.raises(InputError, match="2,000,000 nodes; the limit is 500,000"):
        read_mesh(tmp_path / "a.msh", 1)
