"""BenchMARL: IPPO on a game of 125 items as a task."""

import tempfile

from benchmarl.algorithms import IppoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

import emcomm_envs
from emcomm_envs.integrations.benchmarl import BatchedTask

GAME = {"n_attributes": 3, "n_values": 5, "vocab_size": 8, "message_length": 4, "reward": "partial"}


def main(game=GAME, frames=300_000, seed=0):
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.lr, config.share_policy_params = frames, 0.01, False
    config.on_policy_collected_frames_per_batch, config.on_policy_n_envs_per_worker = 2000, 1000
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 2, 2000
    config.evaluation, config.loggers, config.create_json = False, [], False
    algorithm, model = IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    # A GAE λ of 1 carries the reward, which comes one step later, back to the speaker.
    algorithm.lmbda, algorithm.entropy_coef, model.num_cells = 1.0, 0.01, [32]
    task = BatchedTask(**game)
    with tempfile.TemporaryDirectory() as config.save_folder:
        experiment = Experiment(task, algorithm, model, seed=seed, config=config)
        experiment.run()

    env, (speaker, *listeners) = emcomm_envs.parallel_env(**game), task.policies(experiment)
    return {s: emcomm_envs.evaluate(env, speaker, listeners, s) for s in ("train", "test")}


if __name__ == "__main__":
    for split, result in main().items():
        print(split, result.scores())
