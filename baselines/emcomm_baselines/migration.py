"""How the options of runs in format 1 are spelt today, and where those runs are filed."""

from typing import Any

_ADVANTAGES = ("advantage", "listener_advantage")
_PAPERS_LOSS = {"advantage": "raw", "appended_symbol": True}
_FIRST_LOSS = {"advantage": "scaled", "appended_symbol": False}


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 appended no symbol, and its standardised advantage is today's scaled one.

    Its features world trained on a tenth of the classes, however few they were, and its table
    world had fewer doubts.
    """
    renamed = {name: "scaled" for name in _ADVANTAGES if stored.get(name) == "standardised"}
    options = stored | renamed | {"appended_symbol": False}
    if stored.get("world") == "table":
        options["strict"] = False
    if stored.get("world") == "features" and stored.get("class_fraction") is None:
        options["class_fraction"] = "paper"
    return _swapped_under_gumbel(options, _FIRST_LOSS, _PAPERS_LOSS)


def as_filed(options: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """What names a run's folder: the options that differ from format 1's defaults, in its words.

    So neither a new option nor a new default gives an old run's folder to another run.
    """
    options, defaults = (
        _swapped_under_gumbel(options, _PAPERS_LOSS, _FIRST_LOSS),
        defaults | _FIRST_LOSS,
    )
    changes = {name: value for name, value in options.items() if value != defaults[name]}
    if options["world"] == "features" and options["class_fraction"] in (None, "paper"):
        changes.pop("class_fraction", None)
        changes |= {} if options["class_fraction"] else {"class_fraction": "by count"}
    words = {"scaled": "standardised", "standardised": "centred"}
    return changes | {x: words.get(changes[x], changes[x]) for x in _ADVANTAGES if x in changes}


def _swapped_under_gumbel(
    options: dict[str, Any], old: dict[str, Any], new: dict[str, Any]
) -> dict[str, Any]:
    """Gumbel-softmax reads neither option, so its runs are the same under both defaults."""
    unread = options.get("estimator") == "gumbel" and old.items() <= options.items()
    return options | new if unread else options
