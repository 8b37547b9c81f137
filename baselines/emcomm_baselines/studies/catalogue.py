"""Every built-in study, by name."""

from emcomm_baselines.studies import beyond, multi_entity, one_to_many, success_weight

STUDIES = {
    s.name: s
    for group in (one_to_many, success_weight, multi_entity, beyond)
    for s in group.STUDIES
}
