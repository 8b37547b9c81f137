"""What the cells of a table hold: text, numbers, printed lists, or nothing that can be used."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

LOST = "#MISSING"
"""Stands for a cell that its row is too short to have."""
INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?")
NO_VALUE = frozenset(["NA", "NaN", "nan", "<NA>", "NaT", "None", "null", "NULL", "N/A", "n/a"])
"""How R, pandas, Python and people write an empty cell."""
ERROR_CODE = re.compile(r"#[A-Z][A-Z/0]+[!?]|#N/A|#MISSING|#UNCALCULATED|Err:[0-9]+|#{5,}")

_PRINTED = re.compile(
    r"\[.*\]|\(.*\)|\[1\] .*|(np\.\w+|[Aa]rray|(torch\.)?tensor|c|list)\(.*\)", re.DOTALL
)
_TOKEN = re.compile(
    r"""(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    |\b(?:dtype|device|grad_fn|requires_grad|size|shape)=(?:\([^)]*\)|[^,)]*)
    |[\w.]+\(
    |^\ *\[[0-9]+\](?=\ +[^\s\[])  # where R begins a line
    |(?P<bare>[^\s,()\[\]]+)""",
    re.VERBOSE | re.MULTILINE,
)


class Cells:
    """A column's distinct cells, so that each is parsed once, and each row's `index` into them."""

    def __init__(self, column: pd.Series) -> None:
        self.name, self._lines = str(column.name), column.index
        if column.dtype == object and not set(map(type, column)) <= {str}:
            column = column.map(_hashable)
        self.index, cells = pd.factorize(column, use_na_sentinel=False)
        self.values: list[Any] = [_tidy(cell) for cell in cells.tolist()]

    def first(self, test: Callable[[Any], Any]) -> int | None:
        return next((i for i, cell in enumerate(self.values) if test(cell)), None)

    def first_text(self, test: Callable[[str], Any]) -> int | None:
        return self.first(lambda cell: isinstance(cell, str) and cell and test(cell))

    def line(self, i: int) -> int:
        return self._lines[np.argmax(self.index == i)]

    def refuse(self, i: int, why: str) -> NoReturn:
        shown = repr(self.values[i])[:100]
        raise ValueError(f"line {self.line(i)} has {shown} in {self.name!r}, {why}")

    def require_undamaged(self, as_written: bool) -> None:
        if (i := self.first(lambda cell: cell == LOST)) is not None:
            raise ValueError(
                f"line {self.line(i)} has no cell for {self.name!r}: restore it, or remove the row"
            )
        if not as_written and (i := self.first_text(ERROR_CODE.fullmatch)) is not None:
            self.refuse(
                i,
                "which is a spreadsheet's error or a formula with no saved value: correct it and "
                f"save again, or pass --text {self.name} if it is meant",
            )

    def require_one_case(self, fold: Callable[[str], str]) -> None:
        seen: dict[str, str] = {}
        for i, text in enumerate(self.values):
            if isinstance(text, str) and (other := seen.setdefault(fold(text), text)) != text:
                raise ValueError(
                    f"{self.name!r} has both {other!r} and {text!r} (line {self.line(i)}): pass "
                    "--case ignore if they are the same, or --case keep if they differ"
                )


class Nested(tuple[Any, ...]):
    """The entries of a matrix, in one row."""


def _hashable(cell: Any) -> Any:
    if isinstance(cell, dict):
        raise ValueError(
            f"a cell holds {str(cell)[:100]}, which has cells of its own: build a flat table, and "
            "pass it to Corpus.load(DataFrame)"
        )
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if not isinstance(cell, list | tuple):
        return cell
    if set(map(type, cell)) <= {int, float, str}:
        return tuple(cell)
    parts = [_hashable(part) for part in cell]
    rows = [part if isinstance(part, tuple) else (part,) for part in parts]
    nested = any(isinstance(row, Nested) or len(rows) > 1 < len(row) for row in rows)
    return (Nested if nested else tuple)(entry for row in rows for entry in row)


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    return "" if not isinstance(cell, tuple) and pd.isna(cell) else cell


def is_printed(cell: Any) -> bool:
    return isinstance(cell, tuple) or bool(isinstance(cell, str) and _PRINTED.fullmatch(cell))


def listed(cell: Any) -> tuple[Any, ...]:
    """The entries of a list as JSON, Python, NumPy, torch or R prints it."""
    if isinstance(cell, tuple):
        return cell
    try:
        entries = _hashable(json.loads(cell or "[]"))
        return entries if isinstance(entries, tuple) else (entries,)
    except (json.JSONDecodeError, RecursionError):
        found = [
            token["quoted"][1:-1] if token["quoted"] else as_number(token["bare"])
            for token in _TOKEN.finditer(cell)
            if token.lastgroup
        ]
    return (Nested if re.search(r"[\],]\s*\]\s*,?\s*\[|\d\.?\s*\]\s*,?\s*\[", cell) else tuple)(
        found
    )


def as_number(word: str) -> Any:
    """Or the word itself. `007` is not how a program prints a number."""
    if INTEGER.fullmatch(word):
        return int(word)
    return float(word) if NUMBER.fullmatch(word) and not word.lstrip("-").isdigit() else word
