"""Emergent-communication games as PettingZoo environments. Importing registers their ids."""

from emcomm_envs.arrays import namespace
from emcomm_envs.envs.graphs import to_pyg
from emcomm_envs.envs.registration import aec_env, parallel_env, register_envs, vector_env
from emcomm_envs.evaluation import Evaluation, evaluate
from emcomm_envs.game import Game, Round
from emcomm_envs.game.channel import EOS, ERASED, Channel
from emcomm_envs.game.tasks import Task
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.options import option
from emcomm_envs.world_check import WorldError, check_world
from emcomm_envs.worlds import ListedWorld, TableWorld, World
from emcomm_envs.wrappers import RecordMessages

__version__ = "0.7.0"
__all__ = [
    "EOS",
    "ERASED",
    "Channel",
    "Corpus",
    "Evaluation",
    "Game",
    "ListedWorld",
    "RecordMessages",
    "Recorder",
    "Round",
    "TableWorld",
    "Task",
    "World",
    "WorldError",
    "aec_env",
    "check_world",
    "evaluate",
    "namespace",
    "option",
    "parallel_env",
    "to_pyg",
    "vector_env",
]

register_envs()
