"""Reading a corpus from a file or a DataFrame. What is ambiguous is an error, never a guess."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.contents import relocated
from emcomm_envs.language.meaning_cells import parse_meanings, periods_of
from emcomm_envs.language.message_cells import parse_messages, unanswered
from emcomm_envs.language.read_options import ReadOptions
from emcomm_envs.language.writing import FORMAT_VERSION, as_text, details_path
from emcomm_envs.metrics.inputs import PAD, Messages
from emcomm_envs.options import options_of
from emcomm_envs.storage import parse_versioned
from emcomm_envs.tables.attributes import parse_attribute
from emcomm_envs.tables.cells import INTEGER, Cells
from emcomm_envs.tables.columns import find_column, find_columns, require_single, without_blanks
from emcomm_envs.tables.files import as_table
from emcomm_envs.tables.headers import Layout
from emcomm_envs.worlds import WORLDS

type Source = str | os.PathLike[str] | pd.DataFrame

_OF_THE_WORLD = ("vocab_size", "world", "world_options", "split")
_OTHER_WAYS = (
    "For any other layout, use Corpus.load(DataFrame), or Corpus.from_egg for an EGG Interaction."
)


def read_groups(
    source: Source, by: Sequence[str], **given: Any
) -> tuple[dict[str, Any], dict[tuple[Any, ...], np.ndarray]]:
    """The arguments of a `Corpus`, and its rows for each combination of values in `by`."""
    checks.known_options(given, [field.name for field in fields(ReadOptions)])
    options = ReadOptions(**given)
    layout = Layout(str(options.message), "--message", options.sheet, options.header, _OTHER_WAYS)
    table = as_table(source, layout)
    saved = _saved_details(source, table) if options.message == "message" else {}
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

    periods = periods_of(table, options.circular)
    if saved and set(names) <= set(map(as_text, saved["attribute_names"])):
        columns = _saved_attributes(table, names, saved, options)
    else:
        columns = parse_meanings(table, names, options, periods)
    details: dict[str, Any] = {"attribute_names": list(columns), "eos": eos, "circular": periods}
    if saved and list(columns) == saved["attribute_names"]:
        details |= {key: saved[key] for key in _OF_THE_WORLD}
        details["eos"] = saved["eos"] if eos is None else eos
    if counts:
        details["frequencies"] = parse_attribute(table[counts[0]], "keep")[:, 0]
    meanings = np.column_stack(list(columns.values())) if columns else None
    details |= {"meanings": meanings, "messages": said}
    if not groups:
        return details, {}
    keys = pd.DataFrame(
        {x: parse_attribute(table[x], options.case, x in texts)[:, 0] for x in groups}
    )
    members = sorted(keys.groupby(groups, sort=False).indices.values(), key=lambda rows: rows[0])
    return details, {tuple(keys.iloc[rows[0]].tolist()): rows for rows in members}


def _saved_details(source: Source, table: pd.DataFrame) -> dict[str, Any]:
    """From beside a file that we wrote, as long as it has the columns that we wrote."""
    if isinstance(source, pd.DataFrame) or not (beside := details_path(Path(source))).is_file():
        return {}
    needed = ("attribute_names", "text_attributes", "eos", *_OF_THE_WORLD)
    saved = parse_versioned(beside.read_bytes(), beside, FORMAT_VERSION, needed)
    if saved["world"] in WORLDS:
        options, declared = saved["world_options"], options_of(WORLDS[saved["world"]])
        named = [x for x, one in declared.items() if one.names_a_file and options.get(x)]
        options |= {name: relocated(options[name], beside) for name in named}
    written = [*map(as_text, saved["attribute_names"]), "message", saved.get("frequency")]
    return saved if set(table) >= set(filter(None, written)) else {}


def _as_saved(options: ReadOptions, saved: dict[str, Any], table: pd.DataFrame) -> ReadOptions:
    """We know what we wrote, so nothing in it is ambiguous."""
    plain = not table["message"].str.startswith("[").any()
    names = saved["attribute_names"] if options.meanings is None else options.meanings
    periods = {name: x for name, x in saved.get("circular", {}).items() if name in names}
    return replace(
        options,
        symbols=options.symbols or ("words" if plain else None),
        text=[*find_columns(table, options.text, "--text"), "message"],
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
        textual = labels[name] in saved["text_attributes"]
        cells = table[name].str.removeprefix("'") if textual else table[name]
        values = parse_attribute(cells, options.case, textual or name in options.text)
        columns[labels[name]] = values[:, 0]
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
