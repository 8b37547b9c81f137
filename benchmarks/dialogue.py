"""A dialogue step beside that of Kottur, Moura, Lee and Batra's code, at their sizes.

`python -m benchmarks.dialogue FOLDER`, where the folder holds `batra-mlp-lab/lang-emerge`.
"""

import contextlib
import io
import sys
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.peers import imported
from benchmarks.timing import print_table, seconds
from benchmarks.training import our_step
from emcomm_baselines import preset


def their_step(folder: Path) -> Callable[[], None]:
    """Without the evaluation of every item that their loop adds to each step."""
    sys.argv = ["train", "-dataset", str(folder / "data/toy64_split_0.8.json")]
    # It has a module called html, for pages that this does not write.
    options, loading, bots = (
        imported(name, [folder], without=["html"]) for name in ("options", "dataloader", "chatbots")
    )
    with contextlib.redirect_stdout(io.StringIO()):
        options = options.read()
        data = loading.Dataloader(options)
        team = bots.Team(data.params | options)
    optimiser = torch.optim.Adam([*team.aBot.parameters(), *team.qBot.parameters()])

    def step() -> None:
        items, tasks, labels = data.getBatch(options["batchSize"])
        team.forward(items, tasks)
        team.backward(optimiser, labels, 0)
        optimiser.step()

    return step


if __name__ == "__main__":
    theirs = seconds(their_step(Path(sys.argv[1])))
    alike = {"hidden_size": 50, "batch_size": 1000}
    sizes = {
        "their sizes": alike,
        "the same, compiled": alike | {"compile": True},
        "the preset": {},
    }
    ours = {name: seconds(our_step(preset("dialogue", **x))) for name, x in sizes.items()}
    rows = (
        (k, f"{1e3 * x:.1f} ms", f"{1e3 * theirs:.1f} ms", f"{theirs / x:.1f}×")
        for k, x in ours.items()
    )
    print_table(("Ours at", "Ours", "Theirs", "Faster by"), rows)
