"""Every score that a corpus allows, each beside its value for a shuffled language."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from emcomm_envs import checks, metrics
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.metrics.distances import LONG_MESSAGE, Distance

_OF_CATEGORIES: dict[str, Callable[[Any, Any], float]] = {
    "posdis": metrics.posdis,
    "bosdis": metrics.bosdis,
    "context_independence": metrics.context_independence,
    "concept_best_matching": metrics.concept_best_matching,
    "conflict_count": metrics.conflict_count,
    "tree_reconstruction_error": metrics.tree_reconstruction_error,
    "ambiguity": metrics.ambiguity,
    "synonymy": metrics.synonymy,
    "adjusted_mutual_information": metrics.adjusted_mutual_information,
}
_OF_MESSAGES: dict[str, Callable[[Any, Any], float]] = {
    "n_messages": lambda said, _: len(said),
    "mean_length": lambda said, weights: float(np.average(said.lengths, weights=weights)),
    "message_entropy": lambda said, weights: metrics.message_entropy(said, frequencies=weights),
    "length_frequency_correlation": lambda said, weights: metrics.length_frequency_correlation(
        said, frequencies=weights
    ),
    "boundaries_per_message": lambda said, _: float(
        metrics.word_boundaries(said).sum() / len(said)
    ),
}
_MOST_SHUFFLES, _SHUFFLED_ROWS = 20, 10_000


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    meaning_distance: Distance | None = None
    """For TopSim: hamming (the default), euclidean or cosine."""
    message_distance: Distance = "edit"
    """For TopSim: edit, edit-max, levenshtein or hamming."""
    correlation: Literal["spearman", "pearson"] = "spearman"
    seed: int = 0
    """For shuffles, resampling and sampling."""


@dataclass(frozen=True)
class Scorecard:
    scores: dict[str, float]
    shuffled: dict[str, float]
    """The same scores with messages dealt to meanings at random: what chance and bias give."""
    notes: list[str]
    """Why a score is undefined, and what was sampled."""

    def as_dict(self) -> dict[str, Any]:
        return {**self.scores, "shuffled": self.shuffled, "notes": self.notes}


def scorecard(corpus: Corpus, **given: Any) -> Scorecard:
    """The options are those of `ScoreOptions`."""
    checks.known_options(given, [field.name for field in fields(ScoreOptions)])
    options, said, weights = ScoreOptions(**given), corpus.said, corpus.frequencies
    shuffles: list[dict[str, float]] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", metrics.UndefinedScoreWarning)
        scores = _against_meanings(corpus, options, infer=True) if corpus.attribute_names else {}
        scores |= {name: score(said, weights) for name, score in _OF_MESSAGES.items()}
        notes = list(dict.fromkeys(str(warning.message) for warning in caught))
        random = np.random.default_rng(options.seed)
        count = min(max(_SHUFFLED_ROWS // len(corpus), 1), _MOST_SHUFFLES)
        # Chance is known well enough from a sample, which spares long messages most of their time.
        limits = {"max_items": 5_000} if said.codes.shape[1] > LONG_MESSAGE else {}
        for _ in range(count if corpus.attribute_names else 0):
            dealt = said.take(random.permutation(len(corpus)))
            mixed = Corpus(corpus.meanings, dealt, **corpus.details)
            shuffles.append(_against_meanings(mixed, options, False, **limits))
    if weights is not None:
        notes.append(
            "mean_length, message_entropy and length_frequency_correlation use the rows' "
            "frequencies, and the other scores count each row once"
        )
    if "topsim_items" in scores:
        notes.append(
            f"TopSim was sampled: {scores['topsim_items']:,} of {len(corpus):,} items, "
            f"standard error {scores['topsim_error']:.4f}"
        )
    if corpus.attribute_names and "posdis" not in scores:
        notes.append("The meanings are continuous, so scores that need categories are left out")
    shuffled = {
        name: float(np.mean([one.get(name, math.nan) for one in shuffles]))
        for name in (shuffles[0] if shuffles else ())
    }
    return Scorecard(scores, shuffled, notes)


def score_names(attributes: Iterable[str], categorical: bool) -> list[str]:
    """What a scorecard has beyond `Corpus.scores`."""
    of_meanings = [*_OF_CATEGORIES, *(f"mutual_information/{name}" for name in attributes)]
    return ["topsim_low", "topsim_high", "topsim_p", *_OF_MESSAGES, *of_meanings * categorical]


def one_score(corpus: Corpus, name: str) -> float:
    """One value of the scorecard, without the cost of the others where it can do without them."""
    if name in _OF_MESSAGES:
        return _OF_MESSAGES[name](corpus.said, corpus.frequencies)
    if name in _OF_CATEGORIES and corpus.is_categorical:
        return _OF_CATEGORIES[name](corpus.meanings, corpus.said)
    return _against_meanings(corpus, ScoreOptions(), name.startswith("topsim_")).get(name, math.nan)


def _against_meanings(
    corpus: Corpus, options: ScoreOptions, infer: bool = False, **limits: int
) -> dict[str, float]:
    meanings, distance = corpus.comparable_meanings(options.meaning_distance)
    how = options.message_distance, options.correlation
    estimate = corpus.topsim(options.meaning_distance, *how, seed=options.seed, **limits)
    scores = {"topsim": estimate.value}
    if infer:
        found = metrics.topsim_inference(
            meanings, corpus.said, distance, *how, seed=options.seed, estimate=estimate
        )
        scores |= {"topsim_low": found.low, "topsim_high": found.high, "topsim_p": found.p_value}
        scores |= estimate.sampling(len(corpus))
    if not corpus.is_categorical:
        return scores
    scores |= {name: score(meanings, corpus.said) for name, score in _OF_CATEGORIES.items()}
    shared = metrics.mutual_information(meanings, corpus.said).tolist()
    names = (f"mutual_information/{name}" for name in corpus.attribute_names)
    return scores | dict(zip(names, shared, strict=True)) | corpus.script_scores()
