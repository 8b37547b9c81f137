"""The supervised phase: newcomers imitate the last generation, or the first agents a corpus.

Generations follow Ren, Guo, Labeau, Cohen and Kirby, *Compositional Languages Emerge in a Neural
Iterated Learning Model*.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from emcomm_baselines.estimators.base import sample
from emcomm_baselines.training.batches import Batch, Dealer
from emcomm_baselines.training.team import Team
from emcomm_envs import noise
from emcomm_envs.settings import Settings

Lessons = Callable[[Tensor], tuple[Batch, Tensor]]
"""From keys `[seed, round]` to a batch, and its messages `[seed, round, speaker, position]`."""


def _keys(team: Team, step: int, count: int, stream: int) -> Tensor:
    """`[seed, count]`, apart from those of any round that is played."""
    seeds = torch.tensor(team.seeds, device=next(team.parameters()).device)
    own = noise.integers(noise.round_keys(seeds, torch.full_like(seeds, step)), noise.IMITATION, 2)
    return noise.round_keys(own[:, stream, None], torch.arange(count, device=seeds.device))


@torch.no_grad()
def from_speakers(config: Settings, team: Team, dealer: Dealer, step: int) -> Lessons:
    """A sample of what the speakers say now, about training items."""
    keys = _keys(team, step, config.imitation_pairs, stream=0)
    batch = dealer.of(keys, team.game.split.draw(keys))
    said, _ = team.speak(
        batch, lambda logits, i: sample(logits.softmax(-1), batch.speaker_noise[:, :, i, :1])
    )

    def lessons(lots: Tensor) -> tuple[Batch, Tensor]:
        picks = lots % config.imitation_pairs
        chosen = keys.take_along_dim(picks, dim=1)
        return dealer.of(chosen, team.game.split.draw(chosen)), said.take_along_dim(
            picks[..., None, None], dim=1
        )

    return lessons


def from_corpus(team: Team, dealer: Dealer, places: Tensor, messages: Tensor) -> Lessons:
    """Each message is for the training item at its place."""

    def lessons(lots: Tensor) -> tuple[Batch, Tensor]:
        picks = lots % len(places)
        said = messages[picks][:, :, None].expand(-1, -1, team.n_speakers, -1)
        return dealer.of(lots, places[picks][..., None]), said

    return lessons


def losses(
    config: Settings, team: Team, lessons: Lessons, step: int, listeners_too: bool
) -> Iterator[Tensor]:
    """For each step of the phase, the cross entropy of the messages, and perhaps of the answers."""
    size, game = config.imitation_batch, team.game
    for keys in _keys(team, step, config.imitation_steps, stream=1).unbind(1):
        batch, said = lessons(noise.integers(keys, noise.IMITATION, size))
        log_probs = team.speak(batch, team.forcing(said))[1].log_softmax(-1)
        spoken = game.channel.spoken(said)
        loss = -(
            (log_probs.gather(-1, said[..., None])[..., 0] * spoken).sum(-1) / spoken.sum(-1)
        ).sum(-1)
        if listeners_too:
            beliefs = team.hear(game.hear(batch.deal, said), batch)[-1]
            loss = loss + team.cross_entropy(beliefs, batch.deal.solutions).sum(-1)
        yield loss.mean(1)
