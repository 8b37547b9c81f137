import pytest
import torch
from torchrl.envs import PettingZooWrapper
from torchrl.envs.utils import check_env_specs

import emcomm_envs
from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.integrations.torchrl import TorchRLEnv
from tests.baselines.cases import NOISE, POPULATION, RICH

GAMES = [
    {"n_values": 2, "n_attributes": 2, "n_listeners": 3, "group_size": 2},
    {"world": "grid", "n_listeners": 2, "n_candidates": 2},
    {"world": "grid", "observation": "image", "task": "reconstruct"},
    POPULATION | NOISE | {"n_values": 2, "eos": True, "length_cost": 0.1, "group_rounds": "fixed"},
    RICH | {"world": "grid", "n_speakers": 2, "listener_observation": "image+vector"},
]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("options", GAMES, ids=str)
def test_native_and_stock_envs_pass_the_check_and_agree(options, device):
    native = TorchRLEnv(6, device, record=True, return_state=True, **options)
    stock = PettingZooWrapper(
        emcomm_envs.parallel_env(**options), categorical_actions=True, return_state=True
    )
    check_env_specs(native)
    check_env_specs(stock)

    native.set_seed(5)
    played = native.rollout(2).cpu()
    for copy in range(6):
        now = stock.reset(seed=None if copy else 5)
        for expected in played[copy]:
            actions = expected.select(("speaker", "action"), ("listener", "action"))
            now = stock.step(now.update(actions))["next"]
            for key in now.keys(include_nested=True, leaves_only=True):
                torch.testing.assert_close(now[key], expected["next"][key], check_dtype=False)
    assert native.recorder.rounds(window=6).items.shape[0] == 6


def test_long_rollouts_reset_by_themselves():
    rollout = TorchRLEnv(3).rollout(6, break_when_any_done=False)
    assert rollout["next", "done"][..., 0].tolist() == [[False, True] * 3] * 3


@pytest.mark.parametrize("options", GAMES, ids=str)
def test_rounds_held_in_tensors_as_on_a_gpu_equal_those_held_in_numpy(options):
    usual, tensors = (TorchRLEnv(4, return_state=True, **options) for _ in range(2))
    tensors.rounds = BatchedGame(tensors.game, 4, record=True, device="cpu")
    played = []
    for env in (usual, tensors):
        env.set_seed(0)
        torch.manual_seed(0)
        played.append(env.rollout(4, break_when_any_done=False))
    assert (played[0] == played[1]).all()
