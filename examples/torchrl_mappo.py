"""TorchRL: MAPPO on the native batched env, on 625 items, with weights for each agent."""

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import nn
from torchrl.modules import MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import emcomm_envs
from emcomm_envs.integrations.torchrl import TorchRLEnv

GAME = {"n_values": 5, "n_listeners": 2, "group_size": 2, "reward": "partial"}
TURN = {"speaker": 0, "listener": 1}


def several_choices(logits):
    return torch.distributions.Independent(torch.distributions.Categorical(logits=logits), 1)


def build(env, group):
    """A group's network, actor and loss. The critic sees the whole state."""
    actions = env.full_action_spec[group, "action"]
    n_agents, n_entries, n_values = *actions.shape[1:], int(actions.nvec.max())
    n_inputs = env.observation_spec[group, "observation"].shape[-1]
    layers = {"centralized": False, "share_params": False, "depth": 1, "num_cells": 128}
    network = nn.Sequential(
        MultiAgentMLP(n_inputs, n_entries * n_values, n_agents, **layers),
        nn.Unflatten(-1, (n_entries, n_values)),
    )
    actor = ProbabilisticActor(
        TensorDictModule(network, [(group, "observation")], [(group, "logits")]),
        in_keys={"logits": (group, "logits")},
        out_keys=[(group, "action")],
        distribution_class=several_choices,
        default_interaction_type="random",
        return_log_prob=True,
        log_prob_key=(group, "log_prob"),
    )
    n_state = env.observation_spec["state"].shape[-1]
    value = nn.Sequential(
        nn.Linear(n_state, 64), nn.Tanh(), nn.Linear(64, n_agents), nn.Unflatten(-1, (-1, 1))
    )
    critic = TensorDictModule(value, ["state"], [(group, "value")])
    loss = ClipPPOLoss(
        actor,
        critic,
        entropy_coeff=0.1,
        normalize_advantage=True,
        normalize_advantage_exclude_dims=(-2,),
    )
    names = ("action", "value", "advantage", "value_target")
    loss.set_keys(sample_log_prob=(group, "log_prob"), **{name: (group, name) for name in names})
    return network, actor, critic, loss


def main(game=GAME, updates=300, seed=0, report=print):
    torch.manual_seed(seed)
    env = TorchRLEnv(1024, record=True, return_state=True, **game)
    env.set_seed(seed)
    networks, actors, critics, losses = zip(*(build(env, group) for group in TURN), strict=True)
    optimiser = torch.optim.Adam([p for loss in losses for p in loss.parameters()], 1e-2)
    for update in range(1, updates + 1):
        with torch.no_grad():
            rounds = env.rollout(2, TensorDictSequential(*actors))
            for group, critic in zip(TURN, critics, strict=True):
                # An episode is one round, so every step's return is the final reward.
                reward = rounds["next", group, "reward"][:, 1:].expand(-1, 2, -1, -1)
                rounds[group, "value_target"] = reward
                rounds[group, "advantage"] = reward - critic(rounds)[group, "value"]
        for _ in range(2):
            optimiser.zero_grad()
            for step, loss in zip(TURN.values(), losses, strict=True):
                terms = loss(rounds[:, step])
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimiser.step()
        if report and update % 30 == 0:
            report(f"update {update}: {env.recorder.summary(window=1024)}")

    def greedy(network, index, count):
        return lambda seen: network(torch.as_tensor(seen).expand(count, -1))[index].argmax(-1)

    played, count = emcomm_envs.parallel_env(**game), env.game.audience.size
    speaker, listeners = (
        greedy(networks[0], 0, 1),
        [greedy(networks[1], i, count) for i in range(count)],
    )
    return {s: emcomm_envs.evaluate(played, speaker, listeners, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
