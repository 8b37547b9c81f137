"""Every built-in study, by name."""

from emcomm_baselines.studies import beyond, later_games, multi_entity, one_to_many, success_weight

STUDIES = {
    s.name: s
    for group in (one_to_many, success_weight, multi_entity, later_games, beyond)
    for s in group.STUDIES
}
