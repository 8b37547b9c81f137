"""Option checks whose messages name the option and the cause."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


class NoEffect(ValueError):
    """An option was set that cannot change anything, so a sweep over it would mislead."""

    def __init__(self, name: str, when: str) -> None:
        super().__init__(name, when)
        self.name = name

    def __str__(self) -> str:
        return " has no effect ".join(self.args)


def plain(value: Any) -> Any:
    """With lists for tuples and arrays, and Python's numbers for NumPy's."""
    if isinstance(value, list | tuple | range):
        return [item if type(item) is float else plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") and not callable(value) else value


def whole_number(name: str, value: Any, least: float = 1, most: float | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise ValueError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def real_number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not least <= float(value) <= most:
        raise ValueError(f"{name} must be between {least} and {most}, not {value}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return value


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}{_hint(str(value), choices)}")
    return value


class UnknownOption(TypeError):
    def __init__(self, name: str, known: Collection[str]) -> None:
        super().__init__(name, list(known))
        self.name, self.known = self.args

    def __str__(self) -> str:
        return f"unknown option {self.name!r}{_hint(self.name, self.known)}"


def known_options(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise UnknownOption(name, known)


def _hint(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1)
    guess = f" (did you mean {close[0]!r}?)" if close else ""
    return f"{guess}; choose from {', '.join(choices)}"
