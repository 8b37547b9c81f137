"""Bring your own trainer: plain REINFORCE over `vector_env`, from the env's rewards alone."""

import torch
from torch import nn
from torch.distributions import Categorical

import emcomm_envs


class Agent(nn.Module):
    """Chooses every entry of its action, a symbol or an attribute's value, at once."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.shape = len(action_space.nvec), int(action_space.nvec[0])
        self.layers = nn.Sequential(
            nn.Linear(observation_space.shape[0], 128),
            nn.Tanh(),
            nn.Linear(128, self.shape[0] * self.shape[1]),
        )

    def forward(self, observation):
        return self.layers(torch.as_tensor(observation)).unflatten(-1, self.shape)

    def greedy(self, observation):
        return self(observation).argmax(-1)


def main(seed=0, steps=750, **options):
    torch.manual_seed(seed)
    # With a partial reward, agents need not be wholly right by luck before they can learn.
    game = {
        "n_attributes": 3,
        "n_values": 6,
        "n_listeners": 2,
        "group_size": 2,
        "reward": "partial",
    }
    env = emcomm_envs.vector_env(1024, device="cpu", record=True, **game | options)
    agents = {x: Agent(env.observation_space(x), env.action_space(x)) for x in env.possible_agents}
    weights = [weight for agent in agents.values() for weight in agent.parameters()]
    optimiser = torch.optim.Adam(weights, lr=0.01)

    env.reset(seed=seed)
    for step in range(1, steps + 1):
        # Play 1,024 rounds: the speaker acts, then the listeners.
        observations, _ = env.reset()
        choices = []
        while env.agents:
            policies = {
                name: Categorical(logits=agents[name](observations[name])) for name in env.on_turn
            }
            actions = {name: policy.sample() for name, policy in policies.items()}
            choices += [(name, policies[name], actions[name]) for name in actions]
            observations, rewards, *_ = env.step(actions)

        # Make each action likelier if it earned more than usual, and keep exploring a little.
        loss = 0
        for name, policy, action in choices:
            advantage = (rewards[name] - rewards[name].mean()) / (rewards[name].std() + 1e-6)
            gain = advantage * policy.log_prob(action).sum(-1) + 0.1 * policy.entropy().sum(-1)
            loss = loss - gain.mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

        if step % 250 == 0:
            print(f"step {step}: {env.recorder.summary(window=2000)}")

    # Report greedy agents on items that they never saw, beside what guessing gives.
    listeners = [agents[name].greedy for name in env.game.listeners]
    held_out = emcomm_envs.evaluate(env, agents["speaker_0"].greedy, listeners, split="test")
    print(f"held out: {held_out.accuracy:.2f}, with no channel {held_out.no_channel_accuracy:.2f}")
    return held_out


if __name__ == "__main__":
    main()
