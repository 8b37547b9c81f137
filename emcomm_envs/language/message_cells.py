"""The cells of a table's message column, as symbols. What is not plainly one thing is refused."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import regex

from emcomm_envs.metrics.inputs import Messages, as_messages
from emcomm_envs.tables.cells import INTEGER, NO_VALUE, Cells, Nested, is_printed, listed

_WHOLE = r"-?[0-9]+(?:\.0*)?"
_NUMBER_LIST = re.compile(rf"{_WHOLE}([\s,;]+{_WHOLE})*,?")
# Without the signs that text in the wrong encoding is full of, or Python's quotes.
_WORD = regex.compile(
    r"(?!.*[\x80-\xbf\ufffd]|b?'.*'$)[\p{L}\p{M}\p{So}\p{Cf}'’\p{Emoji_Modifier}]+"
)
_LETTER = regex.compile(r"\X")  # with its accents or vowel signs
_JOINED = re.compile(r"\w[,;|]|[0-9][-_./:]+-?[0-9]")
_SERIES = re.compile(r"\n.*dtype: \w+$")
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_CONVERTED = re.compile(
    rf"[0-9]([.,][0-9]+)?[Ee]\+[0-9]+"
    rf"|[0-9]+[-./ ]+({_MONTH})([-./ ]+[0-9]+)?|({_MONTH})[-./ ][0-9]+"
    r"|([0-9]{4}([-/][0-9]{1,2}){2}|([0-9]{1,2}[-./]){2}(19|20)[0-9]{2})([ T][0-9:]+)?"
    r"|[0-9]{1,2}:[0-9]{2}:00( [AP]M)?|TRUE|FALSE|=[A-Z]+[0-9(].*"
)

Split = Callable[[str], Sequence[Any]]


def unanswered(column: pd.Series, as_text: bool) -> np.ndarray:
    """For each row, whether its message cell is empty or says so."""
    cells = Cells(column)
    blank = [
        x == "" or (isinstance(x, str) and x in NO_VALUE and not as_text) for x in cells.values
    ]
    return np.array(blank, bool)[cells.index]


def parse_messages(
    column: pd.Series, symbols: str | None, separator: str | None, case: str | None, as_text: bool
) -> Messages:
    cells = Cells(column)
    for i, cell in enumerate(cells.values):
        if type(cell) in (int, float) and cell % 1 == 0 and abs(cell) < 1e15:
            cells.values[i] = str(int(cell))
        elif not isinstance(cell, str | tuple):
            cells.refuse(i, "which is no message. If a spreadsheet changed it, format it as text")
    cells.require_undamaged(as_text)
    if not as_text:
        if (found := cells.first_text(_CONVERTED.fullmatch)) is not None:
            cells.refuse(
                found,
                "which a spreadsheet seems to have made a date, number or formula: export the "
                f"column again as text, or pass --text {cells.name} if it is meant",
            )
        if (found := cells.first_text(_SERIES.search)) is not None:
            cells.refuse(found, "which is a printed pandas Series: save its .tolist()")
    split = _splitter(cells, symbols, separator)
    if case is None:
        cells.require_one_case(str.casefold)
    said = as_messages([_checked(cells, i, split, as_text) for i in range(len(cells.values))])
    hot = said.codes.shape[1] > 2 and set(said.symbols.tolist()) == {0, 1} and symbols is None
    if hot and said.lengths.min() > 2 and all(sum(row) == 1 for row in said.tolist()):
        cells.refuse(
            0, "which looks one-hot: save its argmax, or pass --symbols lists if it is bits"
        )
    return _respelt(said, case == "ignore").take(cells.index)


def _checked(cells: Cells, i: int, split: Split, as_text: bool) -> Sequence[Any]:
    cell = cells.values[i]
    symbols = split(cell) if isinstance(cell, str) and cell else cell
    if isinstance(symbols, Nested):
        cells.refuse(i, "which is a matrix: save symbols, such as its argmax(-1)")
    if isinstance(symbols, tuple) and not as_text and not set(map(type, symbols)) <= {int}:
        if "..." in symbols:
            cells.refuse(i, "which was shortened when it was printed: save the whole messages")
        numeric = any(isinstance(x, int | float) for x in symbols)
        for x in symbols:
            if x is None or (isinstance(x, float) and x % 1 != 0) or (numeric and x in NO_VALUE):
                cells.refuse(i, f"in which {x} is no symbol: save whole numbers or words")
        return [int(x) if isinstance(x, float) else x for x in symbols]
    return symbols


def _respelt(said: Messages, fold: bool) -> Messages:
    spelt = [x.casefold() if fold and isinstance(x, str) else x for x in said.symbols.tolist()]
    if all(isinstance(symbol, str) and INTEGER.fullmatch(symbol) for symbol in spelt):
        spelt = list(map(int, spelt))
    return said.renamed(spelt)


def _splitter(cells: Cells, symbols: str | None, separator: str | None) -> Split:
    def all_are(test: Callable[[str], Any]) -> bool:
        return cells.first_text(lambda text: not test(text)) is None

    if separator is not None:
        return lambda text: [word.strip() for word in text.split(separator) if word.strip()]
    if symbols == "letters":
        return _letters
    if symbols == "lists" or all_are(is_printed):
        return listed
    if cells.first_text(lambda text: text.startswith("c(")) is not None and all_are(_from_r):
        return lambda text: _from_r(text)[0]
    if all_are(_NUMBER_LIST.fullmatch):
        return _digits(cells) if symbols is None and all_are(_is_one_number) else _numbers
    if (i := cells.first_text(_JOINED.search)) is not None:
        cells.refuse(
            i,
            "whose punctuation may separate its symbols: pass that mark as --separator (a space, "
            "for words that hold it), or --symbols letters if the mark is a symbol too",
        )
    if symbols == "words":
        return str.split
    if all_are(_WORD.fullmatch):
        return _letters
    if all_are(lambda text: all(len(_letters(word)) == 1 for word in text.split())):
        return str.split
    cells.refuse(
        cells.first_text(lambda text: not _WORD.fullmatch(text)) or 0,
        "whose symbols could be its words or its letters: pass --symbols words or --symbols "
        "letters, or the mark between them as --separator",
    )


def _from_r(text: str) -> list[Sequence[Any]]:
    """The one reading of a vector as R prints it in a table, or none."""
    if run := re.fullmatch(r"([0-9]{1,5}):([0-9]{1,5})", text):
        step = 1 if int(run[1]) < int(run[2]) else -1
        return [range(int(run[1]), int(run[2]) + step, step)]
    if re.fullmatch(r"(integer|numeric|character)\(0\)", text):
        return [()]
    return [listed(text)] if is_printed(text) or text.isalnum() else []


def _is_one_number(text: str) -> bool:
    return len(_numbers(text)) == 1


def _digits(cells: Cells) -> Split:
    if (
        cells.first_text(lambda text: len(text) > 1 and text[0] == "0" and text.isdigit())
        is not None
    ):
        return _letters
    i = cells.first_text(lambda text: len(_numbers(text)[0].lstrip("-")) > 1)
    if i is None:
        return _numbers
    lengths = {len(text) for text in cells.values if text}
    cells.refuse(
        i,
        "which could be one symbol (--symbols words) or one for each digit (--symbols letters)"
        + ". No message begins with 0 and their lengths differ, so leading zeros may be lost: if "
        "a spreadsheet or pandas has read them as numbers, export them again as text"
        * (len(lengths) > 1),
    )


def _numbers(text: str) -> list[str]:
    return re.findall(r"(-?[0-9]+)(?:\.0*)?", text)


def _letters(text: str) -> list[str]:
    return list(text) if text.isascii() else _LETTER.findall(text)
