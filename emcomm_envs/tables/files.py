"""From a file of any supported type to a table of cells, indexed by line number."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.tables.cells import LOST
from emcomm_envs.tables.headers import HEADER_LINES, Layout, Rows, header_line, under_header

MAX_BYTES = 2**31
_KINDS = (".csv", ".tsv", ".txt", "", ".xlsx", ".json", ".jsonl", ".ndjson", ".npz")
_SEPARATORS = ",;\t| "


def as_table(source: Any, layout: Layout) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.set_axis(np.arange(len(source)) + 1).rename(columns=str)
    path = Path(source)
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    kind = checks.one_of("file type", path.suffix.lower(), _KINDS)
    _require_small(path, path.stat().st_size)
    if layout.sheet is not None and kind != ".xlsx":
        raise ValueError("--sheet is for .xlsx files")
    if kind in (".xlsx", ".npz"):
        try:
            with zipfile.ZipFile(path) as archive:
                _require_small(path, sum(member.file_size for member in archive.infolist()))
            return _workbook(path, layout) if kind == ".xlsx" else _arrays(path, layout.known)
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{path} is damaged or is not a {kind} file: {error}") from None
    from bs4 import UnicodeDammit  # it tries these in order, and never takes UTF-8 for another

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters and text:
        raise ValueError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text: save it as UTF-8")
    if "json" in kind or (not kind and text.lstrip().startswith(("[", "{"))):
        return _json(text, layout)
    return under_header(_delimited(text, layout), layout)


def _require_small(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} holds {size / 2**30:.1f} GiB, and the limit is 2")


def _split(text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        return {reader.line_num: row for row in reader}  # noqa: B035 - it advances
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}. Is a quote left open?") from None


def _delimited(text: str, layout: Layout) -> Rows:
    """Split by the separator that gives a header, and the most rows that are as wide as it."""
    lines = re.split(r"\r\n?|\n", text, maxsplit=HEADER_LINES)[:HEADER_LINES]
    by_r = text.startswith('"')  # R's write.table quotes its names, and separates by spaces

    def fit(separator: str) -> tuple[bool, int, int]:
        rows = {i: _split(line[:100_000], separator).get(1, []) for i, line in enumerate(lines)}
        line = None if layout.by_number else header_line(rows, layout.known)
        widths = Counter(len(row) for row in rows.values() if len(row) > 1)
        width = max(widths, key=widths.__getitem__, default=1) if line is None else len(rows[line])
        return line is not None, widths[width] * (layout.known is None or line is None), width

    separator = max(_SEPARATORS if by_r else _SEPARATORS[:-1], key=fit)
    if layout.header is False and not layout.by_number:
        return {i: [line] for i, line in enumerate(text.splitlines(), 1)}
    rows = _split(text, separator)
    first, *body = [row for row in rows.values() if row] or [[]]
    named_rows = (by_r or separator == "\t") and {len(row) for row in body} == {len(first) + 1}
    if named_rows and len({row[0] for row in body}) == len(body) and any(row[-1] for row in body):
        first.insert(0, "")  # R has no name for its column of row names
    return rows


def _workbook(path: Path, layout: Layout) -> pd.DataFrame:
    from openpyxl import load_workbook

    def cells(data_only: bool) -> dict[str, list[Any]]:
        with path.open("rb") as file:
            pages = load_workbook(file, read_only=True, data_only=data_only).worksheets
            for page in pages:
                page.reset_dimensions()  # some programs write wrong ones
            return {page.title: list(page.rows) for page in pages}

    def value(cell: Any, typed: Any) -> Any:
        uncalculated = typed.data_type == "f" and cell.data_type == "n"
        return cell.value if cell.value is not None else "#UNCALCULATED" * uncalculated

    typed = cells(data_only=False)
    formulas = any(x.data_type == "f" for page in typed.values() for row in page for x in row)
    sheets = {}
    for name, page in (cells(data_only=True) if formulas else typed).items():
        width = max(map(len, page), default=0)
        rows = (list(map(value, *pair)) for pair in zip(page, typed[name], strict=True))
        sheets[name] = {i: row + [""] * (width - len(row)) for i, row in enumerate(rows, 1)}
    if layout.sheet is not None:
        return under_header(sheets[checks.one_of("sheet", layout.sheet, sheets)], layout)
    known = None if layout.by_number else layout.known
    found = [name for name, rows in sheets.items() if header_line(rows, known)]
    if known is None:  # a sheet of notes has one column
        found = [name for name in found if len(sheets[name][1]) > 1] or found
    if len(found) > 1:
        raise ValueError(f"the sheets {found} all have a table: choose one with --sheet")
    return under_header(sheets[(found or list(sheets))[0]], layout)


def _json(text: str, layout: Layout) -> pd.DataFrame:
    """Records or bare arrays, each on a line of its own or all in one array."""
    try:
        whole = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as fault:
        if "Extra data" not in str(fault):
            raise ValueError(f"the file is not JSON: {fault}") from None
        records: dict[int, Any] = {}
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            try:
                records |= {number: json.loads(line)} if line.strip() else {}
            except (json.JSONDecodeError, RecursionError) as error:
                raise ValueError(f"line {number} is not JSON: {error}") from None
    else:
        many = isinstance(whole, list) and all(isinstance(x, dict | list) for x in whole)
        records = dict(enumerate(whole if many else [whole], 1))
    rows = list(records.values())
    if not any(isinstance(row, dict) for row in rows):
        return _bare_arrays(records, layout)
    names = dict.fromkeys(name for row in rows if isinstance(row, dict) for name in row)
    for number, row in records.items():
        lone_object = len(rows) == 1 and text.lstrip()[0] == "{" and "\n" in text.strip()
        if not isinstance(row, dict) or lone_object:
            raise ValueError(f"line {number} is not a record of a table. {layout.other_ways}")
    cells = [[row.get(name, LOST) for name in names] for row in rows]
    return pd.DataFrame(cells, list(records), list(names), dtype=object)


def _bare_arrays(records: dict[int, Any], layout: Layout) -> pd.DataFrame:
    rows = {number: row if isinstance(row, list) else [row] for number, row in records.items()}
    if layout.by_number:
        return under_header(rows, layout)
    integers = all(type(x) is int for row in rows.values() for x in row)
    widths = set(map(len, rows.values()))
    if not integers and layout.header is None and len(widths) == 1 and widths != {1}:
        number, row = next(iter(rows.items()))
        raise ValueError(
            f"line {number}, {str(row)[:100]}, could be one message or several columns: pass "
            f"--no-header if it is a message, or {layout.flag} with a column's number, from 1"
        )
    return pd.Series(records, dtype=object).to_frame(layout.known or "1")


def _arrays(path: Path, message: str | None) -> pd.DataFrame:
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name: np.atleast_1d(archive[name]) for name in archive}
    except ValueError as error:
        raise ValueError(f"{path} must hold plain arrays, not pickled objects ({error})") from None
    if len({len(values) for values in arrays.values()}) > 1:
        lengths = {name: len(values) for name, values in arrays.items()}
        raise ValueError(f"the arrays in {path} must be equally long, not {lengths}")
    columns = {}
    for name, values in arrays.items():
        values = np.char.decode(values) if values.dtype.kind == "S" else values
        if message and name.casefold() in (message.casefold(), f"{message.casefold()}s"):
            name, values = message, _as_symbols(values, name)
        columns[name] = values if values.ndim == 1 else [x.ravel().tolist() for x in values]
    table = pd.DataFrame(columns)
    return table.set_axis(table.index + 1)


def _as_symbols(values: np.ndarray, name: str) -> np.ndarray:
    numeric = values.ndim > 2 and values.dtype.kind in "biuf" and values.shape[-1] > 1
    if numeric and (values >= 0).all() and np.allclose(values.sum(-1), 1, atol=1e-2):
        values = values.argmax(-1)
    if sum(size > 1 for size in values.shape[1:]) > 1:
        raise ValueError(
            f"{name!r} has shape {values.shape}, and is not one-hot along its last axis: save one "
            "speaker's symbols, as [message, position]"
        )
    return values
