"""Text files, and the plain rows of numbers in them."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from zoo.types import Array, InputError

TABLES = (".csv", ".tsv", ".txt", ".dat")
COMMENTS = ("#", "%")


def read_text(path: Path) -> str:
    """With \\n for every line break, and - for the typographic minus."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("is not text in UTF-8; save it as that")
    return text.replace("−", "-")


def ends_mid_line(path: Path) -> bool:
    """Whether a table lacks its last line break, as one that was cut short does."""
    is_table = path.suffix.lower() in (*TABLES, ".paa")
    return is_table and not path.read_bytes().endswith((b"\n", b"\r"))


def in_any_case(path: Path) -> Path:
    """`path`, or else the file beside it whose name differs only in letter case."""
    if path.exists():
        return path
    alike = (file for file in path.parent.glob("*") if file.name.lower() == path.name.lower())
    return min(alike, default=path)


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return [(number, line) for number, line in lines if line]


def numbers(line: str, place: int) -> list[float]:
    """Of the line at `place`. Commas separate only where they cannot be decimal marks."""
    cells = line.replace(";", " ").replace(", ", " ").replace('"', "").rstrip(",").split()
    if len(cells) == 1 and ("." in line or line.count(",") > 1):
        cells = cells[0].split(",")
    return [number(cell, place) for cell in cells]


def number(cell: str, place: int, decimal: str = ".") -> float:
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        grouped = re.fullmatch(r"[-+]?\d+([\s,.'’]\d+)+", cell)
        cure = "; write decimals with a point, and no thousands separator" if grouped else ""
        raise InputError(f"line {place}: {cell!r:.40} is not a number{cure}") from None


def words_and_rows(lines: Iterable[tuple[int, str]]) -> tuple[list[str], dict[int, list[float]]]:
    """The lower-case words of any lines above the numbers, and the numbers by line."""
    words: list[str] = []
    rows: dict[int, list[float]] = {}
    for place, line in lines:
        if not rows and not re.match(r'"?([-+.\d]|(nan|inf)\b)', line, re.IGNORECASE):
            words += re.findall(r"\w[\w.]*", line.lower())
        elif not line.startswith(COMMENTS) and (row := numbers(line, place)):
            rows[place] = row
    return words, rows


def rectangular(rows: dict[int, list[float]]) -> Array:
    """From the numbers by line."""
    if not rows:
        raise InputError("has no numbers")
    first = min(rows)
    for place, row in rows.items():
        if len(row) != len(rows[first]):
            raise InputError(
                f"line {place}: has {len(row)} values, and line {first} has {len(rows[first])}; "
                "is one missing, or the file cut short?"
            )
    return np.array(list(rows.values()))
