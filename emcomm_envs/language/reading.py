"""Reading a corpus from a file or a DataFrame. What is ambiguous is an error, never a guess."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.message_cells import parse_messages, unanswered
from emcomm_envs.language.writing import FORMAT_VERSION, as_text, details_path
from emcomm_envs.metrics.inputs import PAD, Messages, is_continuous
from emcomm_envs.storage import parse_versioned
from emcomm_envs.tables.attributes import (
    bookkeeping,
    decoded,
    is_measured,
    parse_attribute,
    require_clear_commas,
    split_cells,
)
from emcomm_envs.tables.cells import INTEGER, Cells
from emcomm_envs.tables.columns import find_column, find_columns, require_single, without_blanks
from emcomm_envs.tables.files import as_table
from emcomm_envs.tables.headers import Layout

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_OTHER_WAYS = (
    "For any other layout, use Corpus.load(DataFrame), or Corpus.from_egg for an EGG Interaction."
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    message: str | int = "message"
    """The column of messages: its name, or its number from 1 in a file with no header."""
    meanings: Sequence[str] | None = None
    """The columns of attributes (default: all the others). Give none to ignore meanings."""
    symbols: Literal["words", "letters", "lists"] | None = None
    """What a message is made of, where that cannot be told."""
    separator: str | None = None
    """The mark between a message's symbols, such as - in 3-11."""
    eos: str | int | None = None
    """The symbol that ends a message, or pads it on the right."""
    pad: str | int | None = None
    """A symbol to leave out wherever it stands, such as padding on the left."""
    empty: Literal["skip", "keep"] | None = None
    """Whether rows with no message are unanswered trials, or empty messages."""
    case: Literal["keep", "ignore"] | None = None
    """Whether cells that differ only in letter case are different."""
    text: Sequence[str] = ()
    """Columns to take as written, although cells look like numbers, lists, gaps or damage."""
    split: Sequence[str] = ()
    """Columns whose cells hold several attributes, such as red_circle."""
    circular: Sequence[str] | Mapping[str, float] = ()
    """Attributes that wrap around: NAME for degrees, or NAME=PERIOD."""
    frequency: str | None = None
    """The column that says how often each row comes up."""
    header: bool | None = None
    """Whether the file has a header, where that cannot be told."""
    sheet: str | None = None
    """The sheet of an .xlsx file, where several have messages."""

    def __post_init__(self) -> None:
        choices = {"symbols": "words letters lists", "case": "keep ignore", "empty": "skip keep"}
        for name, words in choices.items():
            if getattr(self, name) is not None:
                checks.one_of(name, getattr(self, name), words.split())
        if self.separator is not None and (
            self.symbols not in (None, "words") or not self.separator
        ):
            raise ValueError("--separator takes the mark between words, so no other --symbols")


def read_corpus(source: Source, **options: Any) -> Corpus:
    return read_groups(source, (), **options)[()]


def read_groups(source: Source, by: Sequence[str], **given: Any) -> dict[tuple[Any, ...], Corpus]:
    """One corpus for each combination of values in the columns `by`, in order of appearance."""
    checks.known_options(given, [field.name for field in fields(ReadOptions)])
    options = ReadOptions(**given)
    layout = Layout(str(options.message), "--message", options.sheet, options.header, _OTHER_WAYS)
    table = as_table(source, layout)
    saved = _saved_details(source, table)
    table = without_blanks(table, "messages", keep_lone_blanks=bool(saved))
    if saved:
        options = _as_saved(options, saved, table)
    message = find_column(table, str(options.message), "--message")
    groups = find_columns(table, by, "--group-by")
    counts = find_columns(table, options.frequency or (), "--frequency")
    names = [name for name in table if name not in (message, *groups, *counts)]
    if options.meanings is not None:
        names = find_columns(table, options.meanings, "--meanings")
    require_single(table, [message, *groups, *counts, *names])
    texts = find_columns(table, options.text, "--text")
    table = _answered(table, message, options.empty, message in texts)

    how = options.symbols, options.separator, options.case, message in texts
    said = parse_messages(table[message], *how)
    if options.pad is not None:
        said = said.without(_symbol("pad", options.pad, said, options.case))
    eos = None if options.eos is None else _symbol("eos", options.eos, said, options.case)
    if eos is not None and options.empty != "keep":
        _require_ending(said, eos, table.index)

    periods = _periods(table, options.circular)
    columns = _saved_attributes(table, names, saved, options) if saved else {}
    columns = columns or _attributes(table, names, options, periods)
    details: dict[str, Any] = {"attribute_names": list(columns), "eos": eos, "circular": periods}
    if saved and list(columns) == saved["attribute_names"]:
        details |= {key: saved[key] for key in ("vocab_size", "world", "world_options", "split")}
        details["eos"] = saved["eos"] if eos is None else eos
    if counts:
        details["frequencies"] = parse_attribute(table[counts[0]], "keep")[:, 0]
    corpus = Corpus(np.column_stack(list(columns.values())) if columns else None, said, **details)
    if not groups:
        return {(): corpus}
    keys = pd.DataFrame(
        {x: parse_attribute(table[x], options.case, x in texts)[:, 0] for x in groups}
    )
    members = sorted(keys.groupby(groups, sort=False).indices.values(), key=lambda rows: rows[0])
    return {tuple(keys.iloc[rows[0]].tolist()): corpus.take(rows) for rows in members}


