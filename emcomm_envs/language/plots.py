"""Pictures of a language, as matplotlib figures that need no pyplot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from emcomm_envs.language.corpus import Corpus
from emcomm_envs.metrics.disentanglement import positions, symbol_counts
from emcomm_envs.metrics.distances import Distance
from emcomm_envs.metrics.information import information_with
from emcomm_envs.metrics.inputs import as_language
from emcomm_envs.metrics.topographic import both_pairs, condensed

_MOST_COLUMNS, _MOST_ROWS, _SAMPLED_ITEMS = 20, 20, 1_000


def _figure(title: str, x_label: str, y_label: str = "") -> tuple[Figure, Any]:
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def position_information(corpus: Corpus) -> Figure:
    """The mutual information between each position's symbol and each attribute."""
    columns = positions(corpus.said)[: corpus.said.lengths.max()]
    return _information_map(corpus, "position", range(1, len(columns) + 1), columns)


def symbol_information(corpus: Corpus) -> Figure:
    """The mutual information between each symbol's count and each attribute."""
    columns = symbol_counts(corpus.said)
    return _information_map(corpus, "symbol", corpus.said.symbols.tolist(), columns)


def _short(label: Any) -> str:
    text = " ".join(str(label).split())
    text = text if len(text) <= 24 else f"{text[:23]}…"
    return text.replace("$", r"\$")  # a user's $ does not begin a formula


def _information_map(
    corpus: Corpus, unit: str, labels: Sequence[Any], columns: Iterable[np.ndarray]
) -> Figure:
    _, attributes = as_language(corpus.meanings, corpus.said, None)
    bits = np.reshape(
        [information_with(c, attributes) for c in columns], (-1, attributes.shape[1])
    ).T
    rows = np.sort(np.argsort(-bits.sum(axis=1), kind="stable")[:_MOST_ROWS])
    kept = np.sort(np.argsort(-bits.sum(axis=0), kind="stable")[:_MOST_COLUMNS])
    x_label = unit if len(kept) == len(labels) else f"the {len(kept)} most telling {unit}s"
    figure, axes = _figure(f"What each {unit} says about each attribute", x_label)
    if len(kept):
        kept = sorted(kept, key=lambda i: (isinstance(labels[i], str), labels[i]))  # type: ignore[assignment]
        shown = bits[np.ix_(rows, kept)]
        image = axes.imshow(shown, cmap="Blues", vmin=0, vmax=max(shown.max(), 1e-9), aspect="auto")
        figure.colorbar(image, label="bits")
        axes.set_xticks(
            range(len(kept)),
            [_short(labels[i]) for i in kept],
            fontsize=8,
            rotation=90 if any(len(_short(labels[i])) > 2 for i in kept) else 0,
        )
        axes.set_yticks(range(len(rows)), [_short(corpus.attribute_names[i]) for i in rows])
    return figure


def distance_plot(
    corpus: Corpus, meaning_distance: Distance | None = None, message_distance: Distance = "edit"
) -> Figure:
    """Message distance against meaning distance, for the pairs among up to 1,000 items."""
    sample = corpus.take(np.random.default_rng(0).permutation(len(corpus))[:_SAMPLED_ITEMS])
    meanings, distance = sample.comparable_meanings(meaning_distance)
    pairs = both_pairs(meanings, sample.said, distance, message_distance)
    x, y = (condensed(one, len(sample)) for one in pairs)
    figure, axes = _figure(
        "Do similar meanings get similar messages?", "meaning distance", "message distance"
    )
    levels, bands = np.unique(x, return_inverse=True)
    if len(levels) > 20:
        bands = np.unique(
            np.searchsorted(np.quantile(x, np.linspace(0, 1, 21)[1:-1]), x), return_inverse=True
        )[1]
    members = [bands == band for band in range(bands.max(initial=-1) + 1)]
    centres = [x[member].mean() for member in members]
    low, high = np.reshape([np.quantile(y[member], (0.1, 0.9)) for member in members], (-1, 2)).T
    axes.fill_between(centres, low, high, alpha=0.2, label="middle 80% of pairs")
    axes.plot(centres, [y[member].mean() for member in members], "o-", label="mean")
    axes.legend(frameon=False)
    return figure


def learning_curves(
    rows: Sequence[Mapping[str, Any]],
    names: Sequence[str] = ("train_accuracy", "test_accuracy", "topsim", "posdis", "bosdis"),
) -> Figure:
    """From the rows of a run's `metrics.jsonl`."""
    figure, axes = _figure("Learning curves", "step")
    for name in names:
        if points := [(row["step"], row[name]) for row in rows if row.get(name) is not None]:
            axes.plot(*np.transpose(points), marker="." if len(points) < 20 else "", label=name)
    if axes.lines:
        figure.legend(frameon=False, loc="outside lower center", ncols=3)
    return figure
