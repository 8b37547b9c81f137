"""The cells of a table's message column, as symbols."""

import re

import numpy as np
import pandas as pd
import regex

from emcomm_envs.metrics.inputs import Messages, as_messages
from emcomm_envs.tables.cells import INTEGER, distinct_cells, listed, require_one_case

_NUMBER_LIST = re.compile(r"[0-9]+([\s,;]+[0-9]+)*,?")
_LETTER = regex.compile(r"\X")  # with its accents or vowel signs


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
        require_one_case(str(column.name), texts, str.casefold)
    split = {"lists": listed, "words": _words, "letters": _letters}[symbols or _kind(texts)]
    said = as_messages([split(cell) if isinstance(cell, str) else cell for cell in cells])
    spelt = said.symbols.tolist()
    if all(isinstance(symbol, str) and INTEGER.fullmatch(symbol) for symbol in spelt):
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
