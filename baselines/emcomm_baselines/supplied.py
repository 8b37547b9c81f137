"""The user's own classes and functions in a run, and the names under which they are stored.

A stored name never imports anything. Whoever opens such a run passes the objects in again.
"""

import os
import runpy
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from emcomm_baselines.fingerprints import code_fingerprint
from emcomm_envs.options import PLACEHOLDER, is_placeholder


def is_supplied(value: Any) -> bool:
    """Whether JSON cannot hold it."""
    if isinstance(value, list | dict):
        return any(map(is_supplied, value.values() if isinstance(value, dict) else value))
    return not (value is None or isinstance(value, str | int | float | os.PathLike))


def stored_name(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: stored_name(one) for name, one in value.items()}
    if isinstance(value, partial):
        return stored_name(value.func)
    if not is_supplied(value):
        return value
    return PLACEHOLDER + getattr(value, "__name__", type(value).__name__)


def restored(value: Any, supplied: Iterable[Any], fingerprint: str | None = None) -> Any:
    """The object that a stored name stands for, if it is among these."""
    matches = (
        [one for one in supplied if stored_name(one) == value] if is_placeholder(value) else []
    )
    if len(matches) > 1:  # lambdas, or classes from one factory
        matches.sort(key=lambda one: code_fingerprint(one) != fingerprint)
    return next(iter(matches), value)


def require_present(value: Any) -> Any:
    if is_placeholder(value):
        name = value.removeprefix(PLACEHOLDER)
        raise ValueError(
            f"this run was made with your own {name}: pass it in, as supplied=[{name}] or "
            f"--supplied FILE.py:{name}"
        )
    return value


def from_file(text: Any, folder: Path = Path()) -> Any:
    """The object that `FILE.py:NAME` stands for. Other values pass through."""
    file, colon, name = text.rpartition(".py:") if isinstance(text, str) else ("", "", "")
    if not colon:
        return text
    path = (folder / f"{file}.py").absolute()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    sys.path.append(str(path.parent))  # as when it runs as a script, it may import its neighbours
    if name not in (found := runpy.run_path(str(path))):
        raise ValueError(f"{path} defines nothing called {name!r}")
    return found[name]
