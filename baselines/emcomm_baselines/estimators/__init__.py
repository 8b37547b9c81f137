"""Estimators: how a played batch becomes a loss."""

from emcomm_baselines.estimators.base import Estimator, Played
from emcomm_baselines.estimators.gumbel import Gumbel
from emcomm_baselines.estimators.ppo import PPO
from emcomm_baselines.estimators.reinforce import Reinforce

ESTIMATORS = {"reinforce": Reinforce, "gumbel": Gumbel, "ppo": PPO}

__all__ = ["ESTIMATORS", "PPO", "Estimator", "Gumbel", "Played", "Reinforce"]
