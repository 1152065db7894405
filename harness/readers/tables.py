"""Tables with a header, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.readers.text import COMMENTS, number, read_text
from zoo.types import Array, InputError

DELIMITERS = ("\t", ";", ",", "|", " ")
TITLE_LINES = 100
MISSING = ("", "-", "na", "n/a", "null", "none", "#n/a", "#num!", "#div/0!", "#value!")
WORDS = dict.fromkeys(MISSING, "nan") | {"true": "1", "yes": "1", "false": "0", "no": "0"}
# These read as well with a thousands separator as with a decimal mark.
THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
HUNDREDS = re.compile(r"[1-9]\d{0,2}")


class Table(NamedTuple):
    """`columns` have NaN for empty cells. `units` stood in brackets. `lines` number the rows."""

    columns: dict[str, Array]
    units: dict[str, str]
    lines: Array


def read_table(path: Path, names: Mapping[str, str], required: Collection[str]) -> Table:
    """The numeric columns of a table whose header is the first row with all the `required` columns.

    Args:
        names: The column that each header stands for, in lower case without blanks or punctuation.
    """
    text = read_text(path)
    for start, stop, delimiter, cells in _possible_headers(text):
        header = [names.get(re.sub(r"(?s)[(\[].*|[\W_]", "", cell), "") for cell in cells]
        if set(required) <= set(header):
            for name in filter(None, header):
                if header.count(name) > 1:
                    raise InputError(f"line {start + 1}: two columns hold `{name}`; remove one")
            _refuse_open_quote(cells, delimiter, header, start + 1)
            brackets = (re.search(r"[(\[](.*)[)\]]", cell) for cell in cells)
            units = {name: u[1].strip() for name, u in zip(header, brackets, strict=True) if u}
            rows = dict(_rows(text.split("\n"), start, stop, delimiter, header))
            columns = _columns(rows)
            named = dict(zip(filter(None, header), columns, strict=True))
            return Table(named, units, np.array(list(rows)))
    raise InputError(f"has no header line with the columns {' and '.join(required)}; add one")


def _records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, after the count of lines read. A quoted cell may span lines."""
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError("has a cell without an end; is a quotation left open?") from error


def _possible_headers(text: str) -> Iterator[tuple[int, int, str, list[str]]]:
    """The range of lines, the delimiter and the cells."""
    # A header may be a comment, and a unit in brackets belongs to the name before it.
    lines = [
        re.sub(r" +(?=[(\[])", "", line.lstrip("#% ").lower()).replace("°", "deg")
        for line in text[: 2**16].split("\n")
    ]
    for start in range(min(len(lines), TITLE_LINES)):
        for delimiter in DELIMITERS:
            count, cells = next(_records(lines[start : start + TITLE_LINES], delimiter))
            yield start, start + count, delimiter, cells


def _rows(
    lines: list[str], start: int, stop: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """The line of each row below the header at `lines[start:stop]`, and its named cells."""
    wanted = [place for place, name in enumerate(header) if name]
    # Blanks leave no trace of an empty cell, so a short row could have lost any of its cells.
    fewest = len(header) if delimiter == " " else wanted[-1] + 1
    first = stop
    for count, cells in _records(lines[stop:], delimiter):
        place, line, first = first + 1, lines[first], stop + count
        if first > place:
            _refuse_open_quote(cells, delimiter, header, place)
        comment = line.lstrip().startswith(COMMENTS) and cells[0].lower() not in MISSING
        # Files that were joined repeat their header.
        if comment or not any(cells) or line.lstrip("\ufeff") == lines[start]:
            continue
        if len(cells) < fewest or any(cells[len(header) :]):
            short = "is a name two words, or" if delimiter == " " else "is"
            cause = (
                f"{short} the file cut short?" if len(cells) < fewest else "are decimals commas?"
            )
            raise InputError(f"line {place}: has {len(cells)} cells, not {len(header)}; {cause}")
        yield place, [WORDS.get(cells[column].lower(), cells[column]) for column in wanted]


def _refuse_open_quote(cells: list[str], delimiter: str, header: list[str], place: int) -> None:
    """A stray quotation mark would take the rows below it into one cell."""
    in_a_row = max(column for column, name in enumerate(header) if name)
    if any(cell.partition("\n")[2].count(delimiter) >= in_a_row for cell in cells):
        raise InputError(f"line {place}: opens a quotation that takes in other rows; close it")


def _columns(rows: dict[int, list[str]]) -> Array:
    """[columns, rows], with either decimal mark."""
    if not rows:
        raise InputError("has a header but no rows")
    columns = list(zip(*rows.values(), strict=True))
    _refuse_thousands(columns, list(rows))
    values = [number(cell, line, ",") for line, row in rows.items() for cell in row]
    return np.reshape(values, (len(rows), -1)).T


def _refuse_thousands(columns: list[tuple[str, ...]], lines: list[int]) -> None:
    """Refuse 1,234 beside 0.5, and 1,234 beside 567 unless another number shows it to be decimal."""

    def first(mark: str, cells: tuple[str, ...]) -> str:
        return next(f"line {n}: {c!r:.40}" for n, c in zip(lines, cells, strict=True) if mark in c)

    points, commas = ([cells for cells in columns if mark in "".join(cells)] for mark in ".,")
    if points and commas:
        raise InputError(
            f"{first(',', commas[0])} has a comma, and other numbers have points; "
            "use one decimal mark and no thousands separator"
        )
    mark, marked = (".", points) if points else (",", commas)
    if all(THOUSANDS.fullmatch(cell) for cells in marked for cell in cells if mark in cell):
        for cells in marked:
            if any(map(HUNDREDS.fullmatch, cells)):
                raise InputError(
                    f"{first(mark, cells)} may be thousands or decimals; use no thousands "
                    "separator, or give every number of the column its decimals"
                )
