"""A REINFORCE step at the one-to-many paper's size, beside the same loss over EGG's modules.

`python -m benchmarks.egg EGG [N_LISTENERS...]`, where the folder holds `facebookresearch/EGG`.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.nn import functional as F

from benchmarks.peers import imported
from benchmarks.timing import in_own_process, print_table, seconds
from benchmarks.training import our_step, product_seconds
from emcomm_baselines import TrainConfig, preset
from emcomm_baselines.devices import usable_precision


class _Layer(nn.Linear):
    def forward(self, x: Tensor, *_: object) -> Tensor:
        return super().forward(x)


def their_step(folder: Path, config: TrainConfig) -> Callable[[], None]:
    """In float32. Past 10 listeners it takes the batch in pieces, to fit in memory."""
    core, game, hidden = imported("egg.core", [folder]), config.game(), config.hidden_size
    sizes, channel = game.task.answer_sizes, game.channel
    speaker = core.RnnSenderReinforce(
        _Layer(sum(sizes), hidden),
        *(channel.vocab_size, config.speaker_embedding, hidden, channel.message_length),
        cell="gru",
    )
    heard = channel.vocab_size, config.listener_embedding, hidden
    listeners = nn.ModuleList(
        core.RnnReceiverDeterministic(_Layer(hidden, sum(sizes)), *heard, cell="gru")
        for _ in range(config.n_listeners)
    )
    optimiser = torch.optim.Adam([*speaker.parameters(), *listeners.parameters()])
    batch = torch.randint(sizes[0], (config.batch_size, len(sizes)))

    def loss(items: Tensor) -> Tensor:
        messages, said, entropy = speaker(F.one_hot(items, sizes[0]).flatten(1).float())
        lengths = torch.full((len(items),), messages.shape[1])
        total = -config.entropy_weight * entropy.mean()
        for listener in listeners:
            logits = listener(messages, lengths=lengths)[0].unflatten(1, (len(sizes), -1))
            belief = Categorical(logits=logits, validate_args=False)
            answers = belief.sample()
            cost = -config.cross_entropy_weight * belief.log_prob(items).mean(1)
            reward = (answers == items).all(1).float() - cost.detach()
            acted = belief.log_prob(answers).sum(1) + said.sum(1) / len(listeners)
            total = total + (cost - (reward - reward.mean()) * acted).mean()
        return total

    def step() -> None:
        optimiser.zero_grad()
        for items in batch.chunk(max(1, config.n_listeners // 10)):
            loss(items).backward()
        optimiser.step()

    return step


def _timed(folder: Path | None, config: TrainConfig) -> float:
    return seconds(their_step(folder, config) if folder else our_step(config), least=2)


def rows(folder: Path, counts: list[int]) -> Iterator[list[str]]:
    warnings.filterwarnings("ignore", ".*no native bfloat16")
    precisions = {usable_precision(torch.device("cpu"), x) for x in ("bfloat16", "float32")}
    for count in counts:
        config = preset("attributes", n_listeners=count, device="cpu")
        theirs = in_own_process(_timed, folder, config)
        for precision in sorted(precisions):
            chosen = config.changed(precision=precision)
            ours = in_own_process(_timed, None, chosen)
            times = (f"{x:.2f} s" for x in (theirs, ours, product_seconds(chosen)))
            yield [str(count), precision, *times, f"{theirs / ours:.1f}×"]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    header = "Listeners", "Our precision", "EGG", "Ours", "Our products alone", "Faster by"
    print_table(header, rows(Path(sys.argv[1]), [int(x) for x in sys.argv[2:]] or [1, 10, 50]))
