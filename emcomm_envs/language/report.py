"""A language's report: one HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from emcomm_envs.arrays import row_ids
from emcomm_envs.language import plots
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.history import changes, examples
from emcomm_envs.language.scorecard import scorecard
from emcomm_envs.metrics.inputs import attribute_codes
from emcomm_envs.worlds import WORLDS, ListedWorld, World

MAX_ENTRIES, MAX_PICTURED_ENTRIES, _MAX_COLUMNS = 20_000, 5_000, 12
MAX_SECTIONS = 200

_READINGS = {
    "topsim": "Similar meanings get similar messages (−1 to 1)",
    "topsim_low": "95% interval, lower end",
    "topsim_high": "95% interval, upper end",
    "topsim_p": "Mantel test",
    "posdis": "Each position speaks of one attribute (0 to 1)",
    "bosdis": "Each symbol's count speaks of one attribute (0 to 1)",
    "context_independence": "Each concept has its own symbol (0 to 1)",
    "concept_best_matching": "A one-to-one glossary fits (0 to 1)",
    "conflict_count": "Symbols used against their usual value (0 is best)",
    "tree_reconstruction_error": "Not a sum of parts (0 is best)",
    "ambiguity": "One message, several meanings (0 to 1)",
    "synonymy": "One meaning, several messages (0 to 1)",
    "adjusted_mutual_information": "Messages match meanings beyond chance",
    "mutual_information": "Bits that a message gives about this attribute",
    "message_entropy": "Bits",
    "length_frequency_correlation": "Negative where common messages are short",
    "boundaries_per_message": "Word boundaries, by branching entropy",
}


def html_report(
    corpus: Corpus | Mapping[str, Corpus],
    title: str = "Language report",
    history: Sequence[Mapping[str, Any]] = (),
    facts: Mapping[str, Any] | None = None,
    by_step: Mapping[int, Corpus] | None = None,
    rounds: Sequence[Mapping[str, str]] = (),
    **score_options: Any,
) -> str:
    """Corpora by heading get a section each. `history` is a run's logged rows, and `facts` are
    shown under the title. `by_step` is the same language at earlier steps and at its last,
    and `rounds` are some rounds in words."""
    corpora = corpus if isinstance(corpus, Mapping) else {"": corpus}
    if len(corpora) > MAX_SECTIONS:
        raise ValueError(
            f"a report takes up to {MAX_SECTIONS} languages, not {len(corpora):,}: "
            "group by fewer columns, or use `emcomm score`"
        )
    sections = {
        heading: _section(one, () if i else history, score_options)
        for i, (heading, one) in enumerate(corpora.items())
    }
    stages = [changes(by_step), examples(by_step)] if by_step and len(by_step) > 1 else []
    source = resources.files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True).from_string(source)
    return page.render(
        title=title, facts=facts or {}, sections=sections, stages=stages, rounds=rounds
    )


def _section(
    corpus: Corpus, history: Sequence[Mapping[str, Any]], score_options: dict[str, Any]
) -> dict[str, Any]:
    card = scorecard(corpus, **score_options)
    figures = [plots.learning_curves(history)] if history else []
    if corpus.attribute_names and len(corpus) > 2:
        distances = {name: x for name, x in score_options.items() if name.endswith("_distance")}
        figures.append(plots.distance_plot(corpus, **distances))
    if "posdis" in card.scores:
        figures += [plots.position_information(corpus), plots.symbol_information(corpus)]
    scores = [
        (
            name,
            value,
            card.shuffled.get(name),
            _READINGS.get(name.replace("topsim/", "").partition("/")[0], ""),
        )
        for name, value in card.scores.items()
    ]
    notes = list(card.notes)
    return {
        "scores": scores,
        "figures": [(figure.axes[0].get_title(), _figure_url(figure)) for figure in figures],
        "dictionary": _dictionary(corpus, notes),
        "notes": notes,
    }


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _figure_url(figure: Figure) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        # As SVG text, a symbol in any script is drawn with the reader's own fonts.
        content = io.BytesIO()
        with mpl.rc_context({"svg.fonttype": "none"}):
            figure.savefig(content, format="svg")
    return _data_url("svg+xml", content)


def _picture_url(pixels: np.ndarray) -> str:
    content, image = io.BytesIO(), Image.fromarray(pixels.squeeze())
    image.thumbnail((64, 64))
    image.save(content, "png")
    return _data_url("png", content)


def _world(corpus: Corpus, notes: list[str]) -> World | None:
    if corpus.world not in WORLDS:
        return None
    try:
        return WORLDS[corpus.world](**corpus.world_options)
    except (ValueError, OSError, TypeError) as error:
        notes.append(f"The items are shown by number: {error}")
        return None


def _dictionary(corpus: Corpus, notes: list[str]) -> dict[str, Any]:
    """Each distinct pair of meaning and message, the commonest first."""
    codes = attribute_codes(corpus.meanings[:, :_MAX_COLUMNS])
    pairs = row_ids(np.hstack([codes, corpus.said.codes, np.zeros((len(corpus), 1), np.int64)]))
    _, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
    world = _world(corpus, notes)
    pictured = world if world and "image" in world.views and not world.extra_columns else None
    order = np.lexsort((firsts, -counts))[: MAX_PICTURED_ENTRIES if pictured else MAX_ENTRIES]
    if len(order) < len(firsts):
        notes.append(f"The dictionary has the {len(order):,} commonest of {len(firsts):,} entries")
    entries = corpus.take(firsts[order])
    header, meanings = (
        corpus.attribute_names[:_MAX_COLUMNS],
        entries.meanings[:, :_MAX_COLUMNS].tolist(),
    )
    if isinstance(world, ListedWorld):
        meanings = [list(world.spelt(item).values())[:_MAX_COLUMNS] for item in entries.meanings]
    elif world and world.extra_columns:
        header, meanings = ["item"], [[world.describe(item)] for item in entries.meanings]
    elif pictured:
        header, meanings = ["item"], [[pictured.describe(item)] for item in entries.meanings]
    rows = [
        [
            *(f"{x:.4g}" if isinstance(x, float) else str(x) for x in meaning),
            " ".join(map(str, message)),
            str(count),
        ]
        for meaning, message, count in zip(meanings, entries.messages, counts[order], strict=True)
    ]
    pictures = (
        [_picture_url(pictured.views["image"](item)["image"]) for item in entries.meanings]
        if pictured
        else []
    )
    return {"header": [*header, "message", "uses"], "rows": rows, "pictures": pictures}
