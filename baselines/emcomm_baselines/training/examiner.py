"""Greedy evaluation of a team, on the same rounds as `emcomm_envs.evaluate`."""

import numpy as np
import torch
from torch import Tensor

from emcomm_baselines.agents.stacked import take_rows
from emcomm_baselines.training.batches import map_arrays
from emcomm_baselines.training.team import Team
from emcomm_envs import Game
from emcomm_envs.arrays import row_ids
from emcomm_envs.game import Deal
from emcomm_envs.language.rounds import Rounds

_BLOCK_FLOATS = {"cpu": 2**22, "cuda": 2**28}


class Examiner:
    """Plays each item of a split once, with hard symbols and stored batch-norm statistics."""

    def __init__(self, game: Game, max_items: int, device: torch.device) -> None:
        self.game = game
        self._budget = _BLOCK_FLOATS[device.type]
        [deal] = game.survey(max_items, max_items)
        self.items = deal.targets
        self._pool = self._picks = None
        if deal.candidates is not None:
            # An item is a candidate many times over, and is encoded once.
            rows = deal.candidates.reshape(-1, deal.candidates.shape[-1])
            ids = row_ids(rows)
            pool = np.empty((ids.max() + 1, rows.shape[1]), np.int64)
            pool[ids] = rows
            picks = ids.reshape(deal.candidates.shape[:-1]).swapaxes(0, 1)
            self._pool, self._picks = (torch.as_tensor(x, device=device) for x in (pool, picks))
        self._deal: Deal = map_arrays(
            lambda part: torch.as_tensor(part, device=device), deal._replace(candidates=None)
        )

    @torch.no_grad()
    def __call__(self, team: Team) -> list[Rounds]:
        """The rounds of each seed."""
        team.eval()
        try:
            messages = self._speak(team)
            answers = self._answer(team, self.game.channel.transmit(messages))
        finally:
            team.train()
        deal = map_arrays(lambda part: part.expand(len(team.seeds), *part.shape), self._deal)
        columns = [x.cpu().numpy() for x in (messages, answers, *self.game.score(deal, answers))]
        return [Rounds(self.items, *row) for row in zip(*columns, strict=True)]

    def _rows(self, floats_per_row: int) -> int:
        return max(1, self._budget // floats_per_row)

    def _views(self, items: Tensor, copies: int, hidden: int) -> "map[dict[str, Tensor]]":
        def view(block: Tensor) -> dict[str, Tensor]:
            return {name: x.expand(copies, *x.shape) for name, x in self.game.view(block).items()}

        width = sum(part.low.size for part in self.game.view.parts.values()) + 3 * hidden
        return map(view, items.split(self._rows(copies * width)))

    def _speak(self, team: Team) -> Tensor:
        views = self._views(self._deal.targets, len(team.seeds), team.design.hidden_size)
        return torch.cat([team.speaker(view)[0] for view in views], dim=1)

    def _answer(self, team: Team, heard: Tensor) -> Tensor:
        listeners, design = team.listeners, team.design
        copies = len(team.seeds) * team.n_listeners
        if listeners.encoder is not None:
            assert self._pool is not None
            views = self._views(self._pool, copies, design.item_embedding)
            encoded = torch.cat([listeners.encoder(view) for view in views], dim=1)
        width = 3 * design.listener_hidden_size + design.n_candidates * design.item_embedding
        size, answers = self._rows(copies * width), []
        for start in range(0, heard.shape[1], size):
            block, candidates = slice(start, start + size), None
            if self._picks is not None:
                candidates = take_rows(encoded, self._picks[:, block].repeat(len(team.seeds), 1, 1))
            logits = listeners.answer(listeners.read(team.broadcast(heard[:, block])), candidates)
            answers.append(team.by_round(logits)[0].argmax(-1))
        return torch.cat(answers, dim=1)
