"""What the cells of a table mean: messages as symbols, and attributes as values."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import regex

from emcomm_envs.metrics.inputs import Messages, as_messages

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_NUMBER_LIST = re.compile(r"[0-9]+([\s,;]+[0-9]+)*,?")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_LETTER = regex.compile(r"\X")  # with its accents or vowel signs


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


def parse_messages(column: pd.Series, symbols: str | None, case: str | None) -> Messages:
    index, cells = distinct_cells(column)
    for i, cell in enumerate(cells):
        if isinstance(cell, int | float) and not isinstance(cell, bool) and cell % 1 == 0:
            cells[i] = str(int(cell))
        elif not isinstance(cell, str | tuple):
            raise ValueError(
                f"line {column.index[np.argmax(index == i)]}: {cell!r} is not a message. "
                "If a spreadsheet changed it, format the column as text"
            )
    texts = [cell for cell in cells if isinstance(cell, str) and cell]
    if case == "ignore":
        cells = [cell.casefold() if isinstance(cell, str) else cell for cell in cells]
    elif case is None:
        _require_one_case(str(column.name), texts, str.casefold)
    split = {"lists": _listed, "words": _words, "letters": _letters}[symbols or _kind(texts)]
    said = as_messages([split(cell) if isinstance(cell, str) else cell for cell in cells])
    spelt = said.symbols.tolist()
    if all(isinstance(symbol, str) and _INTEGER.fullmatch(symbol) for symbol in spelt):
        said = Messages(said.codes, np.array(list(map(int, spelt)), np.int64))
    return said.take(index)


def _kind(texts: list[str]) -> str:
    bracketed = [text for text in texts if text[0] in "[(" and text[-1] in "])"]
    if len(bracketed) == len(texts):
        return "lists"
    spaced = next((text for text in texts if " " in text or not text.isprintable()), None)
    if all(_NUMBER_LIST.fullmatch(text) for text in texts):
        if not all(map(str.isdigit, texts)):
            return "words"
        longest = max(texts, key=len)
        if len(longest) == 1 or any(len(text) > 1 and text[0] == "0" for text in texts):
            return "letters"
        raise ValueError(
            f"the message {longest!r} could be one symbol or one for each digit: "
            "pass --symbols words or --symbols letters"
        )
    if spaced is None and not bracketed:
        return "letters"
    if not bracketed and all(len(word) == 1 for text in texts for word in text.split()):
        return "words"
    example = bracketed[0] if bracketed else spaced
    raise ValueError(
        f"the symbols of a message such as {example!r} could be its words or "
        "its letters: pass --symbols words or --symbols letters"
    )


def _words(text: str) -> list[str]:
    separated = ("," in text or ";" in text) and _NUMBER_LIST.fullmatch(text)
    return re.findall("[0-9]+", text) if separated else text.split()


def _letters(text: str) -> list[str]:
    return list(text) if text.isascii() else _LETTER.findall(text)


def _listed(text: str) -> list[Any]:
    try:
        symbols = json.loads(text or "[]")
        if isinstance(symbols, list) and all(isinstance(s, str | int | float) for s in symbols):
            return symbols
    except (json.JSONDecodeError, RecursionError):
        pass  # Python and NumPy print lists in their own ways
    words = text[1:-1].replace(",", " ").split()
    return [int(word) if _INTEGER.fullmatch(word) else word.strip("'\"") for word in words]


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
        cells = [tuple(_listed(cell)) for cell in cells]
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
        _require_one_case(str(column.name), spelt, _folded)
    return np.array([_folded(x) if case == "ignore" else x for x in spelt], object)[index, None]


def _folded(value: str) -> str:
    """Without the differences that typing tends to bring: case, letter width and a full stop."""
    return unicodedata.normalize("NFKC", value).casefold().rstrip(".") or value


def _require_one_case(name: str, texts: list[str], fold: Callable[[str], str]) -> None:
    seen: dict[str, str] = {}
    for text in texts:
        if (other := seen.setdefault(fold(text), text)) != text:
            raise ValueError(
                f"{name!r} has both {other!r} and {text!r}: pass --case ignore if they are the "
                "same, or --case keep if they differ"
            )
