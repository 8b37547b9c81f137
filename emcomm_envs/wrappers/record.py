"""The recorder's PettingZoo face."""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from emcomm_envs.envs.registration import game_env_of
from emcomm_envs.language.corpus import Corpus
from emcomm_envs.language.recorder import Recorder
from emcomm_envs.language.rounds import Rounds
from emcomm_envs.wrappers.base import Forwarding


class RecordMessages(Forwarding):
    """Records each round's item, message, answers and rewards. Wraps parallel and AEC envs."""

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        if cls is RecordMessages:
            return super().__new__(_RecordAEC if isinstance(env, AECEnv) else _RecordParallel)
        return super().__new__(cls)

    def __init__(self, env: Any, window: int | None = None, max_items: int | None = None) -> None:
        inner = game_env_of(env)
        super().__init__(env)  # type: ignore[call-arg]
        self.recorder = Recorder(inner.game, window, max_items)
        # Listening at the core sees the true actions, whatever wrappers reshape them.
        inner.sinks.append(self.recorder.add_round)

    def scores(self, window: int | None = None) -> dict[str, float]:
        """Scores of the latest message for each item, or of the last `window` rounds."""
        return self.recorder.scores(window)

    def corpus(self, window: int | None = None, speaker: int | None = None) -> Corpus:
        """What a speaker said. Its number is needed where there are several."""
        return self.recorder.corpus(window, speaker)

    def heard(self, window: int | None = None, listener: int = 0) -> Corpus:
        """What reached a listener, with −1 for an erased symbol."""
        return self.recorder.heard(window, listener)

    def rounds(self, window: int | None = None) -> Rounds:
        return self.recorder.rounds(window)


class _RecordParallel(RecordMessages, BaseParallelWrapper):
    @property
    def agents(self) -> list[str]:
        return self.env.agents  # read at every step, and `__getattr__` is slow


class _RecordAEC(RecordMessages, BaseWrapper):
    pass
