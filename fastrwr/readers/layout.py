"""How a delimited text file is laid out, judged from its first lines."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fastrwr.errors import FileContentError
from fastrwr.readers.headers import folded, is_unit, split_unit

SAMPLE_ROWS = 100

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?(?<!,)|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.I)
# Meant as a number, though it may not parse: '(1.5)', '1,234.5', '12 mm', '[0.1, 0.2]', 'tensor(1.5)'.
_NUMBER_LIKE = re.compile(
    r"[-+−–(~]?\d[\d.,'\s]*([-)%°]|\s(mm|cm|m|deg|rad|s|ms))?|.?[\d.,]+\s?(mm|cm|deg|rad)"
    r"|-?\d*[.,]\d+ ?[a-zA-Z/]{1,5}|\[ *-?\d[-+\d\s.,e]*\]|[\w.]+\(\[?-?\d+\..*\)|-?\d\.\d+D[-+]\d+"
)
_MISSING = re.compile(r"|-+|n/?a|null|none|\?|#[A-Z/0]+[!?]|#N/A", re.I)
_CLEAR_COMMA = re.compile(r"[-+−]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+(e[-+]?\d+)?", re.I)
_REMARKS = re.compile(r"(note|comment|remark|description)s?")


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        # MATLAB starts a comment with %, but so does `rostopic` its header, '%time'.
        return f"{self.cells[0]} ".startswith(("#", "% ", "```")) and not _MISSING.fullmatch(self.cells[0])


@dataclass
class Layout:
    separator: str
    names: list[str]
    named: bool
    units: list[str | None]
    numeric: list[bool]
    decimal_comma: bool
    # The number of lines above the data.
    skipped: int
    # The number of empty cells after the last column, where rows end with a separator.
    padding: int


def rows(lines: Iterable[str], separator: str, skipped: int = 0) -> Iterator[Row]:
    """The rows below line `skipped` that are not empty, with their cells stripped."""
    lines = itertools.islice(lines, skipped, None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = skipped
    for cells in reader:
        first, line = line + 1, skipped + reader.line_num
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(first, line, cells)


def unescaped(cell: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running a label as a formula."""
    return re.sub(r"^'(?='*[-=+@])", "", cell)


