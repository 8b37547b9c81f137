"""TorchRL: a native batched env on any device."""

from typing import Any

import torch
from gymnasium.spaces import Dict, Discrete
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, MultiCategorical, Unbounded
from torchrl.envs import EnvBase

from emcomm_envs.envs.batched import BatchedGame
from emcomm_envs.envs.observations import Observation
from emcomm_envs.game import Game
from emcomm_envs.game.round import NO_ROUND

_DONE = ("done", "terminated", "truncated")


class TorchRLEnv(EnvBase):
    """`n_envs` games in lockstep, with the groups and keys of TorchRL's `PettingZooWrapper`."""

    def __init__(
        self,
        n_envs: int,
        device: Any = "cpu",
        record: bool = False,
        return_state: bool = False,
        per_entry: bool = False,
        **options: Any,
    ) -> None:
        """With `per_entry`, each entry of an action has an agent of its own, with a `Categorical`
        action that wraps around, and with the observation and the reward of its owner."""
        super().__init__(device=device, batch_size=torch.Size([n_envs]))
        # On a CPU, NumPy is quicker at these sizes and shares its memory with torch.
        self.rounds = BatchedGame(
            Game.create(**options),
            n_envs,
            record,
            None if self.device.type == "cpu" else self.device,
        )
        self.game, self.recorder = self.rounds.game, self.rounds.recorder
        single, self._return_state = self.rounds.single, return_state
        self.group_map = {"speaker": single.speakers, "listener": single.listeners}
        self._entries = (
            {group: single.readers[group].sizes for group in self.group_map} if per_entry else {}
        )
        for group, sizes in self._entries.items():
            self.group_map[group] = [
                f"{x}/{i}" for x in self.group_map[group] for i in range(len(sizes))
            ]
        self._shapes = {group: (n_envs, len(names)) for group, names in self.group_map.items()}

        def by_group(parts: Any, **shared: Any) -> Composite:
            groups = {g: Composite(parts(f"{g}_0", s), shape=s) for g, s in self._shapes.items()}
            return Composite(groups | shared, shape=self.batch_size).to(self.device)

        def flags(shape: tuple[int, ...]) -> dict[str, Any]:
            return {key: Categorical(2, (*shape, 1), dtype=torch.bool) for key in _DONE}

        state = {"state": _spec(single.state_space, (n_envs,))} if return_state else {}
        self.full_observation_spec = by_group(
            lambda agent, shape: {"observation": _spec(single.observation_space(agent), shape)},
            **state,
        )
        spaces = single.action_spaces | {
            f"{g}_0": Discrete(max(x)) for g, x in self._entries.items()
        }
        self.full_action_spec = by_group(
            lambda agent, shape: {"action": _action_spec(spaces[agent], shape)}
        )
        self.full_reward_spec = by_group(lambda _, shape: {"reward": Unbounded((*shape, 1))})
        self.full_done_spec = by_group(lambda _, shape: flags(shape), **flags((n_envs,)))

    def _set_seed(self, seed: int | None) -> None:
        self.rounds.seed(seed)

    def _reset(self, tensordict: TensorDict | None = None, **kwargs: Any) -> TensorDict:
        mask = None if tensordict is None else tensordict.get("_reset", None)
        if mask is not None and not mask.all():
            raise ValueError("the copies move in lockstep, so they can only be reset together")
        self.rounds.begin()
        return self._situation({})

    def _step(self, tensordict: TensorDict) -> TensorDict:
        if self.rounds.role is None:
            raise RuntimeError(NO_ROUND)
        actions = tensordict[self.rounds.role, "action"]
        if (sizes := self._entries.get(self.rounds.role)) is not None:
            actions = actions.unflatten(1, (-1, len(sizes))) % actions.new_tensor(sizes)
        self.rounds.act(actions)
        rewards, first = self.rounds.rewards(), len(self.game.speakers)
        return self._situation({"speaker": rewards[:, :first], "listener": rewards[:, first:]})

    def _situation(self, rewards: dict[str, Any]) -> TensorDict:
        rounds = self.rounds
        seen = {
            "speaker": rounds.speaker_observations(),
            "listener": rounds.listener_observations(),
        }
        content = self._flags(tuple(self.batch_size))
        for group, shape in self._shapes.items():
            parts = self._flags(shape) | {
                "observation": self._tensors(seen[group], shape, group == "speaker")
            }
            if rewards:
                parts["reward"] = self._tensors(rewards[group][..., None], shape, False)
            content[group] = TensorDict(parts, shape, self.device)
        if self._return_state:
            content["state"] = torch.as_tensor(rounds.state())
        return TensorDict(content, self.batch_size, self.device)

    def _flags(self, shape: tuple[int, ...]) -> dict[str, Any]:
        over = self.rounds.role is None
        values = zip(_DONE, (over, over, False), strict=True)
        return {key: torch.full((*shape, 1), value, device=self.device) for key, value in values}

    def _tensors(self, seen: Observation, shape: tuple[int, ...], add_axis: bool) -> Any:
        if isinstance(seen, dict):
            parts = {name: self._tensors(part, shape, add_axis) for name, part in seen.items()}
            return TensorDict(parts, shape, self.device)
        tensor = torch.as_tensor(seen)
        tensor = tensor[:, None] if add_axis else tensor
        repeats = shape[1] // tensor.shape[1]
        return tensor if repeats == 1 else tensor.repeat_interleave(repeats, dim=1)


def _spec(space: Any, batch: tuple[int, ...]) -> Any:
    if isinstance(space, Dict):
        return Composite({name: _spec(part, batch) for name, part in space.items()}, shape=batch)
    low, high = (torch.as_tensor(x).expand(*batch, *space.shape) for x in (space.low, space.high))
    return Bounded(low, high, dtype=low.dtype)


def _action_spec(space: Any, batch: tuple[int, ...]) -> Any:
    if not space.shape:
        return Categorical(int(space.n), batch)
    return MultiCategorical(space.nvec.tolist(), (*batch, *space.shape))
