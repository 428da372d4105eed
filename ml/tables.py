"""Tables as people save them: CSV with any common separator, or an Excel workbook."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 256 * 2**20
# How far down a header may stand, below a title and notes.
HEADER_SEARCH_ROWS = 30

NumberedRows = Iterator[tuple[int, list[str]]]


class TableError(Exception):
    """The message is for users, and quotes no cell."""


class Row(NamedTuple):
    line: int
    # By `column_key` of the header. Every column is present, without surrounding spaces.
    cells: dict[str, str]


def column_key(heading: str) -> str:
    """ "Patient ID", "patient-id" and "PATIENT_ID" are all "patient_id"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_table(
    source: Path | bytes, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names every required column.

    `aliases` maps other spellings of a column, as keys, to the name that the caller uses.
    """
    try:
        data = source if isinstance(source, bytes) else _read_limited(source)
        if len(data) > MAX_BYTES:
            raise TableError(f"The table is larger than {MAX_BYTES // 2**20} MB.")
        readings = _sheets(data) if data.startswith(b"PK\x03\x04") else _separated(data)
        return _under_header(readings, required, aliases or {})
    except OSError as error:
        raise TableError(f"The table cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise TableError('The table is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from error
    except csv.Error as error:
        raise TableError(f"The table is not valid CSV: {error}.") from error


def _read_limited(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _under_header(
    readings: Iterable[NumberedRows], required: Sequence[str], aliases: Mapping[str, str]
) -> list[Row]:
    missing = list(required)
    for rows in readings:
        for _, cells in islice(rows, HEADER_SEARCH_ROWS):
            header = [aliases.get(key, key) for key in map(column_key, cells)]
            absent = [name for name in required if name not in header]
            if not absent:
                return list(_records(header, rows, lambda c: aliases.get(c, c)))
            missing = min(missing, absent, key=len)
    raise TableError(f"The table has no column named {' or '.join(missing)}.")


def _records(header: list[str], rows: NumberedRows, key: Callable[[str], str]) -> Iterator[Row]:
    for name in header:
        if name and header.count(name) > 1:
            raise TableError(f"The table has two columns for {name}.")
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            raise TableError(
                f"Line {line} has more cells than the header. "
                "Put a value that holds the separator in double quotes."
            )
        cells += [""] * (len(header) - len(cells))
        repeats_header = all(key(column_key(c)) == n for n, c in zip(header, cells, strict=False))
        if any(cells) and not repeats_header:
            yield Row(line, {name: cell for name, cell in zip(header, cells, strict=False) if name})


def _separated(data: bytes) -> list[NumberedRows]:
    """One reading for each separator, the one that splits the top of the file most first."""
    text = data.decode("utf-8-sig")

    def rows(separator: str) -> NumberedRows:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        return ((reader.line_num, cells) for cells in reader)

    def columns(separator: str) -> int:
        return sum(len(cells) > 1 for _, cells in islice(rows(separator), HEADER_SEARCH_ROWS))

    return [rows(separator) for separator in sorted(",;\t|", key=columns, reverse=True)]


def _sheets(data: bytes) -> Iterator[NumberedRows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TableError(f"The workbook unpacks to more than {MAX_BYTES // 2**20} MB.")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield enumerate(([_text(cell) for cell in row] for row in cells), start=1)
    except (zipfile.BadZipFile, CalamineError) as error:
        raise TableError("The file is not a readable Excel workbook.") from error


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)