def find_layout(lines: list[str], path: str) -> Layout:
    separator, sample = _split(lines)
    if not sample:
        raise FileContentError(f"{path} is empty")
    body = [row.cells for row in sample if not row.is_comment and has_number(row.cells)]
    body = body or [row.cells for row in sample if has_number(row.cells)]
    if not body:
        raise FileContentError(
            f"{path} has no row with a number in a cell of its own. "
            f"Line {sample[-1].first_line} reads {lines[sample[-1].first_line - 1].strip()[:60]!r}"
        )
    # The later rows are the likelier to be data, and not details of the export.
    columns = list(itertools.zip_longest(*body[len(body) // 3 :], fillvalue=""))
    numbers = [i for i, cells in enumerate(columns) if _holds_numbers(cells)]
    filled = [i for i in numbers if 2 * sum(map(bool, columns[i])) > len(columns[i])] or numbers
    start = next((i for i, row in enumerate(sample) if _is_data(row.cells, filled)), 0)
    if start + 1 < len(sample) and _is_numbered_header(sample[start].cells, sample[start + 1].cells):
        header: Row | None = sample[start]
    else:
        header = _header(sample[:start], filled, separator, len(columns), path)

    skipped = header.last_line if header else sample[start].first_line - 1
    if header is None:
        names = [str(i) for i in range(max(_width(cells) for cells in body))]
    else:
        names = [unescaped(cell) for cell in header.cells[: _width(header.cells)]]
        if 2 * sum(_width(cells) > len(names) for cells in body) > len(body):
            raise _no_header(path, header, _width(body[-1]))
    units = [split_unit(name)[1] for name in names]
    below = next((row for row in sample[:start] if row.first_line > skipped), None)
    if below and all(map(is_unit, below.cells)):
        skipped = below.last_line
        for i, cell in enumerate(below.cells[: len(names)]):
            if cell not in ("", "-"):
                units[i] = split_unit(f"[{cell.strip('()[]')}]")[1]
    # A column with no value at all is more likely a dead sensor than text, unless it is for remarks.
    numeric = [
        i in numbers
        or (
            bool(name)
            and _is_blank(columns[i] if i < len(columns) else ())
            and not _REMARKS.search(folded(name))
        )
        for i, name in enumerate(names)
    ]
    values = [cells[i] for cells in body for i in numbers if i < len(cells)]
    comma = any(map(_CLEAR_COMMA.fullmatch, values)) or (separator == ";" and "." not in "".join(values))
    first = next((row for row in sample if row.first_line > skipped), Row(skipped + 1, skipped + 1, []))
    padding = max(len(first.cells) - len(names), 0)
    return Layout(separator, names, header is not None, units, numeric, comma, first.first_line - 1, padding)


def _split(lines: list[str]) -> tuple[str, list[Row]]:
    """The separator that makes the largest share of cells into numbers, and the first rows by it."""
    best, best_share = "\t", 0.0
    samples = {}
    for separator in "\t;, ":
        samples[separator] = list(itertools.islice(rows(lines, separator), SAMPLE_ROWS + _comments(lines)))
        plain = [row.cells for row in samples[separator] if not row.is_comment] or [[""]]
        plain = plain if len(plain) > 1 else [row.cells for row in samples[separator]]
        late = plain[len(plain) // 2 :][-10:]
        cells = [cell for row in late for cell in row if cell]
        if 2 * sum(len(row) > 1 for row in late) >= len(late) > 0:
            share = sum(map(_is_number, cells)) / len(cells)
            # Text such as 'try 2 of 3' has numbers between spaces, so spaces must do much better.
            if share > best_share * (1 if separator != " " else 1.4):
                best, best_share = separator, share
    return best, samples[best]


def _comments(lines: list[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda line: line.startswith("#"), lines))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or (_NUMBER_LIKE.fullmatch(cell) and " " not in cell))


def has_number(cells: Iterable[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) or _NUMBER_LIKE.fullmatch(cell) for cell in cells)


def _is_blank(cells: Iterable[str]) -> bool:
    return all(map(_MISSING.fullmatch, cells))


def _holds_numbers(cells: Iterable[str]) -> bool:
    given = [cell for cell in cells if not _MISSING.fullmatch(cell)]
    return bool(given) and 2 * sum(has_number([cell]) for cell in given) >= len(given)


def _is_data(cells: list[str], numbers: list[int]) -> bool:
    return 2 * sum(i < len(cells) and has_number([cells[i]]) for i in numbers) > len(numbers)


def _is_numbered_header(cells: list[str], below: list[str]) -> bool:
    """Whether a row is '0,1,2' or 'time,1,2,3' above fractions, as pandas heads an array."""
    labelled = not _is_number(cells[0]) and _is_number(below[0])
    rest = cells[labelled:]
    counts = [[str(first + i) for i in range(len(rest))] for first in ((0, 1) if labelled else (0,))]
    return (
        len(rest) > 1
        and rest in counts
        and (labelled or not any(cell.lstrip("-").isdecimal() for cell in below))
    )


def _header(above: list[Row], numbers: list[int], separator: str, width: int, path: str) -> Row | None:
    """The last row above the data that names its columns of numbers."""

    def names_columns(cells: list[str]) -> bool:
        # The index column that pandas writes has no name.
        named = [i for i in numbers if i or cells[0] or len(numbers) == 1]
        return all(
            i < len(cells) and not _MISSING.fullmatch(cells[i]) and not _NUMBER.fullmatch(cells[i])
            for i in named
        )

    plain = [row for row in above if not row.is_comment]
    candidates = [row for row in plain if names_columns(row.cells)]
    # numpy.savetxt writes its header as a comment.
    for row in above[-1:]:
        if row.is_comment:
            first = row.cells[0].lstrip("#% ")
            cells = ([first] if first or separator != " " else []) + row.cells[1:]
            if len(cells) == width and names_columns(cells) and not (candidates and separator == " "):
                candidates.append(row._replace(cells=cells))
    candidates = [row for row in candidates if not all(map(is_unit, row.cells))] or candidates[:1]
    if not candidates and plain and not has_number(plain[0].cells):
        raise _no_header(path, plain[-1], width)
    if not candidates and plain:
        raise FileContentError(
            f"{path}: line {plain[0].first_line} is neither data nor one name for each of the {width} "
            "columns: correct or delete it"
        )
    return candidates[-1] if candidates else None


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _no_header(path: str, row: Row, width: int) -> FileContentError:
    return FileContentError(
        f"{path}: line {row.first_line} does not name the {width} columns below it. Give each column a name, "
        "start a title with #, or, if commas are decimal marks, separate the columns with semicolons"
    )
