"""One flat set of values for the options of all the parts in play."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

from emcomm_envs import checks
from emcomm_envs.options import Option, Part, options_of

_RESERVED = {"given", "inherited", "declared", "split", "record", "render_mode", "version", "seeds"}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Settings:
    """Each option is an attribute. `dataclasses.replace` makes a changed copy."""

    given: Mapping[str, Any]
    """What the user set. These must be able to have an effect."""
    inherited: Mapping[str, Any]
    """From a preset, a world or a stored run. Those that no part reads are left unused."""

    roots: ClassVar[tuple[Any, ...]] = ()
    """The parts that are always in play. Their options choose the others."""

    def __init__(
        self,
        given: Mapping[str, Any] | None = None,
        inherited: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        given, inherited = {**(given or {}), **options}, dict(inherited or {})
        owners = self._in_play(inherited | given)
        declared = {name: one for owned in owners.values() for name, one in owned.items()}
        for layer in (inherited, given):
            layer |= {k: declared[k].checked(k, v) for k, v in layer.items() if k in declared}
        for name in [name for name in given if name not in declared]:
            if name not in (elsewhere := _built_in(self.roots)):
                checks.known_options([name], declared)
            if given[name] not in (None, inherited.get(name, elsewhere[name][0].default)):
                raise checks.NoEffect(name, f"unless {' or '.join(elsewhere[name][1])}")
        chosen = inherited | given
        values = {name: chosen.get(name, one.default) for name, one in declared.items()}
        state = {"given": given, "inherited": inherited, "declared": declared, "_owners": owners}
        vars(self).update(values | state)

    def _in_play(self, chosen: Mapping[str, Any]) -> dict[Any, dict[str, Option]]:
        """The options of each root, and of the part that each option chooses, under its name."""
        owners: dict[Any, dict[str, Option]] = {root: root.declared for root in self.roots}
        taken = {name for root in self.roots for name in root.declared} | set(dir(type(self)))
        taken |= _RESERVED
        ours = {name for name, (one, _) in _built_in(self.roots).items() if not one.parameter}
        for name, declared in _choosers(self.roots):
            owned: dict[str, Option] = {}
            for part in self._candidates(name, declared, chosen):
                owned |= options_of(part)
            if clashes := [x for x, one in owned.items() if x in taken and not one.parameter]:
                raise ValueError(f"the {name}'s option {clashes[0]!r} needs another name")
            # A parameter that happens to be called seed, say, keeps its own default.
            owners[name] = {
                x: one for x, one in owned.items() if not (one.parameter and x in taken | ours)
            }
        return owners

    def _candidates(self, name: str, declared: Option, chosen: Mapping[str, Any]) -> Iterable[Any]:
        value = chosen.get(name, declared.default)
        return [declared.part(name, declared.usual if value is None else value)]

    def __getattr__(self, name: str) -> Any:
        """An option of a built-in part that is not in play has its default."""
        if name not in (elsewhere := _built_in(self.roots)):
            raise AttributeError(f"{type(self).__name__} has no option {name!r}")
        return elsewhere[name][0].default

    @property
    def values(self) -> dict[str, Any]:
        """Of every option in play."""
        return {name: getattr(self, name) for name in self.declared}

    def changed(self, **options: Any) -> Self:
        """A copy with these options."""
        return type(self)(self.given, self.inherited, **options)

    def part(self, name: str) -> Any:
        """The class or function that an option chooses."""
        value, declared = getattr(self, name), self.declared[name]
        return declared.part(name, declared.usual if value is None else value)

    def set_for(self, *owners: Any) -> dict[str, Any]:
        """The values that were set for these roots, and for the parts that these options choose."""
        chosen = {**self.inherited, **self.given}
        names = (name for owner in owners for name in self._owners[owner])
        return {name: chosen[name] for name in names if chosen.get(name) is not None}

    def by_part(self) -> dict[str, dict[str, Option]]:
        """The options in play, each once, under a title for its part."""
        titled: dict[str, dict[str, Option]] = {}
        for owner, owned in self._owners.items():
            title = owner if isinstance(owner, str) else owner.__name__.removesuffix("Options")
            listed = {name for earlier in titled.values() for name in earlier}
            titled[title.lower()] = {name: one for name, one in owned.items() if name not in listed}
        return {title: owned for title, owned in titled.items() if owned}

    def was_changed(self, name: str) -> bool:
        """Whether the user gave a value other than the one that it would have had."""
        usual = self.inherited.get(name, self.declared[name].default)
        return self.given.get(name, usual) != usual

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and self.values == other.values

    def __hash__(self) -> int:
        return hash(tuple(self.declared))

    def __repr__(self) -> str:
        changed = ((k, v) for k, v in self.values.items() if v != self.declared[k].default)
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.given, self.inherited)

    @classmethod
    def built_in(cls) -> dict[str, Option]:
        """The options of every built-in part, in play or not."""
        always = {name: one for root in cls.roots for name, one in root.declared.items()}
        return always | {name: one for name, (one, _) in _built_in(cls.roots).items()}


def _choosers(roots: tuple[type[Part], ...]) -> Iterator[tuple[str, Option]]:
    return ((x, one) for root in roots for x, one in root.declared.items() if one.parts is not None)


@cache
def _built_in(roots: tuple[type[Part], ...]) -> dict[str, tuple[Option, list[str]]]:
    """Each option of a part that can be chosen by name, with the choices that bring it."""
    found: dict[str, tuple[Option, list[str]]] = {}
    for chooser, declared in _choosers(roots):
        for choice, part in (declared.parts or {}).items():
            for name, one in options_of(part).items():
                found.setdefault(name, (one, []))[1].append(f"{chooser}={choice!r}")
    return found
