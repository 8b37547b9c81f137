"""Which row of a file names its columns, if any does."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from emcomm_envs.tables.cells import LOST, NUMBER

HEADER_LINES = 50
"""How far down the header may be."""
_PLAIN_MESSAGE = re.compile(r"-?[0-9]+( +-?[0-9]+)*")

Rows = dict[int, list[Any]]
"""By line number."""


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file."""

    known: str | None
    """The name of one column, or its number from 1 in a file with no header."""
    flag: str
    """The flag that gives it."""
    sheet: str | None = None
    header: bool | None = None
    other_ways: str = "For any other layout, pass a DataFrame."

    @property
    def by_number(self) -> bool:
        return self.known is not None and self.known.isdecimal() and not self.header


def same_name(first: Any, second: Any) -> bool:
    return str(first).strip().casefold() == str(second).strip().casefold()


def header_line(rows: Rows, known: str | None) -> int | None:
    """The widest row that names the known column, as a title may name it too. With no such name,
    the first row of the table's full width."""
    top = dict(islice(rows.items(), HEADER_LINES))
    filled = {line: {i for i, x in enumerate(row) if str(x).strip()} for line, row in top.items()}
    if known is not None:
        naming = [line for line, row in top.items() if any(same_name(x, known) for x in row)]
        return max(naming, key=lambda line: len(filled[line]), default=None)
    uses = Counter(place for places in filled.values() for place in places)
    used = {place for place, count in uses.items() if 2 * count > max(uses.values())}
    if len(used) > 1:  # the first column may be an index, which has no name
        used.remove(min(used))
    return next((line for line, places in filled.items() if places and places >= used), None)


def under_header(rows: Rows, layout: Layout) -> pd.DataFrame:
    filled = {line: row for line, row in rows.items() if any(str(x).strip() for x in row)}
    if not filled:
        raise ValueError("the file is empty")
    if layout.by_number:
        width = Counter(map(len, filled.values())).most_common(1)[0][0]
        table = _table(filled, [str(i + 1) for i in range(width)])
        if layout.header is None and _is_header(table):
            raise ValueError(
                f"line {table.index[0]} could be a header: give {layout.flag} a name from it and "
                "pass --header, or pass --no-header if it is data"
            )
        return table
    line = None if layout.header is False else header_line(rows, layout.known)
    if line is None:
        return _one_to_a_line(filled, layout)
    names = [str(name).strip() for name in rows[line]]
    table = _table({number: row for number, row in rows.items() if number > line}, names)
    if layout.header is None and layout.known not in (None, "message") and _is_data(table):
        raise ValueError(
            f"line {line} could be data: give {layout.flag} the column's number, from 1, if the "
            "file has no header, or else pass --header"
        )
    return table


def _one_to_a_line(rows: Rows, layout: Layout) -> pd.DataFrame:
    lone = layout.known == "message" and all(len(row) == 1 for row in rows.values())
    plain = (_PLAIN_MESSAGE.fullmatch(str(row[0]).strip()) for row in rows.values())
    if lone and (layout.header is False or (all(plain) and layout.header is None)):
        return _table(rows, ["message"])
    number, first = next(iter(rows.items()))
    fault = f"no column is called {layout.known!r}" if layout.known else "no row names every column"
    ways = f"name the column with {layout.flag}, or give its number, from 1, if there is no header."
    if layout.known == "message":
        ways += " Pass --no-header if every line is one message."
    raise ValueError(f"{fault} (line {number} is {str(first)[:200]}): {ways} {layout.other_ways}")


def _table(rows: Rows, names: list[str]) -> pd.DataFrame:
    width = len(names)
    for line, row in rows.items():
        if len(row) != width:
            if any(str(cell).strip() for cell in row[width:]):
                raise ValueError(
                    f"line {line} has {len(row)} cells, and the table has {width} columns: a cell "
                    "that holds the separator needs quotes around it"
                )
            lost = LOST if any(str(cell).strip() for cell in row) else ""
            rows[line] = (row + [lost] * width)[:width]
    return pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)


def _is_header(table: pd.DataFrame) -> bool:
    """Whether the first row is unlike the others: pandas' numbering, words above numbers, or cells
    that alone never come again."""
    cells = table.head(1000).map(lambda cell: str(cell).strip())
    first = cells.iloc[0].tolist()
    if (
        len(first) > 1
        and first[-1] != "0"
        and list(filter(None, first)) == [str(i) for i in range(sum(map(bool, first)))]
    ):
        return True
    for _, column in cells.items():
        numeric, again = column.str.match(NUMBER), column.duplicated(keep=False)
        for shared in (numeric, again):
            if (
                len(column) > 2
                and not shared.iloc[0]
                and shared.iloc[1:].all()
                and not numeric.iloc[0]
            ):
                return True
    return any(same_name(cell, "message") for cell in first)


def _is_data(table: pd.DataFrame) -> bool:
    """Whether the names are numbers, or come again as cells."""
    cells = table.head(1000).map(lambda cell: str(cell).strip())
    if table.shape[1] > 1:
        cells = cells[(cells.values != list(table)).any(axis=1)]
    again = [
        bool(name and (NUMBER.fullmatch(str(name)) or (column == name).any()))
        for name, column in cells.items()
    ]
    return 2 * sum(again) > len(again)
