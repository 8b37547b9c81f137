"""BenchMARL: IPPO on a game as a task."""

import tempfile

import torch
from benchmarl.algorithms import IppoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs.utils import ExplorationType, set_exploration_type

import emcomm_envs
from emcomm_envs.integrations.benchmarl import EmcommTask

GAME = {
    "n_attributes": 2,
    "n_values": 3,
    "test_fraction": 0.33,
    "vocab_size": 6,
    "message_length": 2,
}


def main(task, frames=30_000):
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.lr, config.share_policy_params = frames, 3e-3, False
    config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = 1000, 2
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 4, 250
    config.evaluation, config.loggers, config.create_json = False, [], False
    algorithm, model = IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    algorithm.lmbda, algorithm.entropy_coef, model.num_cells = 1.0, 0.01, [64]
    with tempfile.TemporaryDirectory() as config.save_folder:
        experiment = Experiment(task, algorithm, model, seed=0, config=config)
        experiment.run()

    def greedy(group, index):
        count = len(experiment.group_map[group])

        @set_exploration_type(ExplorationType.DETERMINISTIC)
        def act(observation):
            seen = TensorDict(
                {"observation": torch.as_tensor(observation).expand(count, -1)}, [count]
            )
            return experiment.group_policies[group](TensorDict({group: seen}))[group, "action"][
                index
            ]

        return act

    env = task.pettingzoo_env()
    listeners = [greedy("listener", i) for i in range(len(experiment.group_map["listener"]))]
    return {
        s: emcomm_envs.evaluate(env, greedy("speaker", 0), listeners, s) for s in ("train", "test")
    }


if __name__ == "__main__":
    for split, result in main(EmcommTask(**GAME)).items():
        print(split, result.scores())
