"""What a run does when its step cannot be compiled."""

from dataclasses import replace

import pytest
import torch

from emcomm_baselines.training.learner import Learner


def assert_falls_back_unless_asked(config, warning, error):
    automatic, eager = (Learner(config, config.game(), [0]) for _ in range(2))
    automatic.compiled = True
    with pytest.warns(UserWarning, match=warning):
        automatic.step()
    eager.step()
    torch.testing.assert_close(automatic.state(), eager.state(), atol=0, rtol=0)
    with pytest.raises(ValueError, match=error):
        Learner(replace(config, compile=True), config.game(), [0]).step()
