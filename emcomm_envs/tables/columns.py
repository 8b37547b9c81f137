"""Finding a table's columns, and leaving out what is not data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emcomm_envs.tables.cells import Cells
from emcomm_envs.tables.headers import same_name


def find_columns(table: pd.DataFrame, names: Sequence[str], flag: str) -> list[str]:
    return [find_column(table, x, flag) for x in ([names] if isinstance(names, str) else names)]


def require_single(table: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        if list(table).count(name) > 1:
            raise ValueError(f"two columns are called {name!r}: rename one")


def without_blanks(
    table: pd.DataFrame, rows_are: str, keep_lone_blanks: bool = False
) -> pd.DataFrame:
    """Drop empty rows, repeats of the header, and columns with no name, such as an index."""
    table = table.loc[:, [bool(name) and not name.startswith("Unnamed: ") for name in table]]
    blank, repeated = np.ones(len(table), bool), np.full(len(table), table.shape[1] > 1)
    for i, name in enumerate(table):
        rows = np.flatnonzero(blank | repeated)
        cells = Cells(table.iloc[rows, i])
        blank[rows] &= np.array([cell == "" for cell in cells.values], bool)[cells.index]
        repeated[rows] &= np.array([cell == name for cell in cells.values], bool)[cells.index]
    if keep_lone_blanks and table.shape[1] == 1:
        return table  # there, a blank row is an empty message
    if (blank | repeated).all():
        raise ValueError(f"there are no {rows_are} to read")
    return table[~(blank | repeated)]


def find_column(table: pd.DataFrame, wanted: str, flag: str) -> str:
    matches = [name for name in table if name == wanted] or [
        name for name in table if same_name(name, wanted)
    ]
    if len(set(matches)) != 1:
        raise ValueError(
            f"{'several columns are' if matches else 'no column is'} called {wanted!r}: "
            f"give {flag} a name from {list(table)[:50]}"
        )
    return str(matches[0])
