"""Write docs/all-options.md from the options' own declarations."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from emcomm_baselines import TrainConfig
from emcomm_envs.game import GameOptions
from emcomm_envs.options import Option, options_of

INTRODUCTION = """# All options

Each option belongs to one part, and can be set only while that part is in play. In Python it is a
keyword. For `emcomm train` it is a flag, with `-` for `_`. Worlds, tasks and presets have defaults
of their own. `make pages` writes this page from the options' declarations.
"""


def table(title: str, declared: Mapping[str, Option]) -> Iterator[str]:
    yield f"\n### {title}\n\n| Option | Default | |\n|---|---|---|\n"
    for name, one in declared.items():
        default = one.usual if one.default is None else one.default
        shown = "" if default in (None, ()) else f"`{default!r}`"
        yield f"| `{name}` | {shown} | {one.help} |\n"


def tables(roots: list[type]) -> Iterator[str]:
    for root in roots:
        yield from table(root.__name__.removesuffix("Options"), root.declared)
        for name, chooser in root.declared.items():
            for choice, part in (chooser.parts or {}).items():
                if declared := options_of(part):
                    yield from table(f"With {name} {choice}", declared)


def page() -> str:
    training = [root for root in TrainConfig.roots if root not in GameOptions.roots]
    games = ["\n## In every env, and in the baselines\n", *tables(list(GameOptions.roots))]
    rest = ["\n## Worlds, and the baselines\n", *tables(training)]
    return "".join([INTRODUCTION, *games, *rest])


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/all-options.md").write_text(page(), encoding="utf-8")
