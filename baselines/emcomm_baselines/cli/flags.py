"""Flags for a training run, derived from the options of the parts in play."""

import argparse
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any, get_args, get_origin

from emcomm_baselines.supplied import from_file, stored_name
from emcomm_envs.options import Option

_PYTHON = {"None": "null", "True": "true", "False": "false"}


def value_of(name: str, text: str, declared: Option | None = None) -> Any:
    """JSON, a word, or `FILE.py:NAME`. For an option that holds only text, the text."""
    if declared is not None and text != "None":
        if declared.names_a_file or set(declared.kinds) <= {str, NoneType}:
            return text
    if text[:1] in ("[", "{"):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise ValueError(f"{name} is not a word, a number or JSON: {error}") from None
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            return parse(_PYTHON.get(text, text))  # type: ignore[operator]
    return from_file(text)


def normalised(flags: Sequence[str]) -> list[str]:
    """`--n_values=3` as `--n-values=3`."""
    pieces = (flag.partition("=") for flag in flags)
    return [(x.replace("_", "-") if x[:2] == "--" else x) + sign + rest for x, sign, rest in pieces]


def add_flags(group: Any, declared: Mapping[str, Option], values: Mapping[str, Any]) -> None:
    """`values` are shown as the defaults. A flag that is not given stays out of the result."""
    for name, one in declared.items():
        value = values.get(name, one.default)
        default = "" if value is None else f" (default: {stored_name(value)})"
        more: dict[str, Any] = {"metavar": "|".join(one.words) if len(one.words) > 1 else "X"}
        if set(one.kinds) - {NoneType} == {bool}:
            more = {"action": argparse.BooleanOptionalAction}
        elif any(get_origin(x) is Sequence and get_args(x) == (str,) for x in one.kinds):
            more["nargs"] = "*"
        text = (one.help + default).replace("%", "%%")
        group.add_argument(
            f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, help=text, **more
        )


def parsed(given: Mapping[str, Any], declared: Mapping[str, Option]) -> dict[str, Any]:
    return {k: value_of(k, x, declared[k]) if isinstance(x, str) else x for k, x in given.items()}
