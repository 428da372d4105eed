"""Tables as people save them: CSV with any common separator, or an Excel workbook."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import islice, zip_longest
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
    """Patient ID, patient-id and PATIENT_ID all give patient_id."""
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
    def keys(cells: list[str]) -> list[str]:
        return [aliases.get(key, key) for key in map(column_key, cells)]

    missing = list(required)
    for rows in readings:
        absent = missing
        with suppress(csv.Error):  # quotes make no sense under the wrong separator
            for _, cells in islice(rows, HEADER_SEARCH_ROWS):
                absent = [name for name in required if name not in keys(cells)]
                missing = min(missing, absent, key=len)
                if not absent:
                    break
        if not absent:
            heading = [cell.strip() for cell in cells]
            return list(_records(heading, keys(cells), rows))
    raise TableError(f"The table has no column named {' or '.join(missing)}.")


def _records(heading: list[str], keys: list[str], rows: NumberedRows) -> Iterator[Row]:
    for key, count in Counter(keys).items():
        if key and count > 1:
            raise TableError(f"The table has two columns for {key}.")
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(keys) :]):
            raise TableError(
                f"Line {line} has more cells than the header. "
                "Put a value that holds the separator in double quotes."
            )
        if any(cells) and cells != heading:
            named = zip_longest(keys, cells, fillvalue="")
            yield Row(line, {key: cell for key, cell in named if key})


def _separated(data: bytes) -> Iterator[NumberedRows]:
    """One reading for each separator. Only the right one shows the required columns."""
    text = data.decode("utf-8-sig")
    return (_rows(text, separator) for separator in ",;\t|")


def _rows(text: str, separator: str) -> NumberedRows:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    return ((reader.line_num, cells) for cells in reader)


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
