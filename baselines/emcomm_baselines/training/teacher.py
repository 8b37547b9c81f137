"""What a run takes from another: a language for its listeners to learn, or its first agents."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.policies import load_speaker
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.training.team import Team
from emcomm_envs import Corpus, Game, checks
from emcomm_envs.arrays import places_in, row_ids
from emcomm_envs.metrics.inputs import PAD
from emcomm_envs.worlds.splits import ListedSplit, sample_of, shared_rows

_BLOCK = 256


def start_from(config: TrainConfig, team: Team) -> None:
    """Give every seed the agents of another run. Optimisers and baselines start afresh."""
    run, game = RunFolder(config.start_from), team.game
    source = run if run.config_file.exists() else RunFolder(run.path.parents[1])  # a kept step
    theirs = Game.create(**source.config(config.own_parts.values()).env_options)
    if theirs.world.attributes == game.world.attributes and game.world.split("test").size:
        alike = all(
            theirs.world.essence().get(x) == game.world.essence()[x]
            for x in config.files()
            if x in game.world.options
        )
        if (
            alike
            and shared_rows(sample_of(theirs.split), sample_of(game.world.split("test"))).any()
        ):
            raise ValueError(f"the agents of {run.path} trained on items that this run tests on")
    checkpoint = Checkpoint.load(run.checkpoint_file)
    for name, tensor in team.state_dict().items():
        if name.startswith("speaker.") and (checkpoint.architecture.taught or config.teacher):
            continue
        found, shape = checkpoint.tensors.get(name), tensor.chunk(len(team.seeds))[0].shape
        if found is None or found.shape != shape:
            raise ValueError(
                f"start_from needs as many agents, of the same kind and sizes, but {run.path} has "
                f"{name} as {found if found is None else list(found.shape)}, not {list(shape)}"
            )
        tensor.copy_(torch.cat([found] * len(team.seeds)))


def lessons(config: TrainConfig, game: Game) -> np.ndarray | None:
    """The teacher's message for each item of the split, if there is a teacher."""
    if config.teacher is None:
        return None
    if not isinstance(game.split, ListedSplit):
        raise ValueError("a teacher needs a world that is small enough to list")
    return taught_messages(config, game, game.split.items.host)


def taught_messages(config: TrainConfig, game: Game, items: np.ndarray) -> np.ndarray:
    """`[item, position]`"""
    assert config.teacher is not None
    if Path(config.teacher).is_dir():
        return _from_speaker(RunFolder(config.teacher), [*config.own_parts.values()], game, items)
    return _from_corpus(Corpus.load(config.teacher), game, items)


def _from_speaker(run: RunFolder, supplied: list[Any], game: Game, items: np.ndarray) -> np.ndarray:
    theirs = run.finished_game(supplied)
    if (difference := theirs.first_difference(game)) is not None:
        raise ValueError(f"the teacher has {difference}, and its pupils need the same")
    if theirs.population.size > 1:
        raise ValueError(f"{run.path} has several speakers: give one's language file as teacher")
    speaker = load_speaker(run.path, supplied=supplied).network
    views = (theirs.view(block[None]) for block in torch.as_tensor(items).split(_BLOCK))
    return torch.cat([speaker(view)[0][0] for view in views]).numpy()


def examples(config: TrainConfig, game: Game) -> tuple[np.ndarray, np.ndarray]:
    """The messages of the corpus to imitate, with their items' places. Test items are left out."""
    if not isinstance(game.split, ListedSplit) or game.world.extra_columns:
        raise ValueError("imitate needs a world that can be listed, with one item for each meaning")
    path = Path(config.imitate)
    corpus = _numbered(RunFolder(path).language() if path.is_dir() else Corpus.load(path), game)
    messages, items = _messages_of(corpus, game), game.split.items.host
    if not (kept := shared_rows(items, corpus.meanings)).any():
        raise ValueError(f"{path} has no message for any of the training items")
    return places_in(items, corpus.meanings[kept]), messages[kept]


def _numbered(corpus: Corpus, game: Game) -> Corpus:
    """With the world's numbers for values, where a user's file has the values themselves."""
    values = getattr(game.world, "values", None)
    if corpus.world is not None or values is None or corpus.attribute_names != list(values):
        return corpus
    numbers = {name: {str(x): i for i, x in enumerate(known)} for name, known in values.items()}
    rows = [
        [
            numbers[name][checks.one_of(name, str(x), numbers[name])]
            for name, x in zip(values, row, strict=True)
        ]
        for row in corpus.meanings.tolist()
    ]
    return Corpus(rows, corpus.said, attribute_names=corpus.attribute_names)


def _messages_of(corpus: Corpus, game: Game) -> np.ndarray:
    names, channel, said = list(game.world.attributes), game.channel, corpus.said
    if corpus.attribute_names != names or corpus.meanings.dtype.kind not in "iu":
        raise ValueError(f"the corpus needs the columns {names}, holding whole numbers")
    symbols = said.symbols[np.unique(said.codes[said.codes != PAD])].tolist()
    allowed, longest = range(int(channel.eos), channel.vocab_size), said.lengths.max()
    shortest = 0 if channel.eos else channel.message_length
    if (
        any(s not in allowed for s in symbols)
        or not shortest <= said.lengths.min() <= longest <= channel.message_length
    ):
        raise ValueError(
            f"the corpus's messages must have {shortest} to {channel.message_length} symbols from "
            f"{allowed[0]} to {allowed[-1]}: set vocab_size, message_length and eos to suit"
        )
    padded = [x + [0] * (channel.message_length - len(x)) for x in corpus.messages]
    return np.array(padded, np.int64)


def _from_corpus(corpus: Corpus, game: Game, items: np.ndarray) -> np.ndarray:
    messages = _messages_of(corpus := _numbered(corpus, game), game)
    ids = row_ids(np.concatenate([corpus.meanings, items]))
    if len(np.unique(ids[: len(corpus)])) < len(corpus):
        raise ValueError("the teacher has several messages for one item")
    rows = np.full(ids.max() + 1, -1)
    rows[ids[: len(corpus)]] = np.arange(len(corpus))
    if (missing := (wanted := rows[ids[len(corpus) :]]) < 0).any():
        raise ValueError(
            f"the teacher has no message for {missing.sum():,} of the {game.split_name} items: "
            "give its run folder, whose speaker has one for each"
        )
    return messages[wanted]
