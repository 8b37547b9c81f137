"""A language: meanings, and the message for each."""

import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import to_numpy
from emcomm_envs.game.frequencies import zipf_weights
from emcomm_envs.language.writing import write_corpus
from emcomm_envs.metrics import UndefinedScoreWarning, bosdis, posdis
from emcomm_envs.metrics.distances import Circular, Distance
from emcomm_envs.metrics.inputs import as_frequencies, as_meanings, as_messages, is_continuous
from emcomm_envs.metrics.uncertainty import Estimate, sampled_topsim
from emcomm_envs.worlds import WORLDS, World, label_of

if TYPE_CHECKING:
    from emcomm_envs.game import Game


class Corpus:
    """Messages are cut before `eos` on the way in, so nothing downstream sees what follows it.

    `frequencies` say how often each row comes up. `circular` maps attributes that wrap around, such
    as angles, to their periods.
    """

    def __init__(
        self,
        meanings: Any | None,
        messages: Any,
        *,
        attribute_names: Sequence[str] | None = None,
        eos: Hashable | None = None,
        vocab_size: int | None = None,
        world: str | None = None,
        world_options: Mapping[str, Any] | None = None,
        split: str | None = None,
        frequencies: Any | None = None,
        circular: Mapping[str, float] | None = None,
    ) -> None:
        self.said = as_messages(messages, eos)
        blank = np.zeros((len(self.said), 0), np.int64)
        self.meanings = as_meanings(blank if meanings is None else meanings, len(self.said))
        """`[item, attribute]`, with no columns if the meanings are unknown."""
        width = self.meanings.shape[1]
        self.attribute_names = list(attribute_names or (f"attribute_{i}" for i in range(width)))
        if len(set(self.attribute_names) - {"message"}) != width:
            raise ValueError(
                f"attribute_names must be {width} different names other than 'message', "
                f"not {self.attribute_names}"
            )
        self.eos = eos
        self.vocab_size = vocab_size
        self.world = world
        self.world_options = dict(world_options or {})
        self.split = split
        self.frequencies = as_frequencies(frequencies, len(self.said))
        self.circular = dict(circular or {})
        for name, period in self.circular.items():
            checks.one_of("circular attribute", name, self.attribute_names)
            checks.real_number(f"the period of {name}", period, 1e-9)

    @classmethod
    def of_game(cls, game: "Game", items: np.ndarray, messages: np.ndarray) -> Self:
        world = game.world
        return cls(
            items[:, : len(world.attributes)],
            messages,
            attribute_names=list(world.attributes),
            eos=0 if game.channel.eos and not world.scores_after_eos else None,
            vocab_size=game.channel.vocab_size,
            world=label_of(world),
            world_options=world.options,
            split=game.split_name,
        )

    def weighted_by(self, game: "Game") -> Self:
        """For one row for each item: with how often that game deals each, if not equally."""
        return self.weighted_by_zipf(game.options.zipf, game.world)

    def weighted_by_zipf(self, exponent: float, world: World | None = None) -> Self:
        if not exponent or self.world is None:
            return self
        try:
            world = world or WORLDS[str(self.world)](**self.world_options)
        except (KeyError, ValueError, OSError) as error:
            warnings.warn(f"every item counts once, as its world is unknown: {error}", stacklevel=2)
            return self
        weights = zipf_weights(world, self.meanings, exponent)
        shares = weights / weights.sum()
        return type(self)(self.meanings, self.said, frequencies=shares, **self.details)

    def __len__(self) -> int:
        return len(self.said)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} messages, attributes={self.attribute_names})"

    @property
    def messages(self) -> list[list[Any]]:
        """Each message as a list of symbols, without EOS."""
        return self.said.tolist()

    @property
    def details(self) -> dict[str, Any]:
        """Everything but the rows, as keyword arguments of the constructor."""
        names = ("attribute_names", "eos", "vocab_size", "world", "world_options", "split")
        return {name: getattr(self, name) for name in (*names, "circular")}

    def take(self, rows: Any) -> Self:
        weights = None if self.frequencies is None else self.frequencies[rows]
        said = self.said.take(rows)
        return type(self)(self.meanings[rows], said, frequencies=weights, **self.details)

    @classmethod
    def from_egg(cls, interaction: Any, one_hot_attributes: int | None = None) -> Self:
        """From an EGG `Interaction`, with `sender_input` as the meanings.

        If that input is one-hot, say how many attributes it has; for plain bits, say 0.
        """
        messages, meanings = to_numpy(interaction.message), interaction.sender_input
        soft = messages.ndim == 3 or (
            messages.ndim == 2
            and messages.dtype.kind == "f"
            and np.allclose(messages.sum(-1), 1, atol=1e-3)
        )
        messages = (messages.argmax(-1) if soft else messages).reshape(len(messages), -1)
        # EGG's variable-length senders end every message with 0, and its others have no EOS.
        eos = 0 if messages.shape[1] > 1 and not messages[:, -1].any() else None
        if meanings is not None:
            meanings = as_meanings(meanings, len(messages))
            bits = np.isin(meanings, (0, 1)).all() and len(set(meanings.sum(axis=1))) == 1
            if one_hot_attributes:
                if (
                    not bits
                    or meanings.shape[1] % one_hot_attributes
                    or meanings[0].sum() != one_hot_attributes
                ):
                    raise ValueError(f"sender_input is not {one_hot_attributes} one-hot attributes")
                meanings = meanings.reshape(len(messages), one_hot_attributes, -1).argmax(-1)
            elif bits and one_hot_attributes is None:
                raise ValueError(
                    f"sender_input looks one-hot: pass one_hot_attributes={meanings[0].sum():.0f}, "
                    "or 0 if each bit is an attribute"
                )
        return cls(meanings, messages, eos=eos)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether the attributes are categories, as every score but TopSim needs."""
        world = WORLDS.get(self.world or "", World)
        usual = world.comparable(self.meanings[:1], self.world_options)[1]
        return usual == "hamming" and not is_continuous(self.meanings)

    def comparable_meanings(self, chosen: Distance | None = None) -> tuple[np.ndarray, Distance]:
        """What TopSim compares the items by, and the `chosen` distance or the one that suits."""
        if not self.attribute_names:
            raise ValueError("this score needs meanings, and the corpus has none")
        if self.circular:
            if chosen is not None:
                raise ValueError("circular attributes bring their own meaning distance: give none")
            return self.meanings, Circular([self.circular.get(x) for x in self.attribute_names])
        world = WORLDS.get(self.world or "", World)
        meanings, usual = world.comparable(self.meanings, self.world_options)
        return meanings, chosen or usual

    def topsim(
        self,
        meaning_distance: Distance | None = None,
        *how: Any,
        seed: int = 0,
        max_items: int = 20_000,
    ) -> Estimate:
        """Exact for up to 20,000 items, or 5,000 with continuous meanings; sampled beyond."""
        meanings, distance = self.comparable_meanings(meaning_distance)
        limit = max_items if self.is_categorical and not self.circular else min(max_items, 5_000)
        return sampled_topsim(meanings, self.said, distance, *how, max_items=limit, seed=seed)  # type: ignore[misc]

    def shuffled_topsim(self) -> float:
        """Of up to 300 items whose messages are dealt out at random: what chance gives."""
        random = np.random.default_rng(0)
        some = self.take(random.permutation(len(self))[:300])
        dealt = some.said.take(random.permutation(len(some)))
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            return Corpus(some.meanings, dealt, **self.details).topsim().value

    def scores(
        self,
        meaning_distance: Distance | None = None,
        message_distance: Distance = "edit",
        correlation: str = "spearman",
    ) -> dict[str, float]:
        """TopSim, PosDis and BosDis. A TopSim from a sample comes with `topsim_error`."""
        estimate = self.topsim(meaning_distance, message_distance, correlation)
        meanings = self.meanings
        scores = {"topsim": estimate.value} | estimate.sampling(len(self))
        if self.is_categorical:
            scores |= {"posdis": posdis(meanings, self.said), "bosdis": bosdis(meanings, self.said)}
        return scores | self.script_scores()

    def script_scores(self) -> dict[str, float]:
        """TopSim against each of the world's item scripts, if it has any."""
        scripts = WORLDS.get(self.world or "", World).scripts(self.meanings, self.world_options)
        return {
            f"topsim/{name}": sampled_topsim(script, self.said).value
            for name, script in scripts.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the format that the file's extension names."""
        write_corpus(path, self.meanings, self.said, self.frequencies, self.details)

    @staticmethod
    def load(source: Any, **options: Any) -> "Corpus":
        """Read a file or a DataFrame. The options are those of `ReadOptions`."""
        return Corpus.load_groups(source, (), **options)[()]

    @staticmethod
    def load_groups(
        source: Any, by: Sequence[str], **options: Any
    ) -> dict[tuple[Any, ...], "Corpus"]:
        """One corpus for each combination of values in the columns `by`, in order of appearance."""
        from emcomm_envs.language.reading import read_groups  # pandas is slow to import

        arguments, groups = read_groups(source, by, **options)
        whole = Corpus(**arguments)
        return {key: whole.take(rows) for key, rows in groups.items()} or {(): whole}
