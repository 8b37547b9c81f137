"""Scores of a language, as plain functions of meanings and messages."""

from emcomm_envs.metrics.concepts import (
    concept_best_matching,
    conflict_count,
    context_independence,
    tree_reconstruction_error,
)
from emcomm_envs.metrics.disentanglement import bosdis, posdis
from emcomm_envs.metrics.form import (
    length_frequency_correlation,
    speaker_agreement,
    word_boundaries,
)
from emcomm_envs.metrics.information import (
    adjusted_mutual_information,
    ambiguity,
    message_entropy,
    mutual_information,
    synonymy,
)
from emcomm_envs.metrics.inputs import UndefinedScoreWarning
from emcomm_envs.metrics.listening import positive_listening, scramble_resistance
from emcomm_envs.metrics.topographic import topsim
from emcomm_envs.metrics.uncertainty import sampled_topsim, topsim_inference

__all__ = [
    "UndefinedScoreWarning",
    "adjusted_mutual_information",
    "ambiguity",
    "bosdis",
    "concept_best_matching",
    "conflict_count",
    "context_independence",
    "length_frequency_correlation",
    "message_entropy",
    "mutual_information",
    "posdis",
    "positive_listening",
    "sampled_topsim",
    "scramble_resistance",
    "speaker_agreement",
    "synonymy",
    "topsim",
    "topsim_inference",
    "tree_reconstruction_error",
    "word_boundaries",
]
