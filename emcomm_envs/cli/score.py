"""`emcomm score FILE`"""

import math
from dataclasses import dataclass

import tyro

from emcomm_envs.cli.corpus_flags import CorpusFlags
from emcomm_envs.cli.display import print_table, shown
from emcomm_envs.language.scorecard import ScoreOptions, scorecard
from emcomm_envs.storage import to_json


@dataclass(frozen=True, kw_only=True)
class Arguments(CorpusFlags):
    """Score a language, beside what a shuffled one scores."""

    json: bool = False
    """Print JSON, with null for an undefined score."""


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm score")
    groups = asked.corpora()
    cards = {key: scorecard(corpus, **asked.only(ScoreOptions)) for key, corpus in groups.items()}
    attributes = next(iter(groups.values())).attribute_names
    if asked.json:
        rows = [
            ({"group": dict(zip(asked.group_by, key, strict=True))} if key else {})
            | card.as_dict()
            | {"attributes": attributes}
            for key, card in cards.items()
        ]
        print(to_json(rows if asked.group_by else rows[0], indent=2))
        return

    more = f" and {len(attributes) - 20} more" if len(attributes) > 20 else ""
    print(f"Attributes: {shown(', '.join(attributes[:20])) or 'none'}{more}\n")
    if asked.group_by:
        names = list({name: None for card in cards.values() for name in card.scores})

        def cell(scores: dict[str, float], shuffled: dict[str, float], name: str) -> str:
            beside = f" ({shown(shuffled[name])})" if name in shuffled else ""
            return shown(scores.get(name)) + beside

        lines = (
            (*key, *(cell(c.scores, c.shuffled, n) for n in names)) for key, c in cards.items()
        )
        print_table((*asked.group_by, *names), lines, wide=True)
        print("\nValues for shuffled languages are in brackets.")
    else:
        card = cards[()]
        defined = {name: x for name, x in card.scores.items() if not math.isnan(x)}
        print_table(
            ("score", "value", "shuffled"),
            ((name, value, card.shuffled.get(name, "")) for name, value in defined.items()),
        )
    for note in {note: None for card in cards.values() for note in card.notes}:
        print(f"note: {note}")
