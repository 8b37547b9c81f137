"""Grid steps beside those of Akkerman, Le and Alhama's code, with 5 candidates.

`python -m benchmarks.grid GRID EGG [VIEW...]`, where the folders hold
`Lumalizer/Gridgame_Emnlp2024` and `facebookresearch/EGG`.
"""

import contextlib
import itertools
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.peers import imported
from benchmarks.timing import in_own_process, print_table, seconds
from benchmarks.training import our_step
from emcomm_baselines import TrainConfig, preset
from emcomm_baselines.cli.spreading import shares
from emcomm_baselines.training.loop import runs_of
from emcomm_envs.worlds.grid.world import GridWorld

_ENCODINGS = {
    "graph-edge": "edgeattr",
    "graph-posattr": "posattr",
    "graph-leaves": "leaves",
    "graph-functor": "functor",
    "image": "functor",
}
_WITH_FIVE_SEEDS = ("graph-edge", "graph-functor")
_NOT_FOR_TRAINING = [
    *(f"analysis.{name}" for name in ("analyze_experiment", "plot", "callbacks")),
    # Their repository imports these, and does not hold them.
    *(f"experiment.models.emecom_graph.{name}" for name in ("agents", "gs_graph2seq_wrapper")),
]


def their_step(folders: list[Path], view: str) -> Callable[[], None]:
    """With their loading of each batch, but not their drawing of distractors for each epoch."""
    theirs = imported("experiment.experiments", folders, _NOT_FOR_TRAINING)
    world, datasets = GridWorld(), sys.modules["data.datasets"]

    def picture(dataset: object, item: str) -> torch.Tensor:
        pixels = world.views["image"](world.from_string(item))["image"]
        return torch.from_numpy(pixels).movedim(-1, 0) / 255

    # Their silhouettes were not published, so ours stand in.
    datasets.ImageBuilder.assure_images = lambda builder: None
    datasets.ShapesPosImgDataset.load_image = picture
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("assets/shapes").mkdir(parents=True)
        for name in world.shape_names:
            Path(f"assets/shapes/{name}.png").touch()
        kind = "image" if view == "image" else "graph"
        options = theirs.Options(kind, game_size=5, node_encoding=_ENCODINGS[view])
        loader = theirs.get_dataloaders(options)[0]
    game = theirs.Experiment(options).get_game()
    optimiser = torch.optim.Adam(game.parameters())
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def step() -> None:
        optimiser.zero_grad()
        game(*next(batches))[0].backward()
        optimiser.step()

    return step


def _compared(folders: list[Path], view: str) -> list[str]:
    theirs = seconds(their_step(folders, view), budget=4)
    config = preset("grid", observation=view, device="cpu")
    cells = [f"`{view}`", f"{1e3 * theirs:.0f} ms"]
    ours = [_ours(config.changed(compile=False), 1), _ours(config, 1)]
    cells += [f"{1e3 * x:.1f} ms ({theirs / x:.1f}×)" for x in ours]
    if view not in _WITH_FIVE_SEEDS:
        return [*cells, ""]
    counts = [len(job) for job in shares(runs_of(config, range(5)))]  # as `emcomm train` has them
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(counts), context) as pool:
        five = max(pool.map(partial(_ours, config, ready=manager.Barrier(len(counts))), counts))
    return [*cells, f"{1e3 * five:.1f} ms ({5 * theirs / five:.1f}×)"]


def _ours(config: TrainConfig, n_seeds: int, ready: Any = None) -> float:
    step = our_step(config, n_seeds)
    step()
    if ready is not None:
        ready.wait()
    # We deal several batches at once, which a median of single steps would leave out.
    return seconds(lambda: [step() for _ in range(25)], least=1) / 25


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    header = "View", "Theirs", "Ours, uncompiled", "Ours", "Five seeds at once"
    folders, views = [Path(sys.argv[1], "src"), Path(sys.argv[2])], sys.argv[3:] or _ENCODINGS
    print_table(header, (in_own_process(_compared, folders, view) for view in views))
