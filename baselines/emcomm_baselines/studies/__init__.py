"""Studies: conditions × seeds over the ordinary training configuration."""

from emcomm_baselines import train as train  # says what to install if torch is missing
from emcomm_baselines.studies.catalogue import STUDIES
from emcomm_baselines.studies.runner import run_study
from emcomm_baselines.studies.study import Study

__all__ = ["STUDIES", "Study", "run_study"]
