"""What a study is, and the runs that it asks for."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from emcomm_baselines import filing
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.presets import preset
from emcomm_baselines.studies.measures import Measure, name_of
from emcomm_baselines.supplied import from_file
from emcomm_envs import checks
from emcomm_envs.options import options_of
from emcomm_envs.worlds import WORLDS

Options = Mapping[str, Any]
Plan = dict[str, list[TrainConfig]]
"""Each condition's runs, one for each seed."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """Conditions to train with several seeds each, and what to compare them by."""

    name: str
    conditions: Mapping[str, Options]
    """By label, what each changes. `taught_by` names the condition whose speaker it learns from."""
    description: str = ""
    preset: str = "attributes"
    options: Options = field(default_factory=dict)
    """What every condition changes."""
    seeds: int = 5
    first_seed: int = 0
    measures: Sequence[Measure] = ("topsim", "posdis", "bosdis", "test_accuracy")
    """Keys of `result.json`, scores of `emcomm score`, and functions of a `RunFolder`."""
    adjust: str = "none"
    """How p is adjusted for all the comparisons in the table: holm, bonferroni, fdr or none."""
    versus: Mapping[str, str] = field(default_factory=dict)
    """The condition that each is tested against (default: the first)."""
    curves: Sequence[str] = ()
    """Keys of `metrics.jsonl` to draw over training."""
    published: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    """By condition and measure, a paper's mean and standard deviation."""
    small: Options = field(default_factory=dict)
    """Fields of this study that differ at the small scale. Its `options` add to the usual ones."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError(f"a study's name must be letters, digits, - and _, not {self.name!r}")
        if not self.conditions or not all(isinstance(c, Mapping) for c in self.conditions.values()):
            raise ValueError("conditions must map one or more labels to their options")
        checks.whole_number("seeds", self.seeds, most=10_000)
        self._check_shapes()
        checks.one_of("adjust", self.adjust, ("none", "holm", "bonferroni", "fdr"))
        checks.known_options(self.small, [one.name for one in fields(self)])
        for label in (*self.versus, *self.versus.values(), *self.published):
            checks.one_of("condition", label, self.conditions)

    def _check_shapes(self) -> None:
        for name in ("measures", "curves"):
            names = getattr(self, name)
            if not isinstance(names, list | tuple) or not all(
                isinstance(x, str) or (callable(x) and name == "measures") for x in names
            ):
                raise ValueError(
                    f'{name} must be a list of names, such as ["topsim"], not {names!r}'
                )
        if not self.measures:
            raise ValueError("measures must name at least one figure")
        if len(set(self.measure_names) | {"condition", "folder"}) < len(self.measures) + 2:
            raise ValueError(f"measures need different names, not {self.measure_names}")
        forms = {
            "options": "options to their values",
            "small": "fields of the study to their values",
            "versus": "each condition to the one that it is tested against",
            "published": "conditions to their measures",
        }
        for name, form in forms.items():
            if not isinstance(getattr(self, name), Mapping):
                raise ValueError(f"{name} must map {form}, not {getattr(self, name)!r}")
        for label, figures in self.published.items():
            pairs = figures.values() if isinstance(figures, Mapping) else [None]
            if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
                raise ValueError(f"published values of {label!r} must be measure = [mean, sd]")

    @property
    def measure_names(self) -> list[str]:
        return [name_of(measure) for measure in self.measures]

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """The string "None" stands for null, and `FILE.py:NAME` is from the file's folder."""
        try:
            content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{path} is not UTF-8 TOML: {error}") from None
        checks.known_options(content, [one.name for one in fields(cls)])
        return cls(
            **{"name": Path(path).stem, "conditions": {}} | _resolved(content, Path(path).parent)
        )

    def at_scale(self, scale: str) -> Self:
        if checks.one_of("scale", scale, ("paper", "small")) == "paper":
            return self
        options = {**self.options, **self.small.get("options", {})}
        # Published values belong to the paper's scale, but are still shown for the same labels.
        labels = self.small.get("conditions", self.conditions)
        published = {label: x for label, x in self.published.items() if label in labels}
        changes = {"published": published, **self.small, "options": options, "small": {}}
        return replace(self, **changes)

    def _options_for(self, changes: Options) -> Options:
        """In another world, without those that describe the study's own."""
        own = self.options.get("world", preset(self.preset).world)
        if changes.get("world", own) == own:
            return self.options
        dropped = options_of(WORLDS.get(own, own) if isinstance(own, str) else own)
        return {name: value for name, value in self.options.items() if name not in dropped}

    def plan(self, root: Path, seeds: Sequence[int], changes: Options) -> Plan:
        """Runs are filed by configuration, so studies that share a condition share its runs."""
        for name in changes:
            values = [condition.get(name) for condition in self.conditions.values()]
            if any(repr(value) != repr(values[0]) for value in values):
                raise ValueError(
                    f"{name} is what the conditions of {self.name} differ in, so it cannot be set "
                    "for all of them: write a study of your own with the values that you want"
                )
        plan: Plan = {}
        common, unread = {**self._options_for(changes), **changes}, []
        for label, condition in self.conditions.items():
            options = {**common, **condition, **changes}
            if {"seed", "out"} & options.keys():
                raise ValueError("a study sets each run's seed and out itself")
            lessons: list[Options] = [{}] * len(seeds)
            if (teacher := options.pop("taught_by", None)) is not None:
                checks.one_of("earlier condition", teacher, plan)
                lessons = [{"teacher": run.folder} for run in plan[teacher]]
            first, refusals = self._configured(
                {**options, **lessons[0]}, common.keys() - condition.keys()
            )
            unread.append(refusals)
            configs = (
                TrainConfig({**first.given, **lesson, "seed": seed}, first.inherited)
                for seed, lesson in zip(seeds, lessons, strict=True)
            )
            plan[label] = [
                TrainConfig(x.given, x.inherited, out=filing.default_folder(x, root))
                for x in configs
            ]
        for name in set.intersection(*map(set, unread)):
            raise unread[0][name]
        return plan

    def _configured(
        self, options: Options, common: Collection[str]
    ) -> tuple[TrainConfig, dict[str, checks.NoEffect]]:
        """An option for all conditions need not have an effect in each, if it has in one."""
        refusals: dict[str, checks.NoEffect] = {}
        while True:
            try:
                config = preset(
                    self.preset, **{k: v for k, v in options.items() if k not in refusals}
                )
                config = TrainConfig(
                    config.given, {**config.inherited, **{k: options[k] for k in refusals}}
                )
                _check(config)
            except checks.NoEffect as error:
                if error.name in refusals or error.name not in common:
                    raise
                refusals[error.name] = error
            else:
                return config, refusals


def _check(config: TrainConfig) -> None:
    try:
        config.game()
    except checks.NoEffect:
        raise
    except (ValueError, TypeError, OSError):
        pass  # its runs fail at once, and say why then


def _resolved(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {k: v if k == "description" else _resolved(v, folder) for k, v in value.items()}
    if isinstance(value, list):
        return [_resolved(item, folder) for item in value]
    return None if value == "None" else from_file(value, folder)
