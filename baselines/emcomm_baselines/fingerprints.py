"""What tells whether a user's own code or world has changed. It is the same in every process."""

import dis
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from emcomm_envs import World
from emcomm_envs.arrays import to_numpy
from emcomm_envs.contents import digest, digest_of
from emcomm_envs.options import Option
from emcomm_envs.own_code import is_library
from emcomm_envs.worlds.splits import sample_of

_SAMPLE_BYTES = 2**26
_DEEPEST, _HEAP_TYPE = 100, 1 << 9
# `__annotate_func__` closes over all that its class holds, such as line numbers and caches.
_SKIPPED = ("_abc_impl", "own_defaults", "_is_protocol", "__annotate_func__")
_LAYOUT = ("__doc__", "__firstlineno__")


def world_fingerprint(world: World) -> str:
    """Of its code, its options and files, its items, and how they look."""
    pieces = [
        code_fingerprint(
            [type(world), dict(world.attributes), world.essence(), dict(world.defaults)]
        )
    ]
    for name in world.splits:
        if (split := world.split(name)).size:
            items = sample_of(split)
            pieces.append(code_fingerprint([split.size, items, getattr(split, "weights", None)]))
            for view in world.views.values() if name != "all" else ():
                some = items[:: -(-len(items) * view.item_bytes // _SAMPLE_BYTES)]
                pieces.append(view.digest() or code_fingerprint(view(some)))
    return digest(pieces)


def code_fingerprint(part: Any) -> str:
    """Of a function, class or object, with what it closes over and the user's code that it names.

    Installed libraries count by name, apart from the package that the part itself comes from.
    """
    return digest(_Walk(part).pieces(part))


class _Walk:
    def __init__(self, part: Any) -> None:
        package = str(getattr(part, "__module__", "")).partition(".")[0]
        shared = (
            package.startswith(("torch", "emcomm_", "numpy")) or package in sys.stdlib_module_names
        )
        self._package = None if shared else package
        self._seen: dict[int, Any] = {}

    def _foreign(self, module: str | None) -> bool:
        if str(module).partition(".")[0] == self._package or module not in sys.modules:
            return False
        return module != "__main__" and is_library(getattr(sys.modules[module], "__file__", None))

    def _installed(self, value: Any) -> bool:
        """A class that was made at run time may name a library as its module."""
        outermost = value.__qualname__.partition(".")[0]
        claims = self._foreign(value.__module__)
        builtin = isinstance(value, type) and not value.__flags__ & _HEAP_TYPE
        return builtin or (claims and hasattr(sys.modules[value.__module__], outermost))

    def pieces(self, value: Any, depth: int = 0) -> Iterator[Any]:
        if value is None or isinstance(value, str | bytes | int | float | complex | range):
            yield value
        elif isinstance(value, PurePath):
            yield digest_of([Path(value)]) if Path(value).is_file() else value.name
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield from (value.shape, str(value.dtype), value.tobytes())
        elif id(value) not in self._seen and depth < _DEEPEST:
            if isinstance(value, type | FunctionType) or type(value) not in (
                tuple,
                frozenset,
                CodeType,
            ):
                self._seen[id(value)] = value  # kept, so that its id is not used again
            for inner in self._inside(value):
                yield from self.pieces(inner, depth + 1)
            yield ")"
        else:
            yield ")"

    def _inside(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if isinstance(value, dict):
            return [x for pair in value.items() for x in pair]
        if isinstance(value, set | frozenset):
            return sorted(map(code_fingerprint, value))
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, type | FunctionType) and self._installed(value):
            return [value.__qualname__, *_closed_over(value)]
        if isinstance(value, type):
            members = sorted(vars(value).items())
            kept = {
                k: v for k, v in members if k not in _SKIPPED and (k[:2] != "__" or callable(v))
            }
            return [value.__bases__, kept]
        if isinstance(value, FunctionType):
            code, defaults = value.__code__, (value.__defaults__, value.__kwdefaults__)
            return [_instructions(code), defaults, *_closed_over(value), *self._named_by(value)]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, staticmethod | classmethod | property | cached_property):
            return [getattr(value, x, None) for x in ("__func__", "fget", "func")]
        if isinstance(value, Option):
            return [value.default, value.usual]
        if hasattr(value, "detach") and hasattr(value, "dtype"):
            return [to_numpy(value.float() if value.is_floating_point() else value)]
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        try:  # what a copy of it would be made from
            recipe = value.__reduce_ex__(4)
        except Exception:
            return [type(value).__name__]
        return [list(x) if isinstance(x, Iterator) else x for x in recipe]

    def _named_by(self, function: FunctionType) -> Iterator[Any]:
        """The globals that it reads and, in the user's own modules among them, the members."""
        names = list(dict.fromkeys(_names(function.__code__)))
        waiting = [
            function.__globals__[x]
            for x, is_global in names
            if is_global and x in function.__globals__
        ]
        waiting += [x for x in _closed_over(function) if isinstance(x, ModuleType)]
        for value in waiting:
            yield value
            if isinstance(value, ModuleType) and not self._foreign(value.__name__):
                members = (vars(value)[x] for x, _ in names if x in vars(value))
                waiting += [x for x in members if not any(x is known for known in waiting)]


def _closed_over(function: Any) -> list[Any]:
    cells = getattr(function, "__closure__", None) if isinstance(function, FunctionType) else None
    return [cell.cell_contents for cell in cells or () if "empty" not in repr(cell)[-8:]]


def _names(code: CodeType) -> Iterator[tuple[str, bool]]:
    for one in dis.get_instructions(code):
        if one.opcode in dis.hasname:
            yield one.argval, one.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        elif isinstance(one.argval, CodeType):
            yield from _names(one.argval)


def _instructions(code: CodeType) -> list[Any]:
    """Without line numbers, comments or docstrings."""
    kept: list[Any] = [code.co_varnames[: code.co_argcount]]
    for one in dis.get_instructions(code):
        if one.opname == "STORE_NAME" and one.argval in _LAYOUT:
            kept.pop()  # the value that a class's body stores there
        elif one.opname not in ("NOP", "EXTENDED_ARG"):
            nested = isinstance(one.argval, CodeType)
            kept.append((one.opname, _instructions(one.argval) if nested else one.argval))
    return kept
