"""How a part declares its options. Keywords, flags, config.json and the manual follow from that.

A subclass of `Part` declares one with `option`. For any other class or function, such as a world,
a network or a reward, every parameter that has a default is an option.
"""

import inspect
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

from emcomm_envs import checks


@dataclass(frozen=True)
class Option:
    default: Any
    help: str = ""
    type: Any = Any
    least: float = -math.inf
    most: float = math.inf
    usual: Any = None
    """What a default of `None` comes to, unless the world has another."""
    convert: Callable[[Any], Any] | None = None
    parts: Mapping[str, Any] | None = field(default=None, repr=False)
    """Where the option chooses a part: the built-in ones, by name."""
    parameter: bool = False
    """Whether it comes from a signature, whose owner checks it and knows its default."""

    @property
    def kinds(self) -> tuple[Any, ...]:
        """The alternatives of its type."""
        return get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)

    @property
    def words(self) -> list[str]:
        return [x for kind in self.kinds if get_origin(kind) is Literal for x in get_args(kind)]

    @property
    def names_a_file(self) -> bool:
        return any((get_origin(kind) or kind) in (os.PathLike, Path) for kind in self.kinds)

    def checked(self, name: str, value: Any) -> Any:
        """The value in plain form, which can be compared and stored."""
        if value is None and (self.default is None or NoneType in self.kinds):
            return None
        if self.convert is not None:
            return self.convert(value)
        if self.names_a_file and isinstance(value, str | os.PathLike) and not is_code(value):
            return os.path.abspath(value)  # so that a run opens from anywhere
        if self.parts is not None:
            return value
        value = checks.plain(value)
        kinds = {get_origin(kind) or kind for kind in self.kinds} - {NoneType}
        if self.parameter or not kinds <= {bool, int, float, Literal, Callable}:
            return value
        if (Callable in kinds and is_code(value)) or value in self.words:
            return value
        if kinds == {Literal}:
            return checks.one_of(name, value, self.words)
        label = f"{name}, unless it is {self.words[0]!r}," if self.words else name
        if float in kinds:
            number = checks.real_number(label, value, self.least, self.most)
            return value if self.default is None or NoneType in self.kinds else number
        if int in kinds:
            return checks.whole_number(label, value, self.least, self.most)
        return checks.flag(name, value)

    def part(self, name: str, value: Any) -> Any:
        """The class or function that a value stands for."""
        assert self.parts is not None
        if isinstance(value, str) and not is_placeholder(value):
            if not self.parts:
                raise ValueError(f"{name} must be a class of your own, not {value!r}")
            return self.parts[checks.one_of(name, value, self.parts)]
        return value


PLACEHOLDER = "own:"
"""Begins the stored name of a user's part. Such a name never imports anything."""


def is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(PLACEHOLDER)


def is_code(value: Any) -> bool:
    return callable(value) or is_placeholder(value)


def option(default: Any, help: str = "", **more: Any) -> Any:
    """Declare an option in the body of a part: `noise: float = option(0.1, "How much.", most=1)`.

    Its value is checked by its type, and for numbers by `least` and `most`.
    """
    return Option(default, help, **more)


class Part:
    """Something with options. An instance has each one's value as an attribute.

    A subclass adds options with `option`, and changes a default by assigning a plain value.
    """

    declared: ClassVar[dict[str, Option]] = {}
    own_defaults: ClassVar[frozenset[str]] = frozenset()
    """The options whose defaults a subclass has changed."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        bases = [base for base in reversed(cls.__bases__) if issubclass(base, Part)]
        cls.declared = {name: one for base in bases for name, one in base.declared.items()}
        types = inspect.get_annotations(cls)
        for name, value in list(vars(cls).items()):
            if isinstance(value, Option):
                cls.declared[name] = replace(value, type=_type(types.get(name), value.default))
            elif name in cls.declared:
                cls.declared[name] = replace(cls.declared[name], default=value)
                cls.own_defaults |= {name}
            else:
                continue
            delattr(cls, name)

    def take(self, options: Any) -> None:
        """Set each option from the attribute of that name."""
        for name, declared in self.declared.items():
            value = getattr(options, name)
            setattr(self, name, declared.usual if value is None else value)


def _type(annotation: Any, default: Any) -> Any:
    if annotation is None or annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return type(default) if isinstance(default, bool | str) else Any
    return annotation


def options_of(part: Any) -> dict[str, Option]:
    """What a class or function declares. An instance that cannot be called has no options left."""
    if isinstance(part, type) and issubclass(part, Part):
        return part.declared
    if not callable(part):
        return {}
    found = {}
    for name, one in inspect.signature(part).parameters.items():
        if one.default is not one.empty:
            annotated = get_origin(one.annotation) is Annotated
            kind, text = get_args(one.annotation)[:2] if annotated else (one.annotation, "")
            found[name] = Option(None, text, _type(kind, one.default), usual=one.default)
    return {name: replace(one, parameter=True) for name, one in found.items()}
