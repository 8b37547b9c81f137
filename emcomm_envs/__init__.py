"""Emergent-communication games as PettingZoo environments. Importing registers their ids."""

from emcomm_envs.envs.graphs import to_pyg
from emcomm_envs.envs.registration import aec_env, parallel_env, register_envs
from emcomm_envs.evaluation import Evaluation, evaluate
from emcomm_envs.game import Game
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.world_check import WorldError, check_world
from emcomm_envs.worlds import ListedWorld, TableWorld, World
from emcomm_envs.wrappers import RecordMessages

__version__ = "0.3.0"
__all__ = [
    "Corpus",
    "Evaluation",
    "Game",
    "ListedWorld",
    "RecordMessages",
    "Recorder",
    "TableWorld",
    "World",
    "WorldError",
    "aec_env",
    "check_world",
    "evaluate",
    "parallel_env",
    "to_pyg",
]

register_envs()
