"""A lazy speaker and an impatient listener, after Rita, Chaabouni and Dupoux, *"LazImpa": Lazy and
Impatient neural agents learn to communicate efficiently*. Do common items get short messages?"""

from emcomm_baselines import Reinforce
from emcomm_baselines.studies import Study, run_study


class Impatient(Reinforce):
    """The listener guesses after every symbol, and pays for each guess."""

    every_position = True

    def cross_entropy(self, played):
        read = played.listened  # [position, seed, round, listener]
        return (played.cross_entropies * read).sum(0) / read.sum(0)


def lazy(accuracy):
    """Symbols cost nothing until the agents understand each other."""
    return accuracy**45 / 5


def length_of_the_commonest(run):
    """The mean length of the messages for the five commonest items."""
    language = run.language()
    return language.said.lengths[language.frequencies.argsort()[-5:]].mean()


GAME = {"n_attributes": 1, "n_values": 20, "test_fraction": 0, "zipf": 1}
MESSAGES = {"vocab_size": 20, "message_length": 6, "eos": True}
AGENTS = {"speaker_network": "mlp", "listener_network": "mlp", "hidden_size": 48}
LOSS = {"success_weight": 0, "cross_entropy_weight": 1, "listener_answers": "greedy"}
TRAINING = {"batch_size": 128, "learning_rate": 0.01, "entropy_weight": 0.5, "epochs": 3000}
TRAINING |= {"baseline": "batch", "precision": "float32", "stop_accuracy": None}

study = Study(
    name="lazy-impatient",
    options=GAME | MESSAGES | AGENTS | LOSS | TRAINING,
    conditions={
        "neither": {},
        "lazy": {"length_cost": lazy},
        "impatient": {"estimator": Impatient},
        "both": {"estimator": Impatient, "length_cost": lazy},
    },
    measures=[
        "mean_length",
        "length_frequency_correlation",
        length_of_the_commonest,
        "train_accuracy",
    ],
    first_seed=200,
)

if __name__ == "__main__":
    print(run_study(study).files[1].read_text(encoding="utf-8"))
