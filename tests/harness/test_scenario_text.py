"""YAML as people type it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.scenario.text import MAX_CHARACTERS, read_overrides, read_yaml, write_yaml
from zoo.types import InputError

KEYS = st.lists(st.text("abc_é", min_size=1, max_size=4), min_size=1, max_size=5, unique=True)


@given(
    st.floats(-1e9, 1e9),
    st.sampled_from(["{!r}", "{:.0e}", "{:.3E}", "{:+f}"]),
    st.sampled_from("-−"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_numbers_and_paths_read_back_however_they_are_saved(value, form, minus, newline, encoding):
    number = form.format(value)
    text = f"---\n\na: {number.replace('-', minus)}  # é\nb: TRUE \nc: mes données\\n 1.csv\n"
    found = read_yaml(text.replace("\n", newline).encode(encoding))
    assert found == {"a": float(number), "b": True, "c": "mes données\\n 1.csv"}


@given(KEYS, st.data(), st.sampled_from(["{{{}}}", "x: [{{{}}}]", "x: {{<<: {{{}}}}}"]))
def test_a_repeated_key_is_refused_wherever_it_stands(keys, data, form):
    again = data.draw(st.sampled_from(keys))
    with pytest.raises(InputError, match=f"`{again}` is given twice"):
        read_yaml(form.format(", ".join(f"{key}: 1" for key in [*keys, f'"{again}"'])))


def test_a_merged_key_may_be_overridden():
    found = read_yaml("a: &a {x: 1}\nb: [[&b {<<: *a, x: 2}]]\nc: {<<: *b}")
    assert found == {"a": {"x": 1}, "b": [[{"x": 2}]], "c": {"x": 2}}


def test_words_that_look_like_numbers_survive_being_written():
    words = ["−8", "1e3", "010", "True"]
    assert read_yaml(write_yaml(words)) == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a: 1\nnoise: {phase: 0,002}", "line 2: `002` stands alone; write decimals with a point"),
        (rb'data: "C:\data\a.csv"', "write a path with / or in single quotes"),
        ("a:\n\xa0\xa0b: 1".encode(), "line 2: replace the no-break spaces"),
        ("a:\xa01\nb: 2".encode(), "replace the no-break spaces"),
        (b"a: 1\n---\na: 2", "keep one scenario in a file"),
        ("label: café".encode("cp1252"), "UTF-8"),
        (b"#" * (MAX_CHARACTERS + 1), "larger than"),
    ],
    ids=["comma", "path", "indent", "space", "documents", "encoding", "large"],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(text)


def test_overrides_keep_the_order_of_their_last_use():
    found = read_overrides(["noise.phase=1", "noise={}", "noise.phase=2e-3"])
    assert list(found.items()) == [("noise", {}), ("noise.phase", 0.002)]
    with pytest.raises(InputError, match="--set noise: line 1"):
        read_overrides(["noise={phase"])
