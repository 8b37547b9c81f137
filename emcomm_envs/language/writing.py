"""Saving a corpus. A table's details go in a small JSON file beside it."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.metrics.inputs import Messages
from emcomm_envs.storage import to_json, write_atomically

FORMAT_VERSION = 2
"""Version 1 is the same, without frequencies and circular attributes."""
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def details_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.meta.json")


def write_corpus(
    destination: str | os.PathLike[str],
    meanings: np.ndarray,
    said: Messages,
    frequencies: np.ndarray | None,
    details: dict[str, Any],
) -> None:
    path = Path(destination)
    kind = checks.one_of("file type", path.suffix.lower(), (*_SEPARATORS, ".jsonl"))
    symbols = said.symbols.tolist()
    integers = all(isinstance(s, int | float) and s == int(s) for s in symbols)
    messages = said.tolist()
    if integers and not all(isinstance(symbol, int) for symbol in symbols):
        messages = [list(map(int, message)) for message in messages]
    if kind == ".jsonl":  # ELCC's and XferBench's: an array of integers a line, and no meanings
        rows = messages if integers else [[c for c in row if c >= 0] for row in said.codes.tolist()]
        write_atomically(path, "".join(f"{row}\n" for row in rows))
        return

    import pandas as pd

    table = pd.DataFrame(meanings, columns=details["attribute_names"]).infer_objects()
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    table[texts] = table[texts].map(as_text)
    table["message"] = [" ".join(map(str, m)) if integers else to_json(m) for m in messages]
    frequency = None
    if frequencies is not None:
        frequency = "frequency"
        while frequency in table:
            frequency += "_"
        table[frequency] = frequencies
    content = io.StringIO()
    header = [as_text(name) for name in table]
    table.to_csv(content, sep=_SEPARATORS[kind], index=False, header=header, lineterminator="\n")
    layout = {"format_version": FORMAT_VERSION, "text_attributes": texts, "frequency": frequency}
    details = layout | details | {"eos": checks.plain(details["eos"])}
    write_atomically(details_path(path), to_json(details, indent=2) + "\n")
    write_atomically(path, content.getvalue())


def as_text(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
