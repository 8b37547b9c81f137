"""Everything that decides a training run, and the presets. Importing this needs no torch."""

import hashlib
import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from emcomm_envs import Game, checks, noise
from emcomm_envs.game import GameOptions
from emcomm_envs.game.options import GAME_OPTIONS
from emcomm_envs.storage import to_json
from emcomm_envs.worlds.splits import ListedSplit

_WORLD_OPTIONS = (
    *("n_attributes", "n_values", "shapes", "replicate_authors"),
    *("data", "labels", "class_fraction", "validation_fraction", "test_fraction", "split_seed"),
)
_EXECUTION = ("out", "device", "compile", "checkpoint_seconds")
"""These change where and how fast a run happens, not what it is."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig(GameOptions):
    """The defaults are those of the one-to-many paper. `None` stands for the world's default."""

    world: str = "attributes"
    n_attributes: int | None = None
    """Size of the attributes world."""
    n_values: int | None = None
    """Values for each attribute of the attributes world."""
    shapes: str | None = None
    """A folder of PNG files to use as the grid's shapes."""
    replicate_authors: bool | None = None
    """Restore the split, distractors, leaf wiring and scoring of the grid paper's code."""
    data: str | None = None
    """The file of the shapes3d or features world."""
    labels: str | None = None
    """A .npy file of class labels, for features that come without."""
    class_fraction: float | None = None
    """The share of the features' classes to train on (default: 0.1)."""
    validation_fraction: float | None = None
    """The share of those classes' items that picks the best checkpoint (default: 0.1)."""
    test_fraction: float | None = None
    """The share of items held out."""
    split_seed: int | None = None
    """Decides the split, which never depends on the run's seed."""

    hidden_size: int = 500
    """Size of the GRUs."""
    listener_hidden_size: int | None = None
    """Size of the listeners' GRUs, where it differs."""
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
    shared_candidates: bool = False
    """The rounds of a batch share their distractors, as very many candidates need."""
    length_cost: float = 0.0
    """The speaker's cost for each symbol, EOS included."""

    entropy_weight: float = 0.5
    """REINFORCE: γ, the bonus for the speaker's mean entropy for each symbol."""
    cross_entropy_weight: float = 0.4
    """REINFORCE: λ, the weight of the cross entropy in the rewards and the listeners' loss."""
    advantage: Literal["standardised", "raw"] = "standardised"
    """REINFORCE: whether the speaker's advantage is divided by its standard deviation."""
    listener_advantage: Literal["raw", "standardised"] = "raw"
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
    """Of matrix products in training on CUDA. A CPU always uses float32."""
    compile: bool | None = None
    """Fuse the step with torch.compile (default: on CUDA, from 10,000 steps in all)."""
    checkpoint_seconds: float = 30.0

    def __post_init__(self) -> None:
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
        checks.whole_number("batch_size", self.batch_size, 2)
        for name in ("learning_rate", "temperature"):
            if not getattr(self, name):
                raise ValueError(f"{name} must be above 0")
        owners = {"straight_through": "gumbel", "group_cross_entropy": "reinforce"}
        for name, owner in owners.items():
            if getattr(self, name) and self.estimator != owner:
                raise ValueError(f"{name} has no meaning unless estimator={owner!r}")
        if self.listener_answers == "greedy" and not self.cross_entropy_weight:
            raise ValueError("greedy listeners learn nothing when cross_entropy_weight is 0")
        if self.listener_answers == "greedy" and self.teacher and self.group_size > 1:
            raise ValueError("group_size has no effect on greedy listeners with a teacher")

    @property
    def env_options(self) -> dict[str, Any]:
        """`emcomm_envs.parallel_env(**config.env_options)` is this run's game."""
        names = ("world", *_WORLD_OPTIONS, *GAME_OPTIONS)
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def game(self) -> Game:
        game = Game.create(**self.env_options)
        if self.length_cost and not game.channel.eos:
            raise ValueError("length_cost has no effect unless eos=True")
        alike = game.options.distractors != "hard" and game.audience.cares.all()
        if self.shared_candidates and not (
            game.task.n_candidates and alike and isinstance(game.split, ListedSplit)
        ):
            raise ValueError(
                "shared_candidates needs discrimination with random distractors, full interests "
                "and a world that can be listed"
            )
        return game

    def identity(self) -> dict[str, Any]:
        """The fields that make this run the run that it is."""
        return {name: value for name, value in asdict(self).items() if name not in _EXECUTION}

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
        plain = TrainConfig().identity() | {"seed": self.seed}
        # Only what differs from the defaults, so that a new option renames no folder.
        changes = {name: value for name, value in self.identity().items() if value != plain[name]}
        digest = hashlib.sha256(to_json(sorted(changes.items())).encode()).hexdigest()[:8]
        return Path("runs", f"{self.world}-{digest}", f"seed-{self.seed}")


_PIXELS = TrainConfig(
    cnn="one-to-many", entropy_weight=1.0, cross_entropy_weight=0.0, precision="tf32"
)

PRESETS = {
    "quick": TrainConfig(
        n_listeners=2,
        group_size=2,
        vocab_size=16,
        hidden_size=128,
        speaker_embedding=16,
        batch_size=1024,
        learning_rate=0.006,
        entropy_weight=0.3,
        advantage="raw",
        baseline="batch",
        epochs=500,
    ),
    "attributes": TrainConfig(precision="bfloat16"),
    "grid": TrainConfig(
        world="grid",
        estimator="gumbel",
        hidden_size=80,
        speaker_embedding=50,
        listener_embedding=50,
        informed_speaker=True,
        batch_size=32,
        epochs=30,
        stop_accuracy=None,
        eval_every=368,
        eval_items=3000,
    ),
    "scenes": replace(_PIXELS, world="scenes"),
    "shapes3d": replace(_PIXELS, world="shapes3d"),
    "features": TrainConfig(
        world="features",
        item_embedding=500,
        shared_candidates=True,
        batch_size=2048,
        entropy_weight=0.1,
        cross_entropy_weight=0.2,
        epochs=1000,
        stop_accuracy=None,
        precision="tf32",
    ),
}


def preset(name: str, **changes: Any) -> TrainConfig:
    """A preset with some of its fields changed."""
    checks.known_options(changes, [field.name for field in fields(TrainConfig)])
    return replace(PRESETS[checks.one_of("preset", name, PRESETS)], **changes)
