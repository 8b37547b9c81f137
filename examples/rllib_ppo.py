"""RLlib: PPO with a policy for each agent, through its stock PettingZoo wrapper."""

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv

import emcomm_envs

GAME = {"n_attributes": 3, "n_values": 5, "vocab_size": 8, "message_length": 4, "reward": "partial"}
ITERATIONS = 36


class Env(ParallelPettingZooEnv):
    def __init__(self, game):
        super().__init__(emcomm_envs.RecordMessages(emcomm_envs.parallel_env(**game)))


def configure(game, seed=0):
    agents = emcomm_envs.parallel_env(**game).possible_agents
    return (
        PPOConfig()
        .environment(Env, env_config=game)
        .env_runners(num_env_runners=0)
        .multi_agent(policies=set(agents), policy_mapping_fn=lambda agent, *_, **__: agent)
        .rl_module(model_config={"fcnet_hiddens": [128]})
        # A GAE λ of 1 carries the reward, which comes one step later, back to the speaker.
        .training(lr=0.01, lambda_=1.0, entropy_coeff=0.05, use_kl_loss=False, num_epochs=3)
        .training(train_batch_size_per_learner=1000, minibatch_size=1000)
        .debugging(seed=seed)
    )


def evaluate(game, modules):
    """`modules` gives each agent's RLModule by name."""
    env = emcomm_envs.parallel_env(**game)

    def greedy(agent):
        def act(observation):
            output = modules(agent).forward_inference({"obs": torch.as_tensor(observation)[None]})
            parts = output["action_dist_inputs"][0].split(env.action_space(agent).nvec.tolist())
            return [int(part.argmax()) for part in parts]

        return act

    speaker, *listeners = map(greedy, env.possible_agents)
    return {s: emcomm_envs.evaluate(env, speaker, listeners, s) for s in ("train", "test")}


if __name__ == "__main__":
    algorithm = configure(GAME).build_algo()
    for iteration in range(ITERATIONS):
        print(iteration, algorithm.train()["env_runners"]["episode_return_mean"])
    for split, result in evaluate(GAME, algorithm.get_module).items():
        print(split, result.scores())
