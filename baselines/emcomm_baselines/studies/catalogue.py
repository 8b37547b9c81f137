"""Every built-in study, by name."""

from emcomm_baselines.studies import multi_entity, one_to_many

STUDIES = {study.name: study for paper in (one_to_many, multi_entity) for study in paper.STUDIES}
