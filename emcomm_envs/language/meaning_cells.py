"""The other columns of a table of messages, as the attributes of their meanings."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from emcomm_envs.language.read_options import ReadOptions
from emcomm_envs.metrics.inputs import is_continuous
from emcomm_envs.tables.attributes import (
    bookkeeping,
    decoded,
    is_measured,
    parse_attribute,
    require_clear_commas,
    split_cells,
)
from emcomm_envs.tables.cells import Cells
from emcomm_envs.tables.columns import find_column, find_columns


def periods_of(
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


def parse_meanings(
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
