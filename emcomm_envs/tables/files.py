"""From a file of any supported type to a table of cells, indexed by line number."""

import csv
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs import checks

MAX_BYTES = 2**31
_SEPARATORS = ",;\t|"
_HEADER_LINES = 50
"""How far down the header may be."""


def same_name(first: Any, second: Any) -> bool:
    return str(first).strip().casefold() == str(second).strip().casefold()


class _NoHeaderError(ValueError):
    """Holds how the file begins."""


def as_table(source: Any, known: str | None, sheet: str | None, flag: str) -> pd.DataFrame:
    """`known` names a column, given by `flag`, which is how the header and the separator are
    found. With none, the header is the first row of the table's full width."""
    if isinstance(source, pd.DataFrame):
        return source.set_axis(np.arange(len(source)) + 1).rename(columns=str)
    try:
        return _read(Path(source), known, sheet)
    except _NoHeaderError as error:
        fault = "no row names every column" if known is None else f"no column is called {known!r}"
        raise ValueError(
            f"{fault} (the file begins {str(error)[:200]!r}): name the column with {flag}"
        ) from None


def _read(path: Path, known: str | None, sheet: str | None) -> pd.DataFrame:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    kinds = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".npz")
    kind = checks.one_of("file type", path.suffix.lower(), kinds)
    _require_small(path, path.stat().st_size)
    if sheet is not None and kind != ".xlsx":
        raise ValueError("--sheet is for .xlsx files")
    if kind in (".xlsx", ".npz"):
        try:
            with zipfile.ZipFile(path) as archive:
                _require_small(path, sum(member.file_size for member in archive.infolist()))
            return _workbook(path, known, sheet) if kind == ".xlsx" else _arrays(path, known)
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{path} is damaged or is not a {kind} file: {error}") from None
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}): save it as UTF-8"
        ) from None
    if kind in (".jsonl", ".ndjson"):
        return _json_lines(text, known)
    return _delimited(text, known)


def _require_small(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} holds {size / 2**30:.1f} GiB, and the limit is 2")


def _header_row(rows: Iterable[Any], known: str | None) -> int | None:
    """The widest row that names the known column: a title may name it too."""
    rows = list(islice(rows, _HEADER_LINES))
    filled = [{i for i, cell in enumerate(row) if str(cell).strip()} for row in rows]
    if known is not None:
        naming = [i for i, row in enumerate(rows) if any(same_name(cell, known) for cell in row)]
        return max(naming, key=lambda i: len(filled[i]), default=None)
    uses = Counter(place for places in filled for place in places)
    used = {place for place, count in uses.items() if 2 * count > max(uses.values())}
    if len(used) > 1:  # the first column may be an index, which has no name
        used.remove(min(used))
    return next((i for i, places in enumerate(filled) if places and places >= used), None)


def _delimited(text: str, known: str | None) -> pd.DataFrame:
    lines = text.split("\n", _HEADER_LINES)[:_HEADER_LINES]
    options = []
    for separator in _SEPARATORS:
        rows = [
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            for line in lines
        ]
        if (number := _header_row(rows, known)) is not None:
            width = len(rows[number])
            fitting = sum(len(row) == width > 1 for row in rows) if known is None else 0
            options.append((fitting, width, -_SEPARATORS.index(separator), number, separator))
    if not options:
        raise _NoHeaderError(text.lstrip().partition("\n")[0])
    *_, number, separator = max(options)
    body = text.split("\n", number)[-1]
    try:
        cells = pd.read_csv(
            io.StringIO("\n" * number + body),  # blank, so that errors give true line numbers
            skiprows=number,
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise ValueError(
            f"{str(error).strip().removeprefix('Error tokenizing data. C error: ')}: "
            f"a cell that holds {separator!r} needs quotes around it"
        ) from None
    return _under_header(cells, number)


def _workbook(path: Path, known: str | None, sheet: str | None) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    if sheet is not None:
        sheets = {sheet: sheets[checks.one_of("sheet", sheet, sheets)]}
    headers = {name: _header_row(cells.values, known) for name, cells in sheets.items()}
    found = {name: number for name, number in headers.items() if number is not None}
    if known is None and len(found) > 1:  # a sheet of notes has one column
        found = {name: row for name, row in found.items() if sheets[name].shape[1] > 1} or found
    if not found:
        raise _NoHeaderError(next(iter(sheets.values())).head(1).values.tolist())
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have a table: choose one with --sheet")
    [(name, number)] = found.items()
    return _under_header(sheets[name].iloc[number:], number)


def _under_header(cells: pd.DataFrame, header_row: int) -> pd.DataFrame:
    table = cells.iloc[1:].set_axis([str(name).strip() for name in cells.iloc[0]], axis=1)
    return table.set_axis(np.arange(len(table)) + header_row + 2)


def _json_lines(text: str, message: str | None) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (json.JSONDecodeError, RecursionError) as error:
                raise ValueError(f"line {number} is not JSON: {error}") from None
            records[number] = record if isinstance(record, dict) else {message: record}
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _arrays(path: Path, message: str | None) -> pd.DataFrame:
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name: np.atleast_1d(archive[name]) for name in archive}
    except ValueError as error:
        raise ValueError(f"{path} must hold plain arrays, not pickled objects ({error})") from None
    if message and message not in arrays and f"{message}s" in arrays:
        arrays[message] = arrays.pop(f"{message}s")
    if len({len(values) for values in arrays.values()}) > 1:
        lengths = {name: len(values) for name, values in arrays.items()}
        raise ValueError(f"the arrays in {path} must be equally long, not {lengths}")
    if message in arrays and arrays[message].ndim == 3:
        arrays[message] = arrays[message].argmax(-1)
    columns = {
        name: x if x.ndim == 1 else x.reshape(len(x), -1).tolist() for name, x in arrays.items()
    }
    table = pd.DataFrame(columns)
    return table.set_axis(table.index + 1)
