"""Measurement tables, as people and spreadsheets save them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.readers.measurements import read_channels, read_measurements
from zoo.types import InputError

HEAD = "source,detector,amplitude"
NOTES = st.sampled_from(["", "é ü", 'a "b"', "two\nlines", "1,5; x", "a\tb", "\x0c\u2028", "#3"])
ROWS = st.lists(
    st.tuples(st.floats(-50, -1e-3), st.floats(-7, 7) | st.just(np.nan), NOTES),
    min_size=1,
    max_size=5,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "mesure à 10 h.CSV"

    def read(text, reader=lambda path: read_measurements(path, 100)[0], **saved):
        path.write_text(text, **{"encoding": "utf-8"} | saved)
        return reader(path)

    return read


@given(
    rows=ROWS,
    order=st.permutations(range(5)),
    form=st.sampled_from([",.", ",,", ";,", ";.", "\t,", "\t.", "|."]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    title=st.sampled_from(["", "sep=;\n", "# my run\n", 'Day 1; a, b\n\n"Ring\n']),
    minus=st.sampled_from("-−"),
    gap=st.sampled_from([None, [], [""] * 5]),
    trailing=st.sampled_from([[], [""]]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_reads_back_however_it_is_saved(
    read, rows, order, form, quoting, case, title, minus, gap, trailing, newline, encoding
):
    def spelled(value):
        return "" if np.isnan(value) else repr(value).replace(".", form[1]).replace("-", minus)

    table = [list(map(case, ["source", "detector", "log amplitude", "phase (rad)", "notes"]))]
    table += [[i, 2, spelled(a), spelled(p), f"x{note}"] for i, (a, p, note) in enumerate(rows)]
    writer = csv.writer(
        text := io.StringIO(), delimiter=form[0], quoting=quoting, lineterminator="\n"
    )
    for row in table:
        writer.writerow([row[column] for column in order] + trailing)
        writer.writerows([] if gap is None else [gap])
    found = read(title + text.getvalue(), newline=newline, encoding=encoding)
    assert found.pairs.tolist() == [[i, 2] for i in range(len(rows))]
    np.testing.assert_array_equal(np.c_[found.log_amplitude, found.phase], [r[:2] for r in rows])


@given(st.text('0123456789,;.\t\n "#-e', max_size=30))
def test_any_rows_are_read_or_refused_in_words(read, body):
    try:
        assert len(read(f"{HEAD}\n{body}").pairs) <= body.count("\n") + 1
    except InputError as error:
        assert "damaged" not in str(error)


@given(st.lists(st.integers(1000, 999_999), min_size=1, max_size=4), st.sampled_from(",."))
def test_counts_with_thousands_are_never_taken_for_decimals(read, counts, mark):
    rows = (f"0;{i};{count:,}\n".replace(",", mark) for i, count in enumerate([*counts, 512]))
    with pytest.raises(InputError, match=r"line 2: .* may be thousands or decimals"):
        read("source;detector;amplitude\n" + "".join(rows))


@pytest.mark.parametrize(
    ("text", "amplitudes"),
    [
        ("source;detector;amplitude\n0;0;38,354\n0;1;512\n0;2;0,5", [38.354, 512, 0.5]),
        ("amplitude,source,detector\n#DIV/0!,0,0\n#N/A,0,1\n2,0,2", [np.nan, np.nan, 2]),
        (f"{HEAD}\n0,0,2\n#0,1,3\n% moved\n\ufeff{HEAD}\n0,2,4", [2, 4]),
        (f"{HEAD},active\n0,0,2,Yes\n0,1,3,no\n0,2,,", [2, np.nan, np.nan]),
        (f"{HEAD},active\n0,0,2,\n0,1,3,0", [2, np.nan]),
        ("# source detector amplitude\n0\t0\t2\n  0   1   3", [2, 3]),
        ("source,detector,log_amplitude,amplitude (dB)\n0,0,0,40", [1]),
    ],
)
def test_habits(read, text, amplitudes):
    np.testing.assert_allclose(np.exp(read(text).log_amplitude), amplitudes)


@pytest.mark.parametrize("name", ["Phase (°)", "Phase/°", "phase_deg", '"Phase\n[deg]"'])
def test_a_header_fixes_degrees(read, name):
    found = read(f"{HEAD},{name}\n0,1,2,30\n")
    assert (found.fixed.phase_unit, found.phase.tolist()) == ("degrees", [30])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{HEAD},notes\n0,0,2,"loose\n0,1,3,\n', "line 2: opens a quotation"),
        (f'{HEAD},"notes\n0,0,2,a"\n0,1,3,\n', "line 1: opens a quotation"),
        (f'{HEAD},notes\n0,0,2,"a\nb"\n0,1,Low,\n', "line 4: 'Low' is not a number"),
        (f"{HEAD}\n0,0,2,5\n", "line 2: has 4 cells, not 3; are decimals commas"),
        (f'{HEAD}\n0,0,"1,234,567"\n', "'1,234,567' is not a number.*thousands"),
        (f'{HEAD}\n0,0,"1,234"\n0,1,0.5\n', "line 2: '1,234' has a comma"),
        (f"{HEAD} (ln)\n0,0,2\n", "amplitudes in ln"),
        (f"{HEAD},Amp\n0,0,2,3\n", "two columns hold `amplitude`"),
        (f"{HEAD},active\n0,0,2,1\n0,1,3,\n", "`active` is empty"),
        (f"{HEAD},frame\n0,0,2,0.1\n0,0,3,0.2\n", "`frame` must count in whole numbers"),
        ("source detector phase log amplitude snr\n0 0 1 5 40\n", "a name two words"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_open_quotation_in_a_long_table(read):
    with pytest.raises(InputError, match="quotation"):
        read(f'{HEAD},notes\n0,0,2,"loose\n' + "0,1,3,\n" * 30_000)


def test_other_encodings_are_named_where_they_matter(read):
    assert read(f"{HEAD},notes\n0,1,1,café\n", encoding="cp1252").pairs.tolist() == [[0, 1]]
    with pytest.raises(InputError, match="UTF-8"):
        read(f"{HEAD}\n0,1,1\n", encoding="utf-16")


def test_a_repeated_channel_reaches_the_check_of_the_pairs(read):
    text = "source,detector,active\n0,1,1\n0,2,0\n0,1,1\n"
    assert read(text, read_channels).tolist() == [[0, 1], [0, 1]]
