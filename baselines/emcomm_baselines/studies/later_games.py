"""A study for each of the papers behind dialogue, concepts and generations.

Their settings were fixed before any of their seeds was run.
"""

import math
from typing import Any

from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.study import Study
from emcomm_envs.arrays import row_ids
from emcomm_envs.metrics import message_entropy, mutual_information


def entropy_for_a_concept(run: RunFolder) -> float:
    """H(message | concept) in bits, over the ten rounds that each concept is evaluated in."""
    language = run.language()
    concepts = row_ids(language.meanings)[:, None]
    return message_entropy(language.said) - float(mutual_information(concepts, language.said)[0])


_VOCABULARIES: dict[str, tuple[dict[str, Any], float]] = {
    "64 and 64 symbols": (
        {"listener_vocab_size": 64, "vocab_size": 64, "speaker_memory": True},
        0.256,
    ),
    "3 and 12 symbols": ({"vocab_size": 12, "speaker_memory": True}, 0.385),
    "3 and 4 symbols, no memory": ({}, 0.744),
}
_CONCEPT_GAMES: dict[str, tuple[dict[str, Any], float, float]] = {
    "reference": ({"same_objects": True, "n_examples": 1}, 0.04, 7.3),
    "set reference": ({"same_objects": True}, 0.59, 3.9),
    "concept": ({}, 0.66, 2.4),
}


def _generations(count: int, steps: int, frozen: int) -> dict[str, Any]:
    """An epoch is one step."""
    replaced = {"reset_every": steps}
    return {
        "options": _OF_REN | {"epochs": count * steps, "eval_every": steps},
        "conditions": {
            "no resets": {},
            "new listeners": replaced | {"resets": "simultaneous"},
            "generations": replaced | {"resets": "generations", "frozen_steps": frozen},
        },
    }


_OF_REN = {
    **{"n_attributes": 2, "n_values": 8, "test_fraction": 0.125},
    # The paper has 15 candidates, but ours come from the target's split, and 8 items are held out.
    **{"task": "discriminate", "n_candidates": 8, "vocab_size": 8, "message_length": 2},
    **{"speaker_network": "lstm", "listener_network": "lstm", "hidden_size": 128},
    **{"batch_size": 64, "entropy_weight": 0.1, "appended_symbol": False, "baseline": "batch"},
    **{"precision": "float32", "stop_accuracy": None},
}

STUDIES = [
    Study(
        name="task-and-talk",
        description="Kottur et al.: fewer symbols and no memory make dialogue generalise.",
        preset="dialogue",
        options={"stop_accuracy": 1, "epochs": 3000},
        conditions={label: options for label, (options, _) in _VOCABULARIES.items()},
        published={k: {"test_accuracy": (x, math.nan)} for k, (_, x) in _VOCABULARIES.items()},
        measures=("test_accuracy", "train_accuracy", "reply_on_question", "question_on_reply"),
        first_seed=100,
    ),
    Study(
        name="concept-games",
        description="Mu and Goodman: sets and concepts make a language more systematic.",
        preset="concepts",
        options={"stop_accuracy": None, "epochs": 600, "eval_every": 1800},
        conditions={label: options for label, (options, *_) in _CONCEPT_GAMES.items()},
        published={
            label: {
                "adjusted_mutual_information": (shared, math.nan),
                "entropy_for_a_concept": (bits, math.nan),
            }
            for label, (_, shared, bits) in _CONCEPT_GAMES.items()
        },
        measures=("adjusted_mutual_information", entropy_for_a_concept, "test_reward"),
        first_seed=100,
    ),
    Study(
        name="generations",
        description="Ren et al.: speakers that first imitate the last generation raise TopSim.",
        **_generations(80, 3000, 200),
        measures=("topsim", "test_accuracy", "train_accuracy"),
        curves=("topsim",),
        first_seed=100,
        small=_generations(8, 600, 100),
    ),
]
