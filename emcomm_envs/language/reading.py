"""Reading a corpus from a file or a DataFrame. What is ambiguous is an error, never a guess."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from emcomm_envs import checks
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.message_cells import parse_messages
from emcomm_envs.language.writing import FORMAT_VERSION, as_text, details_path
from emcomm_envs.metrics.inputs import Messages
from emcomm_envs.storage import parse_versioned
from emcomm_envs.tables.cells import parse_attribute
from emcomm_envs.tables.columns import (
    find_column,
    find_columns,
    require_attribute,
    require_single,
    without_blanks,
)
from emcomm_envs.tables.files import as_table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    message: str = "message"
    """The column of messages."""
    meanings: Sequence[str] | None = None
    """The columns of attributes (default: all the others). Give none to ignore meanings."""
    symbols: Literal["words", "letters", "lists"] | None = None
    """What a message is made of, where that cannot be told."""
    eos: str | int | None = None
    """The symbol that ends a message, or pads it."""
    case: Literal["keep", "ignore"] | None = None
    """Whether cells that differ only in letter case are different."""
    text: Sequence[str] = ()
    """Columns whose values are categories, although most look like numbers."""
    sheet: str | None = None
    """The sheet of an .xlsx file, where several have messages."""

    def __post_init__(self) -> None:
        if self.symbols is not None:
            checks.one_of("symbols", self.symbols, ("words", "letters", "lists"))
        if self.case is not None:
            checks.one_of("case", self.case, ("keep", "ignore"))


def read_corpus(source: Source, **options: Any) -> Corpus:
    return read_groups(source, (), **options)[()]


def read_groups(source: Source, by: Sequence[str], **given: Any) -> dict[tuple[Any, ...], Corpus]:
    """One corpus for each combination of values in the columns `by`, in order of appearance."""
    checks.known_options(given, [field.name for field in fields(ReadOptions)])
    options = ReadOptions(**given)
    saved: dict[str, Any] = {}
    table = as_table(source, options.message, options.sheet, "--message")
    if not isinstance(source, pd.DataFrame) and (beside := details_path(Path(source))).is_file():
        saved = parse_versioned(beside.read_text(encoding="utf-8"), beside, FORMAT_VERSION)
    table = without_blanks(table, "messages", keep_lone_blanks=bool(saved))
    message = find_column(table, options.message, "--message")
    groups = find_columns(table, by, "--group-by")
    if options.meanings is None:
        attributes = [name for name in table if name not in (message, *groups)]
    else:
        attributes = find_columns(table, options.meanings, "--meanings")
    require_single(table, [message, *groups, *attributes])
    # Details are ours only while the file still has the columns that we wrote.
    ours = bool(saved) and attributes == [as_text(name) for name in saved["attribute_names"]]

    symbols, case = options.symbols, options.case or ("keep" if ours else None)
    if ours and not table[message].str.startswith("[").any():
        symbols = symbols or "words"
    said = parse_messages(table[message], symbols, case)
    if not ours and not said.lengths.any():
        raise ValueError(f"the column {message!r} is empty: name the messages with --message")
    texts = find_columns(table, options.text, "--text")
    names: list[str] = []
    columns = []
    for i, name in enumerate(attributes):
        label = saved["attribute_names"][i] if ours else name
        textual = ours and label in saved["text_attributes"]
        cells = table[name].str.removeprefix("'") if textual else table[name]
        values = parse_attribute(cells, case, textual or name in texts)
        if options.meanings is None and not ours and len(attributes) > 1:
            require_attribute(name, values)
        width = values.shape[1]
        names += [label] if width == 1 else [f"{label}_{j}" for j in range(width)]
        columns.append(values if values.dtype.kind in "iuf" else values.astype(object))
    details = {"attribute_names": names, "eos": _eos(options.eos, said)}
    if ours:
        details |= {key: saved[key] for key in ("vocab_size", "world", "world_options", "split")}
        details["eos"] = saved["eos"] if options.eos is None else details["eos"]
    corpus = Corpus(np.hstack(columns) if columns else None, said, **details)
    if not groups:
        return {(): corpus}
    keys = pd.DataFrame(
        {name: parse_attribute(table[name], case, name in texts)[:, 0] for name in groups}
    )
    members = sorted(keys.groupby(groups, sort=False).indices.values(), key=lambda rows: rows[0])
    return {tuple(keys.iloc[rows[0]].tolist()): corpus.take(rows) for rows in members}


def _eos(eos: str | int | None, said: Messages) -> Any:
    """A flag's text, as the kind of symbol that the messages have."""
    if eos is None or not len(said.symbols):
        return eos
    if isinstance(said.symbols[0], str):
        return str(eos)
    try:
        return int(eos)
    except ValueError:
        raise ValueError(
            f"eos={eos!r} cannot be a symbol of these messages, which are numbers"
        ) from None
