"""Everything that decides a training run. Importing this needs no torch."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from emcomm_baselines import migration, supplied
from emcomm_envs import Game, World, checks, noise
from emcomm_envs.game import GameOptions
from emcomm_envs.game.options import GAME_OPTIONS
from emcomm_envs.storage import to_json
from emcomm_envs.worlds import make_world
from emcomm_envs.worlds.splits import ListedSplit

WORLD_OPTIONS = (
    *("n_attributes", "n_values", "test_fraction", "split_seed", "hold_out"),
    *("shapes", "replicate_authors", "grid_size", "n_entities", "n_colours", "n_sizes"),
    *("data", "labels", "class_fraction", "validation_fraction"),
    *("meanings", "images", "image_size", "case", "text", "sheet", "strict"),
)
MODULES = ("speaker_network", "listener_network", "encoder")
EXECUTION = ("out", "device", "compile", "capture", "checkpoint_seconds", "strict")
"""These change where, how fast or whether a run happens, not what it is."""
_RECURRENT = ("gru", "lstm")
_NETWORKS = (*_RECURRENT, "transformer")


@dataclass(frozen=True, kw_only=True)
class TrainConfig(GameOptions):
    """The defaults are those of the one-to-many paper. `None` stands for the world's default."""

    world: str | World | type[World] = "attributes"
    n_attributes: int | None = None
    """Size of the attributes world."""
    n_values: int | None = None
    """Values for each attribute of the attributes world."""
    shapes: str | None = None
    """A folder of PNG files to use as the grid's shapes."""
    replicate_authors: bool | None = None
    """Restore the split, distractors, leaf wiring and scoring of the grid paper's code."""
    grid_size: int | None = None
    """Cells along a side of the grid."""
    n_entities: int | Sequence[int] | None = None
    n_colours: int | None = None
    """Colours that an entity on the grid can have."""
    n_sizes: int | None = None
    """Sizes that an entity on the grid can have."""
    data: str | None = None
    """The file of the shapes3d, features or table world."""
    meanings: Sequence[str] | None = None
    """The table's columns of attributes (default: all)."""
    images: str | None = None
    """The table's column of picture files."""
    image_size: int | None = None
    """The side that those pictures are fitted into (default: 64)."""
    case: str | None = None
    """keep or ignore: whether the table's cells that differ only in letter case are different."""
    text: Sequence[str] | None = None
    """The table's columns whose values are categories, although most look like numbers."""
    sheet: str | None = None
    """The sheet of an .xlsx table."""
    strict: bool | None = None
    """Stop at a table's columns and cells that look like bookkeeping or damage (default: yes)."""
    labels: str | None = None
    """A .npy file of class labels, for features that come without."""
    class_fraction: float | Literal["paper"] | None = None
    """The share of the features' classes to train on, or the paper's tenth (default: half, up to
    100 classes, and a tenth from 1,000)."""
    validation_fraction: float | None = None
    """The share of those classes' items that picks the best checkpoint (default: 0.1)."""
    test_fraction: float | None = None
    """The share of items held out."""
    split_seed: int | None = None
    """Decides the split, which never depends on the run's seed."""
    hold_out: Any = None

    speaker_network: str | type = "gru"
    listener_network: str | type = "gru"
    encoder: str | type | None = None
    n_layers: int = 1
    """Of a Transformer."""
    hidden_size: int = 500
    """Size of the agents' states."""
    listener_hidden_size: int | None = None
    """Size of the listeners' states, where it differs."""
    speaker_embedding: int = 5
    """Size of the speaker's symbol embeddings."""
    listener_embedding: int = 30
    """Size of the listeners' symbol embeddings."""
    item_embedding: int = 50
    """Size of an encoded candidate or graph."""
    informed_speaker: bool = False
    """Add the two 1×1 convolutions of the grid paper's code to the speaker's encoder."""
    cnn: Literal["multi-entity", "one-to-many"] = "multi-entity"
    """Which paper's network encodes images."""

    estimator: Literal["reinforce", "gumbel"] = "reinforce"
    batch_size: int = 5120
    learning_rate: float = 0.001
    learning_rates: Mapping[str, float] | None = None
    shared_candidates: bool = False
    """The rounds of a batch share their distractors, as very many candidates need."""

    entropy_weight: float = 0.5
    """REINFORCE: γ, the bonus for the speaker's mean entropy for each symbol."""
    cross_entropy_weight: float = 0.4
    """REINFORCE: λ, the weight of the cross entropy in the rewards and the listeners' loss."""
    success_weight: float | Literal["standardised"] = 1.0
    """REINFORCE: the weight of success in the training rewards, or standardised in each batch."""
    appended_symbol: bool = True
    """REINFORCE: as in EGG, symbol 0 follows each message, and counts in its mean entropy."""
    advantage: Literal["raw", "standardised", "scaled"] = "raw"
    """REINFORCE: the speaker's reward less its baseline, or standardised in the batch, or less its
    baseline and divided by the batch's deviation."""
    listener_advantage: Literal["raw", "standardised", "scaled"] = "raw"
    """REINFORCE: the same for the listeners."""
    baseline: Literal["running", "batch"] = "running"
    """REINFORCE: the mean of all past rewards, or of this batch's."""
    listener_answers: Literal["sampled", "greedy"] = "sampled"
    """REINFORCE: how listeners answer in training. Greedy ones learn by cross entropy alone."""
    group_cross_entropy: bool = False
    """REINFORCE: rewards use the worst cross entropy in the group instead of each one's own."""

    temperature: float = 1.0
    """Gumbel-softmax: the starting temperature."""
    train_temperature: bool = True
    """Gumbel-softmax: learn the temperature."""
    straight_through: bool = False
    """Gumbel-softmax: send hard symbols in training, with the soft ones' gradient."""

    resets: Literal["none", "simultaneous", "staggered"] = "none"
    """Iterated learning: start listeners afresh, together or in turn. Runs every epoch."""
    reset_every: int = 200
    """Epochs between two resets of the same listener."""
    teacher: str | None = None
    """Ease of learning: train only listeners, on the language of this run folder or corpus."""

    epochs: int = 6000
    """An epoch is as many steps as one pass over the training items takes."""
    max_steps: int | None = None
    """Stop here at the latest."""
    stop_accuracy: float | None = 0.99
    """Stop at this greedy train accuracy; None runs every epoch."""
    eval_every: int = 100
    """Steps between evaluations."""
    eval_items: int = 10_000
    """The most items of a split that those evaluations play. The final one plays all."""

    seed: int = 0
    out: str | Path | None = None
    """The run's folder (default: one under runs/, named after the configuration)."""
    device: str | None = None
    """A torch device (default: cuda if there is one, else cpu)."""
    precision: Literal["float32", "tf32", "bfloat16"] = "float32"
    """Of matrix products in training. A device that lacks it uses float32."""
    compile: bool | None = None
    """Fuse the step with torch.compile (default: in long runs that gain from it)."""
    capture: bool | None = None
    """Replay the step as a CUDA graph (default: on CUDA, for our own GRU and LSTM agents)."""
    checkpoint_seconds: float = 30.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (*WORLD_OPTIONS, "learning_rates"):
            object.__setattr__(self, name, checks.plain(getattr(self, name)))
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if get_origin(field.type) is Literal:
                checks.one_of(name, value, get_args(field.type))
            elif field.type is bool:
                checks.flag(name, value)
            elif field.type is float:
                object.__setattr__(self, name, checks.real_number(name, value))
            elif field.type is int or (field.type == int | None and value is not None):
                least = 0 if name.endswith("seed") else 1
                number = checks.whole_number(name, value, least, noise.MAX_SEED)
                object.__setattr__(self, name, number)
        for name in ("shapes", "data", "labels", "teacher"):  # so that a run opens from anywhere
            if getattr(self, name) is not None:
                object.__setattr__(self, name, os.path.abspath(getattr(self, name)))
        if self.stop_accuracy is not None:
            checks.real_number("stop_accuracy", self.stop_accuracy, 0, 1)
        if self.success_weight != "standardised":
            name = "success_weight, unless it is 'standardised',"
            object.__setattr__(
                self, "success_weight", checks.real_number(name, self.success_weight)
            )
        checks.whole_number("batch_size", self.batch_size, 2)
        for name in ("learning_rate", "temperature"):
            if not getattr(self, name):
                raise ValueError(f"{name} must be above 0")
        owners = {"straight_through": "gumbel", "group_cross_entropy": "reinforce"}
        for name, owner in owners.items():
            if getattr(self, name) and self.estimator != owner:
                raise ValueError(f"{name} has no meaning unless estimator={owner!r}")
        if self.success_weight != 1 and self.estimator != "reinforce":
            raise ValueError("success_weight has no meaning unless estimator='reinforce'")
        if not (self.success_weight or self.cross_entropy_weight):
            raise ValueError(
                "agents learn nothing when success_weight and cross_entropy_weight are 0"
            )
        if self.listener_answers == "greedy" and not self.cross_entropy_weight:
            raise ValueError("greedy listeners learn nothing when cross_entropy_weight is 0")
        if self.listener_answers == "greedy" and self.teacher and self.group_size != 1:
            raise ValueError("group_size has no effect on greedy listeners with a teacher")
        for name in MODULES:
            value = getattr(self, name)
            if (name == "encoder" and value is None) or supplied.is_placeholder(value):
                continue
            if not isinstance(value, type):
                built_in = () if name == "encoder" else _NETWORKS
                checks.one_of(name, value, (*built_in, "a class of your own"))
        if self.n_layers > 1 and self._recurrent:
            raise ValueError("n_layers has no effect on GRU and LSTM agents, which have one")

    @property
    def own_parts(self) -> dict[str, Any]:
        """The user's own world and modules, by option."""
        values = {name: getattr(self, name) for name in ("world", *MODULES)}
        return {name: value for name, value in values.items() if supplied.is_supplied(value)}

    @property
    def _recurrent(self) -> bool:
        return self.speaker_network in _RECURRENT and self.listener_network in _RECURRENT

    @property
    def ordinary_modules(self) -> bool:
        """Whether any part of an agent is a plain PyTorch module instead of our stacked layers."""
        return self.encoder is not None or not self._recurrent

    @property
    def env_options(self) -> dict[str, Any]:
        """`emcomm_envs.parallel_env(**config.env_options)` is this run's game."""
        world = supplied.require_present(self.world)
        options = self._given(WORLD_OPTIONS)
        if isinstance(world, type):
            world, options = _built(world, to_json(options)), {}
        return {"world": world, **options, **self._given(GAME_OPTIONS)}

    def _given(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def game(self) -> Game:
        game = Game.create(**self.env_options)
        alike = game.options.distractors != "hard" and game.audience.cares.all()
        plain = alike and not self.zipf and self.listener_observation is None
        if self.shared_candidates and not (
            game.task.n_candidates and plain and isinstance(game.split, ListedSplit)
        ):
            raise ValueError(
                "shared_candidates needs discrimination with random distractors, full interests, "
                "one view, no zipf and a world that can be listed"
            )
        if self.teacher is not None and game.population.size > 1:
            raise ValueError("a teacher takes the place of one speaker, so n_speakers must be 1")
        self.rates_of(game)
        return game

    def rates_of(self, game: Game) -> dict[str, list[float]]:
        """Each speaker's and each listener's learning rate, by role."""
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
            role: [given.get(name, given.get(role, self.learning_rate)) for name in names]
            for role, names in roles.items()
        }

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Of the user's own table, world and modules: a run with edited ones is another run."""
        modules = {name: one for name, one in self.own_parts.items() if name != "world"}
        prints = {name: supplied.class_fingerprint(one) for name, one in modules.items()}
        if "world" in self.own_parts:
            prints["world"] = supplied.world_fingerprint(self.env_options["world"])
        elif self.world == "table" and self.data and os.path.isfile(self.data):
            prints["world"] = supplied.digest([Path(self.data).read_bytes()])
        return prints

    def stored(self) -> dict[str, Any]:
        """Every field but `out`, as JSON values."""
        names = (field.name for field in fields(self) if field.name != "out")
        values = {name: supplied.stored_name(getattr(self, name)) for name in names}
        return values | {"fingerprints": self.fingerprints}

    def identity(self) -> dict[str, Any]:
        """The fields that make this run the run that it is."""
        return {name: value for name, value in self.stored().items() if name not in EXECUTION}

    def condition(self) -> str:
        """Equal for runs that differ in nothing but their seed."""
        return to_json(self.identity() | {"seed": None})

    @property
    def seeds_folder(self) -> Path:
        """Where several seeds of this configuration put their `seed-N` folders."""
        return self.folder.parent if self.out is None else Path(self.out)

    @property
    def folder(self) -> Path:
        if self.out is not None:
            return Path(self.out)
        changes = migration.as_filed(
            self.identity(), TrainConfig().identity() | {"seed": self.seed}
        )
        digest = hashlib.sha256(to_json(sorted(changes.items())).encode()).hexdigest()[:8]
        return Path(
            "runs", f"{getattr(self.world, 'name', self.world)}-{digest}", f"seed-{self.seed}"
        )


@lru_cache(maxsize=8)
def _built(kind: type[World], options: str) -> World:
    """Once for all the runs of a study, because a user's world may draw every item."""
    return make_world(kind, json.loads(options), GAME_OPTIONS)
