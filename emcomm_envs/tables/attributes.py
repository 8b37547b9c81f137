"""A table's columns as attributes, and the columns that do not look like any."""

import re
import unicodedata
import warnings
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs.metrics.inputs import is_continuous
from emcomm_envs.tables.cells import NO_VALUE, Cells, as_number, is_printed, listed

_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
_JOINS = (r"\s*[,;|]\s*|\s+", "_", "/", r"(?<=\w)-", r"\.")
_BOOKKEEPING_WORDS = re.compile(
    r"\b(trial|participant|subj|chain|generation|game|seed|epoch|episode|iteration|session|dyad"
    r"|timestamp|rt|accuracy|reward|loss|prediction|guess)s?(id|no|nr|num|number)?\b"
)
_BOOKKEEPING_NAMES = re.compile(
    r"(subject|gen|step|round|block|run|batch|pair|worker|player|user|speaker|listener|sender"
    r"|receiver|condition|split|time|date|correct|acc|score|frequency|freq|index|id|pid"
    r"|lengths|(message|msg) len(gth)?s?)"
    r"( ?(id|no|nr|num|number))?"
)


def parse_attribute(
    column: pd.Series, case: str | None, as_text: bool = False, strict: bool = True
) -> np.ndarray:
    """`[row, 1]`, or wider where the cells are lists. Numbers where every cell is one."""
    cells = Cells(column)
    if (i := cells.first(lambda cell: cell == "")) is not None:
        raise ValueError(
            f"line {cells.line(i)} has no value for {cells.name!r}: fill it in, remove the row, "
            "or name the other columns with --meanings"
        )
    doubtful = strict and not as_text
    cells.require_undamaged(as_written=not doubtful)
    arrays = any(isinstance(cell, tuple) for cell in cells.values)
    if arrays or (doubtful and all(map(is_printed, cells.values))):
        return _lists(cells, [listed(x) if is_printed(x) else (x,) for x in cells.values])
    cells.values = [str(cell) for cell in cells.values]
    if not as_text and (numbers := _numbers(cells)) is not None:
        return numbers[cells.index, None]
    if doubtful and (i := cells.first_text(NO_VALUE.__contains__)) is not None:
        cells.refuse(i, f"which may mean no value: pass --text {cells.name} if it is a category")
    if case is None:
        cells.require_one_case(_folded)
    texts = [_folded(x) if case == "ignore" else x for x in cells.values]
    return np.array(texts, object)[cells.index, None]


def _lists(cells: Cells, rows: list[tuple[Any, ...]]) -> np.ndarray:
    for i, row in enumerate(rows):
        if "..." in row:
            cells.refuse(i, "which was shortened when it was printed: save the whole values")
        if len(row) != len(rows[0]) or not row:
            cells.refuse(i, "but the lists of a column must all be equally long")
    values = np.array(rows)
    return (values if values.dtype.kind in "biuf" else np.array(rows, object))[cells.index]


def _numbers(cells: Cells) -> np.ndarray | None:
    plain = [unicodedata.normalize("NFKC", text) for text in cells.values]
    dotted = [x.replace(",", ".") if _DECIMAL_COMMA.fullmatch(x) else x for x in plain]
    numbers = pd.to_numeric(np.array(dotted, object), errors="coerce")
    numeric = np.isfinite(numbers.astype(float))
    if not numeric.all():
        if numeric[cells.index].mean() > 0.5:  # more likely a gap or a slip than a category
            i = int(numeric.argmin())
            raise ValueError(
                f"line {cells.line(i)} has {cells.values[i]!r} among the numbers in "
                f"{cells.name!r}: correct it, or pass --text {cells.name} if it is a category"
            )
        return None
    spellings: dict[float, str] = {}
    for number, text in zip(numbers.tolist(), plain, strict=True):
        bare = text.removesuffix(".0").removesuffix(",0")  # 1.0 is how programs print 1
        if (other := spellings.setdefault(number, bare)) != bare:
            warnings.warn(
                f"{cells.name!r} has both {other!r} and {text!r}, so its cells are categories "
                "and these two differ",
                stacklevel=2,
            )
            return None
    return numbers


def _folded(value: str) -> str:
    """Without the differences that typing tends to bring: case, letter width and a full stop."""
    return unicodedata.normalize("NFKC", value).casefold().rstrip(".") or value


def require_clear_commas(column: pd.Series) -> None:
    """For where a number's size matters."""
    cells = Cells(column)
    commas = [x for x in cells.values if isinstance(x, str) and "," in x]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        cells.refuse(
            cells.values.index(commas[0]),
            "whose comma may mark thousands or decimals: write the numbers without commas, or "
            f"pass --text {cells.name} if they are categories",
        )


def split_cells(column: pd.Series) -> pd.Series | None:
    """Cells such as `red circle` or `0_3` as tuples, if all have the same number of parts."""
    cells = Cells(column)
    if not all(isinstance(cell, str) for cell in cells.values):
        return None
    for join in _JOINS:
        parts = [tuple(map(as_number, re.split(join, cell))) for cell in cells.values]
        if len(counts := set(map(len, parts))) == 1 and min(counts) > 1 + (join == r"\."):
            return pd.Series([parts[i] for i in cells.index], column.index, name=column.name)
    return None


def decoded(values: np.ndarray) -> np.ndarray | None:
    """The attributes' values, if the columns are one-hot attributes side by side."""
    if values.dtype.kind not in "biuf" or values.shape[1] < 3 or not np.isin(values, (0, 1)).all():
        return None
    rows, columns = values.nonzero()
    if len(set(np.bincount(rows, minlength=len(values)))) > 1 or not len(rows):
        return None
    places = columns.reshape(len(values), -1)
    lowest, highest = places.min(axis=0), places.max(axis=0)
    return places - lowest if (highest[:-1] < lowest[1:]).all() else None


def is_measured(values: np.ndarray) -> bool:
    """Whether a column has fractions that seldom repeat, as times do."""
    if values.dtype.kind != "f" or not (values % 1).any():
        return False
    return is_continuous(values) or len(np.unique(values)) > max(6, len(values) / 2)


def bookkeeping(name: str, values: np.ndarray, lone: bool) -> str | None:
    """Why a column may be no attribute. Taken for one, it would change every score."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    if _BOOKKEEPING_WORDS.search(words) or _BOOKKEEPING_NAMES.fullmatch(words):
        return "is named like bookkeeping"
    if values.shape[1] > 1:
        return None
    count = len(pd.unique(values[:, 0]))
    if count == 1 < len(values):
        return "is the same in every row"
    if is_measured(values):
        return None if lone else "is continuous, like a time"
    return (
        "is different in every row, like an id" if 8 < count == len(values) and not lone else None
    )
