"""A table of items: a column for each attribute, and perhaps one of picture files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.tables.cells import distinct_cells, parse_attribute
from emcomm_envs.tables.columns import (
    find_column,
    find_columns,
    require_attribute,
    require_single,
    without_blanks,
)
from emcomm_envs.tables.files import as_table

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff")


def read_items(
    source: Any,
    meanings: Sequence[str] | None,
    images: str | None,
    case: str | None,
    text: Sequence[str],
    sheet: str | None,
) -> tuple[dict[str, np.ndarray], dict[int, str]]:
    """Each attribute's column, and each line's picture file if there are any."""
    if case is not None:
        checks.one_of("case", case, ("keep", "ignore"))
    meanings = [meanings] if isinstance(meanings, str) else meanings
    known = meanings[0] if meanings else images
    table = without_blanks(as_table(source, known, sheet, "--meanings or --images"), "items")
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
        values = parse_attribute(table[name], case, name in texts)
        if values.shape[1] > 1:
            raise ValueError(f"{name!r} holds lists: give each attribute a column of its own")
        if meanings is None:
            if str(values[0, 0]).lower().endswith(_PICTURES):
                raise ValueError(f"{name!r} holds picture files: pass it as --images")
            if (values == values[0]).all():
                raise ValueError(
                    f"{name!r} is the same in every row: name the attributes with --meanings"
                )
            require_attribute(name, values, measured_ok=False)
        columns[name] = values[:, 0]
    if not pictures:
        return columns, {}
    index, cells = distinct_cells(table[pictures[0]])
    if "" in cells:
        raise ValueError(f"line {table.index[np.argmax(index == cells.index(''))]} has no picture")
    files = (str(cells[i]).replace("\\", "/") for i in index)
    return columns, dict(zip(table.index.tolist(), files, strict=True))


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