def _saved_details(source: Source, table: pd.DataFrame) -> dict[str, Any]:
    """From beside a file that we wrote, as long as it has the columns that we wrote."""
    if isinstance(source, pd.DataFrame) or not (beside := details_path(Path(source))).is_file():
        return {}
    saved = parse_versioned(beside.read_bytes(), beside, FORMAT_VERSION)
    written = [*map(as_text, saved["attribute_names"]), "message", saved.get("frequency")]
    return saved if list(table) == list(filter(None, written)) else {}


def _as_saved(options: ReadOptions, saved: dict[str, Any], table: pd.DataFrame) -> ReadOptions:
    """We know what we wrote, so nothing in it is ambiguous."""
    plain = not table["message"].str.startswith("[").any()
    names = saved["attribute_names"] if options.meanings is None else options.meanings
    periods = {name: x for name, x in saved.get("circular", {}).items() if name in names}
    return replace(
        options,
        symbols=options.symbols or ("words" if plain else None),
        case=options.case or "keep",
        empty=options.empty or "keep",
        frequency=options.frequency or saved.get("frequency"),
        circular=options.circular or periods,
    )


def _saved_attributes(
    table: pd.DataFrame, names: list[str], saved: dict[str, Any], options: ReadOptions
) -> dict[str, np.ndarray]:
    labels, columns = {as_text(label): label for label in saved["attribute_names"]}, {}
    for name in names:
        textual = labels.get(name) in saved["text_attributes"]
        cells = table[name].str.removeprefix("'") if textual else table[name]
        values = parse_attribute(cells, options.case, textual or name in options.text)
        columns[labels.get(name, name)] = values[:, 0]
    return columns


def _answered(table: pd.DataFrame, message: str, empty: str | None, as_text: bool) -> pd.DataFrame:
    blank = unanswered(table[message], as_text)
    if blank.all() and empty != "keep":
        raise ValueError(f"the column {message!r} is empty: name the messages with --message")
    if blank.any() and empty is None:
        cell = Cells(table[message][blank]).values[0]
        raise ValueError(
            f"line {table.index[blank][0]} has no message ({blank.sum():,} rows in all): "
            "pass --empty skip if they are unanswered trials, or --empty keep if they are empty "
            "messages" + f", or --text {message} if {cell!r} is a word" * bool(cell)
        )
    if empty == "skip":
        return table[~blank]
    return table.assign(**{message: table[message].mask(blank, "")}) if blank.any() else table


def _symbol(flag: str, given: str | int, said: Messages, case: str | None) -> Any:
    """A flag's text, as the kind of symbol that the messages have."""
    text, symbols = str(given).casefold() if case == "ignore" else str(given), said.symbols.tolist()
    spelt = {str(symbol): symbol for symbol in symbols}
    if text in spelt:
        return spelt[text]
    numbers, number = any(map(INTEGER.fullmatch, spelt)), bool(INTEGER.fullmatch(text))
    letters = not numbers and all(len(symbol) == 1 for symbol in spelt)
    if symbols and (numbers != number or (letters and len(text) > 1)):
        raise ValueError(
            f"--{flag} {given} cannot be a symbol of these messages, which have symbols such as "
            f"{symbols[:5]}: correct it, or say how they are split with --symbols"
        )
    warnings.warn(f"--{flag} {given} never occurs, so it changes nothing", stacklevel=2)
    return text if symbols and isinstance(symbols[0], str) else int(text) if number else text


