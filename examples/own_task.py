"""A task of your own: the listener must give the sum of the first two attributes."""

import emcomm_envs


class Sum(emcomm_envs.Task):
    modulus: int | None = emcomm_envs.option(None, "The sum wraps around at this.", least=2)

    def solution(self, items):
        """From `[..., attribute]` to `[..., entry]`, for NumPy arrays and tensors alike."""
        total = items[..., :1] + items[..., 1:2]
        return total % self.modulus if self.modulus else total


if __name__ == "__main__":
    from emcomm_baselines import preset, train

    env = emcomm_envs.parallel_env(task=Sum, modulus=7)
    result = train(preset("quick", task=Sum, n_values=4, batch_size=128, max_steps=200))
    print(result["test_accuracy"], "where guessing gives", result["no_channel_accuracy"])
