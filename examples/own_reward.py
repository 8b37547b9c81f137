"""A reward of your own: a listener earns a little for being near the right values."""

import emcomm_envs


def nearness(round, tolerance=2.0):  # a parameter with a default is an option
    """`[..., listener]`: what each earns alone. Its group earns the least of its members'."""
    distance = abs(round.answers - round.deal.solutions).sum(-1)
    return 1 / (1 + distance / tolerance)


if __name__ == "__main__":
    from emcomm_baselines import preset, train

    env = emcomm_envs.parallel_env(reward=nearness, tolerance=1)
    result = train(
        preset("quick", reward=nearness, tolerance=1, n_values=4, batch_size=128, max_steps=200)
    )
    print(result["test_reward"], result["test_accuracy"])
