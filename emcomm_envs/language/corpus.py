"""A language: meanings, and the message for each."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from emcomm_envs.metrics import bosdis, posdis
from emcomm_envs.metrics.inputs import as_meanings, as_messages
from emcomm_envs.metrics.uncertainty import sampled_topsim
from emcomm_envs.worlds import WORLDS

if TYPE_CHECKING:
    from emcomm_envs.game import Game


class Corpus:
    """Messages are cut before `eos` on the way in, so nothing downstream sees what follows it."""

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

    @classmethod
    def of_game(cls, game: "Game", items: np.ndarray, messages: np.ndarray) -> Self:
        world = game.world
        return cls(
            items,
            messages,
            attribute_names=list(world.attributes),
            eos=0 if game.channel.eos and not world.scores_after_eos else None,
            vocab_size=game.channel.vocab_size,
            world=world.name,
            world_options=world.options,
            split=game.split_name,
        )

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
        return {name: getattr(self, name) for name in names}

    def take(self, rows: Any) -> Self:
        return type(self)(self.meanings[rows], self.said.take(rows), **self.details)

    def scores(self) -> dict[str, float]:
        """TopSim, PosDis and BosDis. A TopSim from a sample comes with `topsim_error`."""
        if not self.attribute_names:
            raise ValueError("these scores need meanings, and this corpus has none")
        estimate = sampled_topsim(self.meanings, self.said)
        scores = {"topsim": estimate.value}
        if estimate.n_items < len(self):
            scores |= {"topsim_error": estimate.error, "topsim_items": estimate.n_items}
        scores["posdis"] = posdis(self.meanings, self.said)
        scores["bosdis"] = bosdis(self.meanings, self.said)
        return scores | self.script_scores()

    def script_scores(self) -> dict[str, float]:
        """TopSim against each of the world's item scripts, if it has any."""
        world = WORLDS.get(self.world or "")
        scripts = world.scripts(self.meanings) if world else {}
        return {
            f"topsim/{name}": sampled_topsim(script, self.said).value
            for name, script in scripts.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the format that the file's extension names."""
        from emcomm_envs.language.writing import write_corpus

        write_corpus(self, path)

    @staticmethod
    def load(source: Any, **options: Any) -> "Corpus":
        """Read a file or a DataFrame. The options are those of `ReadOptions`."""
        from emcomm_envs.language.reading import read_corpus

        return read_corpus(source, **options)
