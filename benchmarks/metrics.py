"""Metrics beside emlangkit's and EGG's, on the same random languages.

`python -m benchmarks.metrics EMLANGKIT EGG`, where the first folder holds the `emlangkit` package
and the second `facebookresearch/EGG`.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import imported
from benchmarks.timing import print_table, seconds
from emcomm_envs import metrics


def rows(folders: list[Path]) -> Iterator[list[str]]:
    kit = imported("emlangkit.metrics", folders)
    egg = imported("egg.core.language_analysis", folders).Disent
    meant, said = (np.random.default_rng(n).integers(10, size=(10_000, n)) for n in (4, 5))
    tensors = torch.from_numpy(meant), torch.from_numpy(said)
    calls: dict[str, list[Callable[[], object]]] = {
        "TopSim, 1,000 items": [
            lambda: metrics.topsim(meant[:1000], said[:1000]),
            lambda: kit.compute_topographic_similarity(said[:1000], meant[:1000]),
        ],
        "PosDis": [
            lambda: metrics.posdis(meant, said),
            lambda: kit.compute_posdis(said, meant),
            lambda: egg.posdis(*tensors),
        ],
        "BosDis": [
            lambda: metrics.bosdis(meant, said),
            lambda: kit.compute_bosdis(said, meant),
            lambda: egg.bosdis(*tensors, 10),
        ],
        "Message entropy": [
            lambda: metrics.message_entropy(said),
            lambda: kit.compute_entropy(said),
        ],
        "Mutual information": [
            lambda: metrics.mutual_information(meant, said),
            lambda: kit.compute_mutual_information(said, meant),
        ],
    }
    for name, both in calls.items():
        ours, *others = (seconds(call, budget=0.5, least=1) for call in both)
        ratios = [f"{theirs / ours:,.0f}×" for theirs in others]
        yield [name, f"{1e3 * ours:.1f} ms", *ratios, *[""] * (2 - len(ratios))]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print_table(("Metric", "Ours", "emlangkit", "EGG"), rows([Path(x) for x in sys.argv[1:]]))
