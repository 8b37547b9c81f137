"""How a language changed in the course of training."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from emcomm_envs.language.corpus import Corpus
from emcomm_envs.metrics import UndefinedScoreWarning

_SCORED_ITEMS, _SHOWN_ITEMS, _SHOWN_STEPS = 1_000, 10, 8


def changes(languages: Mapping[int, Corpus]) -> list[dict[str, Any]]:
    """A row for each step, from languages of the same items in the same order."""
    said = {step: list(map(tuple, corpus.messages)) for step, corpus in languages.items()}
    last, before, rows = said[max(said)], None, []
    sample = np.random.default_rng(0).permutation(len(last))[:_SCORED_ITEMS]

    def alike(first: list[Any], second: list[Any]) -> float:
        return float(np.mean([a == b for a, b in zip(first, second, strict=True)]))

    for step, corpus in sorted(languages.items()):
        with warnings.catch_warnings(action="ignore", category=UndefinedScoreWarning):
            topsim = corpus.take(sample).topsim().value
        rows.append(
            {
                "step": step,
                "different messages": len(set(said[step])),
                "mean length": float(np.average(corpus.said.lengths, weights=corpus.frequencies)),
                "topsim": topsim,
                "same as the step before": alike(said[step], before) if before else None,
                "same as at the end": alike(said[step], last),
            }
        )
        before = said[step]
    return rows


def examples(languages: Mapping[int, Corpus]) -> list[dict[str, str]]:
    """What was said for a few items, at a few evenly spread steps."""

    def spread(count: int, most: int) -> np.ndarray:
        return np.unique(np.linspace(0, count - 1, most).round().astype(int))

    steps = [sorted(languages)[i] for i in spread(len(languages), _SHOWN_STEPS)]
    rows = spread(len(languages[steps[0]]), _SHOWN_ITEMS)
    columns = {"item": languages[steps[0]].meanings[rows].tolist()}
    columns |= {f"step {step}": languages[step].take(rows).messages for step in steps}
    return [{k: " ".join(map(str, x[i])) for k, x in columns.items()} for i in range(len(rows))]