def _require_ending(said: Messages, eos: Any, lines: pd.Index) -> None:
    """Cutting at a symbol that pads on the left would leave nothing."""
    ends = np.append([symbol == eos for symbol in said.symbols.tolist()], False)[said.codes]
    others = ~ends & (said.codes != PAD)
    emptied = ends[:, :1].any(axis=1) & others.any(axis=1)
    if emptied.any() and (emptied.mean() > 0.5 or not (others[:, :-1] & ends[:, 1:]).any()):
        raise ValueError(
            f"line {lines[emptied.argmax()]} begins with {eos!r} and goes on, so --eos would empty "
            f"it: pass --pad {eos} if that pads on the left, or --empty keep if it does end it"
        )


def _periods(
    table: pd.DataFrame, circular: Sequence[str] | Mapping[str, float]
) -> dict[str, float]:
    entries = (
        [f"{k}={v}" for k, v in circular.items()] if isinstance(circular, Mapping) else circular
    )
    periods = {}
    for entry in [entries] if isinstance(entries, str) else entries:
        wanted, _, period = entry.partition("=")
        name = find_column(table, wanted, "--circular")
        values = parse_attribute(table[name], "keep")
        given = pd.to_numeric(period or "360", errors="coerce")
        if values.dtype.kind not in "iuf" or values.shape[1] > 1 or not given > 0:
            raise ValueError(f"--circular {entry} needs a column of numbers and a period above 0")
        if np.ptp(values) > given or (not period and np.abs(values).max() <= 24):
            raise ValueError(
                f"{name!r} runs from {values.min():g} to {values.max():g}, which does not suit a "
                f"period of {given:g}: pass --circular {name}=PERIOD, such as 6.283185 for radians"
            )
        periods[name] = float(given)
    return periods


def _attributes(
    table: pd.DataFrame, names: list[str], options: ReadOptions, periods: dict[str, float]
) -> dict[str, np.ndarray]:
    texts = find_columns(table, options.text, "--text")
    compounds = find_columns(table, options.split, "--split")
    parsed = {}
    for name in names:
        column, parts = table[name], None if name in texts else split_cells(table[name])
        if name in compounds:
            if parts is None:
                raise ValueError(f"the cells of {name!r} do not all split into the same parts")
            column = parts
        values = parse_attribute(column, options.case, name in texts)
        if parts is not None and values.shape[1] == 1 and not is_continuous(values):
            spaced_numbers = values.dtype == object and not isinstance(parts.iloc[0][0], str)
            if len(names) == 1 or spaced_numbers:
                Cells(column).refuse(
                    0, f"which could be several attributes (--split {name}) or one (--text {name})"
                )
        if values.dtype.kind == "f":
            require_clear_commas(column)
        one_hot = None if name in texts else decoded(values)
        parsed[name] = values if one_hot is None else one_hot
    if options.meanings is None:
        _require_attributes(
            {k: v for k, v in parsed.items() if k not in (*periods, *compounds)}, parsed
        )
    return {
        f"{name}_{i}" if values.shape[1] > 1 else name: column
        for name, values in parsed.items()
        for i, column in enumerate(
            values.T if values.dtype.kind in "iuf" else values.T.astype(object)
        )
    }


def _require_attributes(unnamed: dict[str, np.ndarray], every: dict[str, np.ndarray]) -> None:
    lone = len(every) == 1 or all(map(is_measured, every.values()))
    doubts = [f"{x!r} {why}" for x in unnamed if (why := bookkeeping(x, unnamed[x], lone))]
    if doubts:
        raise ValueError(
            f"{'; '.join(doubts)}: name the attributes with --meanings, and any columns that tell "
            "languages apart with --group-by"
        )
    bits = [
        np.isin(x, (1, "True", "TRUE"))
        for x in every.values()
        if set(pd.unique(x.ravel())) <= {0, 1, "True", "False", "TRUE", "FALSE"}
    ]
    if len(bits) > 2 and decoded(np.hstack(bits)) is not None:
        raise ValueError(
            "the columns of 0s and 1s look one-hot: give each attribute one column, or name them "
            "with --meanings if each is an attribute"
        )
