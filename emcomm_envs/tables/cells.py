"""What the cells of a table mean."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")


def distinct_cells(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's index into the distinct cells, which are then parsed once each."""
    if column.dtype == object and any(isinstance(x, list | tuple | np.ndarray) for x in column):
        column = column.map(lambda x: tuple(np.ravel(x).tolist()) if np.ndim(x) else x)
    index, cells = pd.factorize(column, use_na_sentinel=False)
    return index, [_tidy(cell) for cell in cells.tolist()]


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    return "" if not isinstance(cell, tuple) and pd.isna(cell) else cell


def listed(text: str) -> list[Any]:
    try:
        symbols = json.loads(text or "[]")
        if isinstance(symbols, list) and all(isinstance(s, str | int | float) for s in symbols):
            return symbols
    except (json.JSONDecodeError, RecursionError):
        pass  # Python and NumPy print lists in their own ways
    words = text[1:-1].replace(",", " ").split()
    return [int(word) if INTEGER.fullmatch(word) else word.strip("'\"") for word in words]


def parse_attribute(column: pd.Series, case: str | None, as_text: bool = False) -> np.ndarray:
    """`[row, 1]`, or wider where the cells are lists. Numbers where every cell is one."""
    index, cells = distinct_cells(column)
    if "" in cells:
        line = column.index[np.argmax(index == cells.index(""))]
        raise ValueError(
            f"line {line} has no value for {column.name!r}: fill it in, remove the row, or name "
            "the other columns with --meanings"
        )
    if not as_text and all(isinstance(c, str) and c[0] == "[" and c[-1] == "]" for c in cells):
        cells = [tuple(listed(cell)) for cell in cells]
    if any(isinstance(cell, tuple) for cell in cells):
        if len({len(cell) if isinstance(cell, tuple) else None for cell in cells}) > 1:
            raise ValueError(f"the lists in {column.name!r} must all be equally long")
        return np.array(cells)[index]
    spelt = [str(cell) for cell in cells]
    if not as_text:
        plain = (unicodedata.normalize("NFKC", text) for text in spelt)
        dotted = [x.replace(",", ".") if _DECIMAL_COMMA.fullmatch(x) else x for x in plain]
        numbers = pd.to_numeric(np.array(dotted, object), errors="coerce")
        numeric = np.isfinite(numbers.astype(float))[index]
        if numeric.all():
            return numbers[index, None]
        if numeric.mean() > 0.5:  # more likely a gap or a slip than a category
            row = numeric.argmin()
            raise ValueError(
                f"line {column.index[row]} has {spelt[index[row]]!r} among the numbers in "
                f"{column.name!r}: correct it, or pass --text {column.name} if it is a category"
            )
    if case is None:
        require_one_case(str(column.name), spelt, _folded)
    return np.array([_folded(x) if case == "ignore" else x for x in spelt], object)[index, None]


def _folded(value: str) -> str:
    """Without the differences that typing tends to bring: case, letter width and a full stop."""
    return unicodedata.normalize("NFKC", value).casefold().rstrip(".") or value


def require_one_case(name: str, texts: list[str], fold: Callable[[str], str]) -> None:
    seen: dict[str, str] = {}
    for text in texts:
        if (other := seen.setdefault(fold(text), text)) != text:
            raise ValueError(
                f"{name!r} has both {other!r} and {text!r}: pass --case ignore if they are the "
                "same, or --case keep if they differ"
            )
