"""A channel of your own: the later a symbol comes, the likelier it is to be lost."""

import emcomm_envs


class Fading(emcomm_envs.Channel):
    fading: float = emcomm_envs.option(
        0.3, "The chance of losing the last symbol.", least=0, most=1
    )

    def lost(self, draws):
        xp = emcomm_envs.namespace(draws)  # NumPy or torch
        places = xp.arange(1, self.message_length + 1, device=draws.device)
        return draws < self.fading * places / self.message_length

    def distort(self, symbols, draws):
        return emcomm_envs.namespace(symbols).where(self.lost(draws), emcomm_envs.ERASED, symbols)

    def distort_softly(self, shares, draws):  # only Gumbel-softmax needs this
        return shares * ~self.lost(draws)[..., None]


if __name__ == "__main__":
    from emcomm_baselines import preset, train

    env = emcomm_envs.parallel_env(channel=Fading, fading=0.5)
    result = train(preset("quick", channel=Fading, n_values=4, batch_size=128, max_steps=200))
    print(result["test_accuracy"], "and on a clean channel", result["noiseless_test_accuracy"])
