"""Everything that decides a training run."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from emcomm_baselines import filing, supplied
from emcomm_baselines.agents import options as agents
from emcomm_baselines.agents.recurrent import GATES
from emcomm_baselines.estimators import ESTIMATORS, Estimator
from emcomm_baselines.fingerprints import code_fingerprint, world_fingerprint
from emcomm_baselines.training.optimiser import OPTIMISERS, Optimiser
from emcomm_baselines.training.schedule import Schedule, ScheduleOptions
from emcomm_baselines.training.team import architecture
from emcomm_envs import Game, Task, World, checks, noise
from emcomm_envs.contents import digest, digest_of
from emcomm_envs.game import GameOptions
from emcomm_envs.options import Option, Part, is_code, is_placeholder, option
from emcomm_envs.run_files import RunFiles
from emcomm_envs.settings import Settings
from emcomm_envs.storage import to_json
from emcomm_envs.worlds import WORLDS
from emcomm_envs.worlds.splits import ListedSplit


class TrainingOptions(Part):
    world: str | World | type[World] = option(
        "attributes", "A built-in world, or your own.", parts=WORLDS
    )
    estimator: str | type[Estimator] = option(
        "reinforce", f"{', '.join(ESTIMATORS)}, or your own.", parts=ESTIMATORS
    )
    optimiser: str | type[Optimiser] = option(
        "adam", f"{', '.join(OPTIMISERS)}, or your own.", parts=OPTIMISERS
    )
    batch_size: int = option(5120, "Rounds in each step.", least=2)
    learning_rate: float | Callable[..., Any] = option(0.001, "Of every agent.", least=0)
    learning_rates: Mapping[str, float] | None = option(
        None, 'Rates that differ from that, such as {"speakers": 0.01, "listener_1": 0}.'
    )
    shared_candidates: bool = option(
        False, "The rounds of a batch share their distractors, as very many candidates need."
    )
    teacher: str | Path | None = option(
        None, "Ease of learning: train only listeners, on the language of this run or corpus."
    )
    start_from: str | Path | None = option(None, "Begin with the agents of this run.")
    seed: int = option(0, "Decides the weights and the rounds.", least=0, most=noise.MAX_SEED)
    precision: Literal["float32", "tf32", "bfloat16"] = option(
        "float32", "Of matrix products in training. A device that lacks it uses float32."
    )


class Execution(Part):
    """These change where or how fast a run happens, not what it is."""

    out: str | None = option(
        None, "The run's folder (default: one under runs/, named after the configuration)."
    )
    device: str | None = option(None, "A torch device (default: cuda if there is one, else cpu).")
    compile: bool | None = option(
        None, "Fuse the step with torch.compile (default: in long runs that gain from it)."
    )
    capture: bool | None = option(
        None, "Replay the step as a CUDA graph (default: on CUDA, where every part is built in)."
    )
    checkpoint_seconds: float = option(30.0, "Time between checkpoints.", least=0)


EXECUTION = (*Execution.declared, "strict", "checksum")
_OF_THE_GAME = ("task", "channel", "reward")


class TrainConfig(Settings):
    """The options of every part in play, as keywords and then as attributes.

    The defaults are those of the one-to-many paper. `None` stands for the world's default.
    """

    roots = (TrainingOptions, *GameOptions.roots, agents.AgentOptions, ScheduleOptions, Execution)

    def __init__(self, *layers: Mapping[str, Any], **options: Any) -> None:
        super().__init__(*layers, **options)
        for name, base in (("estimator", Estimator), ("optimiser", Optimiser)):
            kind = self.part(name)
            if not (is_placeholder(kind) or (isinstance(kind, type) and issubclass(kind, base))):
                raise TypeError(
                    f"{name} must be {', '.join(self.declared[name].parts or ())} or a subclass of "
                    f"emcomm_baselines.{base.__name__}, not {kind!r}"
                )
        if not self.learning_rate:
            raise ValueError("learning_rate must be above 0")
        if self.capture and (self.is_schedule("learning_rate") or self.frozen_steps):
            raise ValueError(
                "capture=True cannot follow a learning_rate's schedule or frozen_steps"
            )

    def _candidates(self, name: str, declared: Option, chosen: Mapping[str, Any]) -> Iterable[Any]:
        if name not in _OF_THE_GAME or chosen.get(name) is not None:
            return super()._candidates(name, declared, chosen)
        # The world decides, and it is not built yet.
        preferred = getattr(chosen.get("world"), "defaults", {}).get(name)
        return [*(declared.parts or {}).values(), declared.part(name, preferred)]

    @property
    def own_parts(self) -> dict[str, Any]:
        """The user's own classes, functions and objects, by option."""
        return {name: x for name, x in self.values.items() if supplied.is_supplied(x)}

    def is_schedule(self, name: str) -> bool:
        """Whether a number's option holds a function."""
        return float in self.declared[name].kinds and is_code(getattr(self, name))

    @property
    def all_built_in(self) -> bool:
        """Whether a step runs only our stacked layers and our own code, so can be traced."""
        networks = {self.speaker_network, self.listener_network}
        stacked = self.encoder is None and networks <= {*GATES, "mlp"}
        return stacked and not self.own_parts.keys() - {"world"}

    def _world(self) -> World | str:
        if not isinstance(self.world, type):
            return supplied.require_present(self.world)
        return _built(self.world, _Options(self.set_for("world")))

    @property
    def env_options(self) -> dict[str, Any]:
        """`emcomm_envs.parallel_env(**config.env_options)` is this run's game."""
        world, options = self._world(), self.set_for(*GameOptions.roots, *_OF_THE_GAME)
        options = {
            name: supplied.require_present(value)
            for name, value in options.items()
            if not self.is_schedule(name)
        }
        return {
            "world": world,
            **(self.set_for("world") if isinstance(world, str) else {}),
            **options,
        }

    def game(self) -> Game:
        """This run's game. Refuses options that can have no effect on training in it."""
        game = Game.create(**self.env_options)
        alike = game.options.distractors != "hard" and game.audience.cares.all()
        plain = alike and not game.options.zipf and game.listener_view is game.view
        plain &= game.task.n_shown == 1 and not game.world.different_pictures
        if self.shared_candidates and not (
            game.task.n_candidates and plain and isinstance(game.split, ListedSplit)
        ):
            raise ValueError(
                "shared_candidates needs discrimination with random distractors, full interests, "
                "one view, no zipf and a world that can be listed"
            )
        if self.teacher is not None and game.population.size > 1:
            raise ValueError("a teacher takes the place of one speaker, so n_speakers must be 1")
        one_message = not game.has_questions and not game.cast
        if self.teacher is not None and not (one_message and game.task.n_shown == 1):
            raise ValueError("a teacher needs a game with one speaker's one message for each item")
        if not one_message and (
            self.imitate or self.resets == "generations" or self.shared_candidates
        ):
            raise ValueError(
                "imitate, generations and shared_candidates need fixed roles and one message"
            )
        if game.cast and (self.resets != "none" or self.learning_rates):
            raise ValueError("resets and learning_rates need agents with fixed roles")
        if self.teacher is not None and (self.imitate or self.resets == "generations"):
            raise ValueError("a teacher leaves no speaker to imitate anyone")
        for name, when in self._idle_options(game):
            if name in self.declared and self.was_changed(name):
                raise checks.NoEffect(name, when)
        return game

    def _idle_options(self, game: Game) -> Iterator[tuple[str, str]]:
        rates = self.rates_of(game)
        if None not in rates["listeners"] + rates["speakers"] * (self.teacher is None):
            yield "learning_rate", "when learning_rates covers every agent"
        if len(set(self.listener_weights or ())) == 1:
            yield "listener_weights", "where they are all equal"
        if self.interests == "partial" and len(game.world.attributes) == 1:
            yield "interests", "where items have one attribute"
        if not game.channel.eos:
            yield "length_cost", "unless eos=True"
        if self.teacher is not None:
            yield "length_cost", "with a teacher"
        yield from Schedule(self, game).idle_options()
        if not is_placeholder(estimator := self.part("estimator")):
            yield from estimator.idle_options(self, game)
            design = architecture(self, game)
            yield from agents.idle_options(design, self.listener_hidden_size is not None)

    def rates_of(self, game: Game) -> dict[str, list[float | None]]:
        """Each speaker's and each listener's own learning rate, if it has one, by role."""
        if game.cast:
            return {role: [None] * game.cast.size for role in ("speakers", "listeners")}
        given = {} if self.learning_rates is None else self.learning_rates
        if not isinstance(given, Mapping):
            raise ValueError(f"learning_rates must map agents or roles to numbers, not {given!r}")
        roles = {"speakers": game.speakers, "listeners": game.listeners}
        for name, rate in given.items():
            checks.one_of(
                "agent in learning_rates", name, [*roles, *game.speakers, *game.listeners]
            )
            checks.real_number(f"the learning rate of {name}", rate)
        return {
            role: [given.get(name, given.get(role)) for name in names]
            for role, names in roles.items()
        }

    def files(self) -> dict[str, list[Path]]:
        """What the run reads, by the option that leads to it."""
        files = {
            name: [Path(value)]
            for name, value in self.values.items()
            if self.declared[name].names_a_file and isinstance(value, str) and not is_code(value)
        }
        for name in files.keys() & {"teacher", "start_from", "imitate"}:
            if os.path.isdir(path := files[name][0]):
                run = RunFiles(path)
                files[name] = [run.language_file if name == "imitate" else run.checkpoint_file]
        if isinstance(world := self.part("world"), type) and issubclass(world, World):
            files |= world.files(self.set_for("world"))
        return files

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Of the user's own files and code, by option: a run with edited ones is another run."""
        prints = {name: digest_of(paths) for name, paths in self.files().items()}
        if self.teacher is not None and not prints["teacher"]:  # in a study, it is yet to train
            prints["teacher"] = digest([self.teacher])
        for name, part in self.own_parts.items():
            world = self._world() if name == "world" else None
            prints[name] = _of_world(world) if world else code_fingerprint(part)
        return {name: found for name, found in prints.items() if found is not None}

    def look_again(self) -> None:
        """Forget the fingerprints, since files or code may have changed since they were taken."""
        vars(self).pop("fingerprints", None)
        _built.cache_clear()
        _of_world.cache_clear()

    def stored(self) -> dict[str, Any]:
        """Every option in play but `out`, as JSON values."""
        values = self.values
        # Where the world or the task has a default of its own, that is the value that counts.
        preferred = dict(
            getattr(self._world(), "defaults", {}) if "world" in self.own_parts else {}
        )
        task = self.declared["task"].part("task", self.task or preferred.get("task"))
        preferred |= (
            task.defaults(self) if isinstance(task, type) and issubclass(task, Task) else {}
        )
        unset = values.keys() - self.given.keys() - self.inherited.keys()
        values |= {k: v for k, v in preferred.items() if k in unset and values[k] is not None}
        named = {name: supplied.stored_name(x) for name, x in values.items() if name != "out"}
        return json.loads(to_json(named))

    def identity(self) -> dict[str, Any]:
        """What makes this run the run that it is, with its stopping point. Paths are left out."""
        return self.without_paths(self.stored()) | {"fingerprints": self.fingerprints}

    def without_paths(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The stored options that count for a run with these parts."""
        kept = {k: one for k, one in self.declared.items() if k not in EXECUTION}
        values = {name: stored.get(name, one.default) for name, one in kept.items()}
        return {k: "a file" if v and kept[k].names_a_file else v for k, v in values.items()}

    def condition(self) -> str:
        """Equal for runs that differ in nothing but their seed."""
        return to_json(self.identity() | {"seed": None})

    @property
    def seeds_folder(self) -> Path:
        """Where several seeds of this configuration put their `seed-N` folders."""
        return self.folder.parent if self.out is None else Path(self.out)

    @property
    def folder(self) -> Path:
        return filing.default_folder(self, Path()) if self.out is None else Path(self.out)


class _Options(dict):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


@lru_cache(maxsize=8)
def _built(kind: type[World], options: _Options) -> World:
    """Once for all the runs of a study, because a user's world may draw every item."""
    return kind(**options)


@lru_cache(maxsize=8)
def _of_world(world: World) -> str:
    return world_fingerprint(world)
