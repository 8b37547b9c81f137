"""Greedy evaluation of a team, on the same rounds as `emcomm_envs.evaluate`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emcomm_baselines.agents.recurrent import GATES
from emcomm_baselines.agents.speaker import greedy
from emcomm_baselines.agents.stacked import take_rows
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.training.batches import candidates_by_ear, map_arrays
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
        self._block = max_items * game.n_variants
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
            candidates = candidates_by_ear(game, blocks[0])
            rows = candidates.reshape(-1, candidates.shape[-1])
            ids = row_ids(rows)
            pool = np.empty((ids.max() + 1, rows.shape[1]), np.int64)
            pool[ids] = rows
            picks = ids.reshape(candidates.shape[:-1]).swapaxes(0, 1)
            self._pool, self._picks = (torch.as_tensor(x, device=device) for x in (pool, picks))

    def __call__(self, team: Team, noisy: bool = True) -> list[Rounds]:
        """The rounds of each seed."""
        deal = self._deal_for(team, noisy)
        with _evaluating(team):
            if team.game.has_questions:
                said, heard, asked, answers = (
                    torch.cat(x, 1) for x in zip(*self._converse(team, deal), strict=True)
                )
            else:
                said, asked = self._speak(team), None
                heard = self.game.hear(deal, said)
                answers = torch.cat([x.argmax(-1) for x, _ in self._listen(team, heard)], 1)
        outcome = self.game.judge(deal, answers, said, heard, asked)
        judged = (
            outcome.correct,
            outcome.rewarded,
            self.game.groups.verdict(outcome.correct, deal.groups),
        )
        rarer = None if self.game.hears_alike else heard, deal.sources, asked, deal.needs, deal.cast
        columns: list[Any] = [
            x if x is None else x.cpu().numpy() for x in (said, answers, *judged, *rarer)
        ]
        each: list[Any] = [[x if x is None else x[i] for x in columns] for i in range(len(said))]
        return [Rounds(self.items, *row) for row in each]

    def scramble_resistance(self, team: Team, played: list[Rounds]) -> list[float]:
        """For each seed, over all of its listeners, with no other noise."""
        if team.game.has_questions:  # no one message to scramble
            return [math.nan] * len(played)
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

    def _views(
        self, view: View, items: Tensor, copies: int, hidden: int, together: int = 1
    ) -> Iterator[Parts]:
        width = sum(part.low.size for part in view.parts.values()) + 3 * hidden
        return (
            _shown(view, block, copies)
            for block in items.split(together * self._rows(copies * width * together))
        )

    def _speak(self, team: Team) -> Tensor:
        """`[seed, round, speaker, position]`"""
        if self._taught is not None:
            return self._taught[:, None].expand(len(team.seeds), -1, -1, -1)
        copies = len(team.seeds) * team.n_voices
        design = team.design
        width = design.hidden_size + design.message_length * design.vocab_size
        shown = self._deal.targets if self._deal.shown is None else self._deal.shown.flatten(0, 1)
        views = self._views(self.game.view, shown, copies, width, design.n_shown)
        said = torch.cat([team.speaker(view)[0] for view in views], dim=1)
        return team.by_speaker(said, self._cast(slice(None)))

    def _cast(self, rounds: slice) -> Tensor | None:
        return None if self._deal.cast is None else self._deal.cast[None, rounds]

    def _converse(self, team: Team, deal: Deal) -> Iterator[tuple[Tensor, ...]]:
        """In blocks: what was said, heard, asked and answered."""
        design, start = team.design, 0
        width = design.hidden_size + team.n_ears * design.listener_hidden_size
        for view in self._views(self.game.view, self._deal.targets, len(team.seeds), width):
            end = start + next(iter(view.values())).shape[1]
            round, *_, beliefs = team.converse(deal.at(np.s_[:, start:end]), view, greedy, greedy)
            yield round.said, round.heard, round.asked, beliefs[-1].argmax(-1)
            start = end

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
        listeners, design, copies = team.listeners, team.design, n_seeds * team.n_ears
        if self._pool is not None:
            views = self._views(view, self._pool, copies, design.item_embedding)
            encoded = torch.cat([listeners.encoder(view) for view in views], dim=1)
        kept = GATES.get(design.listener_network, 3 * design.message_length)
        width = kept * design.listener_hidden_size + design.n_candidates * design.item_embedding
        width += len(design.answer_sizes) * max(design.answer_sizes)
        if design.listener_network not in GATES:  # it reads one-hot symbols
            width += design.message_length * design.vocab_size
        size = self._rows(copies * width)
        for start in range(0, heard.shape[1], size):
            rounds, candidates = slice(start, start + size), None
            if self._picks is not None:
                candidates = take_rows(encoded, self._picks[:, rounds].repeat(n_seeds, 1, 1))
            logits = listeners.answer(
                listeners.read(team.by_listener(heard[:, rounds], self._cast(rounds))), candidates
            )
            yield (
                team.by_round(logits.log_softmax(-1), self._cast(rounds))[0],
                self._deal.solutions[rounds],
            )
