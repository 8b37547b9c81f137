"""A table of items: a column for each attribute, and perhaps one of picture files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.tables.attributes import bookkeeping, parse_attribute
from emcomm_envs.tables.cells import LOST, Cells
from emcomm_envs.tables.columns import find_column, find_columns, require_single, without_blanks
from emcomm_envs.tables.files import as_table
from emcomm_envs.tables.headers import Layout

_SUMMARIES = ("total", "totals", "sum", "mean", "average")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff")


def read_items(
    source: Any,
    meanings: Sequence[str] | None,
    images: str | None,
    case: str | None,
    text: Sequence[str],
    sheet: str | None,
    strict: bool,
) -> tuple[dict[str, np.ndarray], dict[int, str]]:
    """Each attribute's column, and each line's picture file if there are any."""
    if case is not None:
        checks.one_of("case", case, ("keep", "ignore"))
    meanings = [meanings] if isinstance(meanings, str) else meanings
    known = meanings[0] if meanings else images
    layout = Layout(known, "--meanings or --images", sheet, header=None if strict else True)
    table = without_blanks(as_table(source, layout), "items")
    pictures = [] if images is None else [find_column(table, images, "--images")]
    names = [name for name in table if name not in pictures]
    names = names if meanings is None else find_columns(table, meanings, "--meanings")
    if not names:
        raise ValueError("the table has no column of attributes")
    require_single(table, [*names, *pictures])
    if known is None and not isinstance(source, pd.DataFrame):
        _require_no_second_header(table)
    texts, columns = find_columns(table, text, "--text"), {}
    for name in names:
        values = parse_attribute(table[name], case, name in texts, strict)
        if values.shape[1] > 1:
            raise ValueError(f"{name!r} holds lists: give each attribute a column, or pass --text")
        last = values[-1, 0]
        summary = str(last).casefold() in _SUMMARIES and (values == last).sum() == 1
        if strict and summary and name not in texts:
            raise ValueError(
                f"line {table.index[-1]} looks like a summary of the rows above: remove it, or "
                f"pass --text {name} if {last!r} is a category"
            )
        if meanings is None:
            if str(values[0, 0]).lower().endswith(_PICTURES):
                raise ValueError(f"{name!r} holds picture files: pass it as --images")
            if strict and (doubt := bookkeeping(name, values, lone=False)):
                raise ValueError(f"{name!r} {doubt}: name the attributes with --meanings")
        columns[name] = values[:, 0]
    if not pictures:
        return columns, {}
    cells = Cells(table[pictures[0]])
    if (i := cells.first(lambda cell: cell in ("", LOST))) is not None:
        raise ValueError(f"line {cells.line(i)} has no picture")
    files = (str(cells.values[i]).replace("\\", "/") for i in cells.index)
    return columns, dict(zip(table.index.tolist(), files, strict=True))


def picture_column(source: Any, sheet: str | None) -> str:
    """The name of the one column that holds picture files."""
    table = without_blanks(as_table(source, Layout(None, "--images", sheet, header=True)), "items")
    found = [
        x
        for x, cells in table.items()
        if np.mean([str(cell).strip().lower().endswith(_PICTURES) for cell in cells]) > 0.5
    ]
    if len(found) != 1:
        raise ValueError(f"name the column of picture files with --images: one of {list(table)}")
    return str(found[0])


def _require_no_second_header(table: pd.DataFrame) -> None:
    """Under a title as wide as the table, the real header would pass for an item. And with no
    header at all, the first item would pass for one."""
    cells = table.map(lambda cell: str(cell).strip())
    repeats = [column.duplicated(keep=False) for _, column in cells.items()]
    lone = not any(x.iloc[0] for x in repeats) and all(x.iloc[1:].all() for x in repeats)
    if lone or len(repeats) == 1:
        raise ValueError(
            f"line {table.index[0]} could be the header: name the attributes with --meanings"
        )
    if np.mean([(column == name).any() for name, column in cells.items()]) > 0.5:
        raise ValueError("the table has no header: add a first row that names the attributes")
