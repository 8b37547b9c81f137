"""The user's own worlds and modules in a run: their stored names, and what tells if they changed.

A stored name never imports anything. Whoever opens such a run passes the objects in again.
"""

import hashlib
import runpy
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from emcomm_envs import World
from emcomm_envs.storage import to_json

_PREFIX = "own:"
_SAMPLE_BYTES = 2**23
_LIBRARIES = ("builtins", "abc", "torch", "emcomm_envs")


def is_supplied(value: Any) -> bool:
    return isinstance(value, type | World)


def is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_PREFIX)


def stored_name(value: Any) -> Any:
    if not is_supplied(value):
        return value
    return _PREFIX + (value if isinstance(value, type) else type(value)).__name__


def restored(value: Any, supplied: Iterable[Any]) -> Any:
    """The object that a stored name stands for, if it is among these."""
    matches = (one for one in supplied if stored_name(one) == value)
    return next(matches, value) if is_placeholder(value) else value


def require_present(value: Any) -> Any:
    if is_placeholder(value):
        name = value.removeprefix(_PREFIX)
        raise ValueError(
            f"this run was made with your own {name}: pass it in, as supplied=[{name}] or "
            f"--supplied FILE.py:{name}"
        )
    return value


def from_file(text: Any) -> Any:
    """The object that `FILE.py:NAME` on a command line stands for. Other values pass through."""
    file, colon, name = text.rpartition(".py:") if isinstance(text, str) else ("", "", "")
    if not colon:
        return text
    path = Path(f"{file}.py").absolute()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    sys.path.append(str(path.parent))  # as when it runs as a script, it may import its neighbours
    found = runpy.run_path(str(path)).get(name)
    if not is_supplied(found):
        raise ValueError(f"{path} defines no class or world called {name!r}")
    return found


def digest(pieces: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece if isinstance(piece, bytes) else repr(piece).encode())
    return hashed.hexdigest()[:16]


def world_fingerprint(world: World) -> str:
    """Of its attributes and options, and a sample of each split's items and how they look."""
    pieces: list[Any] = [dict(world.attributes), to_json(world.options), dict(world.defaults)]
    for name in world.splits:
        if (split := world.split(name)).size:
            items = split.rows(split.survey(min(10_000, int(split.radices.host[0]))))
            width = sum(view.item_bytes for view in world.views.values())
            some = items[:: -(-len(items) * width // _SAMPLE_BYTES)]
            parts = [part for view in world.views.values() for part in view(some).values()]
            pieces += [split.size, *(array.tobytes() for array in (items, *parts))]
    return digest(pieces)


def class_fingerprint(kind: type) -> str:
    """Of the code and the plain settings in the class and in its user's base classes."""
    own = [base for base in kind.__mro__ if base.__module__.split(".")[0] not in _LIBRARIES]
    members = [(name, x) for base in own for name, x in sorted(vars(base).items())]
    return digest(
        piece
        for name, member in members
        if not name.startswith("__") or callable(member)
        for piece in _contents(getattr(member, "__func__", member))
    )


def _contents(value: Any) -> Iterator[Any]:
    if hasattr(value, "__code__"):
        yield from _contents((value.__code__, value.__defaults__))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, *_contents(value.co_consts))
    elif isinstance(value, tuple | list):
        yield from (piece for item in value for piece in _contents(item))
    elif isinstance(value, str | int | float):
        yield value
