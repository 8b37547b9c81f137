"""Greedy evaluation of a team, on the same rounds as `emcomm_envs.evaluate`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from emcomm_baselines.agents.recurrent import GATES
from emcomm_baselines.agents.stacked import take_rows
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import map_arrays
from emcomm_baselines.training.teacher import taught_messages
from emcomm_baselines.training.team import Team
from emcomm_envs import Game
from emcomm_envs.arrays import row_ids
from emcomm_envs.game import Deal
from emcomm_envs.language.rounds import Rounds
from emcomm_envs.metrics.listening import resistance, scrambled
from emcomm_envs.worlds.views import View

Parts = dict[str, Tensor]

_BLOCK_FLOATS = {"cpu": 2**22, "cuda": 2**28}
_MOST_SHARING_ROUNDS, _FEWEST_SETS = 512, 64


@contextmanager
def _evaluating(team: Team) -> Iterator[None]:
    team.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        team.train()


def _shown(view: View, items: Tensor, copies: int) -> Parts:
    return {name: x.expand(copies, *x.shape) for name, x in view(items).items()}


class Examiner:
    """Plays each item of a split once, with hard symbols and stored batch-norm statistics."""

    def __init__(
        self, config: TrainConfig, game: Game, max_items: int, device: torch.device
    ) -> None:
        self.game = game
        self._budget = _BLOCK_FLOATS[device.type]
        # Shared candidates make the figures noisier, so they are used only where they must be.
        encoded = game.split.size * game.audience.size * config.item_embedding
        self._sharing = config.shared_candidates and (
            game.task.n_candidates > 100 or encoded > 2**28
        )
        self._block = max_items
        if self._sharing:
            n_rounds = min(game.split.size, max_items)
            self._block = min(_MOST_SHARING_ROUNDS, -(-n_rounds // _FEWEST_SETS))
        blocks = list(game.survey(self._block, max_items, shared=self._sharing))
        self.items = np.concatenate([block.targets for block in blocks])
        needed = blocks if self._sharing else [block._replace(candidates=None) for block in blocks]
        self._blocks: list[Deal] = [
            map_arrays(lambda x: torch.as_tensor(x, device=device), b) for b in needed
        ]
        columns = zip(*(block._replace(candidates=None) for block in self._blocks), strict=True)
        self._deal = Deal._make(None if one[0] is None else torch.cat(one) for one in columns)
        if blocks[0].candidates is not None and game.reads_rounds:
            if self._sharing:
                raise ValueError("a reward of your own needs each round's own candidates")
            self._deal = self._deal._replace(
                candidates=torch.as_tensor(blocks[0].candidates, device=device)
            )
        self._taught = self._pool = self._picks = None
        if config.teacher is not None:
            self._taught = torch.as_tensor(taught_messages(config, game, self.items), device=device)
        if blocks[0].candidates is not None and not self._sharing:
            # An item is a candidate many times over, and is encoded once.
            rows = blocks[0].candidates.reshape(-1, self.items.shape[1])
            ids = row_ids(rows)
            pool = np.empty((ids.max() + 1, rows.shape[1]), np.int64)
            pool[ids] = rows
            picks = ids.reshape(blocks[0].candidates.shape[:-1]).swapaxes(0, 1)
            self._pool, self._picks = (torch.as_tensor(x, device=device) for x in (pool, picks))

    def __call__(self, team: Team, noisy: bool = True) -> list[Rounds]:
        """The rounds of each seed."""
        deal = self._deal_for(team, noisy)
        with _evaluating(team):
            said = self._speak(team)
            heard = self.game.hear(deal, said)
            answers = torch.cat([beliefs.argmax(-1) for beliefs, _ in self._listen(team, heard)], 1)
        outcome = self.game.judge(deal, answers, said, heard)
        judged = (
            outcome.correct,
            outcome.rewarded,
            self.game.groups.verdict(outcome.correct, deal.groups),
        )
        columns = [x.cpu().numpy() for x in (said, answers, *judged)]
        return [Rounds(self.items, *row) for row in zip(*columns, strict=True)]

    def scramble_resistance(self, team: Team, played: list[Rounds]) -> list[float]:
        """For each seed, over all of its listeners, with no other noise."""
        said, eos = (
            np.stack([rounds.said for rounds in played]),
            0 if self.game.channel.eos else None,
        )
        mixed = np.stack([scrambled(one.reshape(-1, one.shape[-1]), eos, seed=0) for one in said])
        deal, chances = self._deal_for(team, noisy=False), []
        with _evaluating(team):
            for messages in (said, mixed.reshape(said.shape)):
                heard = self.game.hear(deal, torch.as_tensor(messages, device=deal.targets.device))
                right = [team.log_probability(*block) for block in self._listen(team, heard)]
                chances.append(torch.cat(right, 1).double().exp().cpu().numpy())
        return [resistance(*pair) for pair in zip(*chances, strict=True)]

    def _deal_for(self, team: Team, noisy: bool) -> Deal:
        deal = self._deal if noisy else self._deal.without_noise()
        return map_arrays(lambda part: part.expand(len(team.seeds), *part.shape), deal)

    def _rows(self, floats_per_row: int) -> int:
        return max(1, self._budget // floats_per_row)

    def _views(self, view: View, items: Tensor, copies: int, hidden: int) -> Iterator[Parts]:
        width = sum(part.low.size for part in view.parts.values()) + 3 * hidden
        return (_shown(view, block, copies) for block in items.split(self._rows(copies * width)))

    def _speak(self, team: Team) -> Tensor:
        """`[seed, round, speaker, position]`"""
        if self._taught is not None:
            return self._taught[:, None].expand(len(team.seeds), -1, -1, -1)
        copies = len(team.seeds) * team.n_speakers
        design = team.design
        width = design.hidden_size + design.message_length * design.vocab_size
        views = self._views(self.game.view, self._deal.targets, copies, width)
        return team.by_speaker(torch.cat([team.speaker(view)[0] for view in views], dim=1))

    def _listen(self, team: Team, heard: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """In blocks, log probabilities `[seed, round, listener, entry, value]` and solutions."""
        view, n_seeds = self.game.listener_view, len(team.seeds)
        if self._sharing:
            for deal, block in zip(self._blocks, heard.split(self._block, 1), strict=True):
                assert deal.candidates is not None
                pools = {
                    name: x.flatten(0, 1)
                    for name, x in _shown(view, deal.candidates[0], n_seeds).items()
                }
                own = (
                    _shown(view, deal.targets, n_seeds),
                    deal.solutions.expand(n_seeds, -1, -1, -1),
                )
                yield team.listen(block, pools, own)[0], deal.solutions
            return
        listeners, design, copies = team.listeners, team.design, n_seeds * team.n_listeners
        if self._pool is not None:
            views = self._views(view, self._pool, copies, design.item_embedding)
            encoded = torch.cat([listeners.encoder(view) for view in views], dim=1)
        kept = GATES.get(design.listener_network, 3 * design.message_length)
        width = kept * design.listener_hidden_size + design.n_candidates * design.item_embedding
        width += len(design.answer_sizes) * max(design.answer_sizes)
        if listeners.network is not None:  # it reads one-hot symbols
            width += design.message_length * design.vocab_size
        size = self._rows(copies * width)
        for start in range(0, heard.shape[1], size):
            rounds, candidates = slice(start, start + size), None
            if self._picks is not None:
                candidates = take_rows(encoded, self._picks[:, rounds].repeat(n_seeds, 1, 1))
            logits = listeners.answer(
                listeners.read(team.by_listener(heard[:, rounds])), candidates
            )
            yield team.by_round(logits.log_softmax(-1))[0], self._deal.solutions[rounds]
