"""One training step for several seeds at once, and all the state that it changes."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch
from torch import Tensor, nn

from emcomm_baselines.agents.gates import fusing
from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.devices import (
    allowing_tf32,
    obstacle_to_compiling,
    resolve_device,
    usable_precision,
)
from emcomm_baselines.estimators import Estimator
from emcomm_baselines.estimators.base import Figures
from emcomm_baselines.training import compiling, imitation
from emcomm_baselines.training.batches import Batch, Dealer
from emcomm_baselines.training.memory import keep_freed_memory
from emcomm_baselines.training.schedule import Schedule, Scheduled, validates
from emcomm_baselines.training.teacher import examples, lessons, start_from
from emcomm_baselines.training.team import Team
from emcomm_envs import Game

_AGENTS = ("speaker", "listeners")
_log = logging.getLogger(__name__)


class Learner:
    """Randomness is a function of (seed, step), so `state` is all that resuming needs."""

    def __init__(self, config: TrainConfig, game: Game, seeds: list[int], step: int = 0) -> None:
        self.config = config
        self.device = resolve_device(config.device)
        self.precision = usable_precision(self.device, config.precision)
        self.team = Team(config, game, seeds).to(self.device)
        self.steps = step
        if config.start_from is not None and not step:
            start_from(config, self.team)
        with self._seeded():
            self.estimator: Estimator = config.part("estimator")(config, self.team).to(self.device)
        self.optimisers = {
            agent: config.part("optimiser")(config, self._weights_of(agent), rates * len(seeds))
            for agent, rates in zip(_AGENTS, config.rates_of(game).values(), strict=True)
        }
        self._rate = (
            Scheduled("learning_rate", config.learning_rate)
            if config.is_schedule("learning_rate")
            else None
        )
        self._schedule = Schedule(config, game)
        self._runs_own_code = bool(config.own_parts.keys() - {"world"})
        self._last: dict[str, Tensor] = {}
        self._best: dict[str, Tensor] = {}
        if validates(game):
            self._best = {name: tensor.clone() for name, tensor in self.team.state_dict().items()}
            # The best validation accuracy, and its step.
            self._best["score"] = torch.full((len(seeds), 2), -1.0, dtype=torch.float64)
        self.figures: dict[str, Tensor] = {}
        """The last step's loss and the like, one value for each seed, still on the device."""

        self.dealer = Dealer(config, game, lessons(config, game))
        self._host_batches = self.dealer.on_host(seeds, step)
        self._seeds = torch.tensor(seeds, device=self.device)
        self._step = torch.tensor(step, device=self.device)
        self._deal: Callable[[Tensor, Tensor], Batch] = self.dealer
        self._estimate: Callable[[Team, Batch], Figures] = self.estimator
        self._graph: torch.cuda.CUDAGraph | None = None
        usual = config.all_built_in and not config.frozen_steps
        wanted = usual if config.capture is None else config.capture
        self.capture = wanted and self.device.type == "cuda"
        """Whether steps replay as a CUDA graph."""
        setting = config, self.team, self.device, self.precision
        self._scope = compiling.scope(*setting)
        # What an estimator keeps between passes cannot be traced.
        can = self.estimator.passes == 1 and (self.capture or self.device.type == "cpu")
        pays = can and compiling.pays(*setting, self._schedule.last_step)
        self.compiled = pays if config.compile is None else config.compile
        self._prepared = False
        if config.imitate is not None and not step:
            places, messages = (
                torch.as_tensor(x, device=self.device) for x in examples(config, game)
            )
            self._imitate(imitation.from_corpus(self.team, self.dealer, places, messages), _AGENTS)

    def _weights_of(self, agent: str) -> dict[str, nn.Parameter]:
        """An agent's own, and those of the estimator's that learn with it."""
        weights = dict(getattr(self.team, agent).named_parameters())
        if agent == "listeners":  # those that both roles share learn with the speaker
            taken = set(map(id, self.team.speaker.parameters()))
            weights = {name: x for name, x in weights.items() if id(x) not in taken}
        copies = len(next(iter(weights.values())))
        for name, tensor in self.estimator.state_dict(keep_vars=True).items():
            learns = tensor.requires_grad and name.startswith("listener") == (agent == "listeners")
            if (
                not tensor.ndim
                or len(tensor) % len(self.team.seeds)
                or (learns and len(tensor) != copies)
            ):
                raise ValueError(
                    f"the estimator's {name} needs a row for each seed or, if it is learned, for "
                    f"each agent of each seed, and has the shape {list(tensor.shape)}"
                )
            weights |= {name: tensor} if learns else {}
        return weights

    @property
    def single_threaded(self) -> bool:
        """Whether the whole step is compiled for a CPU, and so keeps only one core busy."""
        return self.compiled and self._scope == "whole" and self.device.type == "cpu"

    def step(self) -> None:
        if not self._prepared:
            with self._threads():
                self._prepare()
        with self._threads():
            if self._graph is not None:
                self._graph.replay()
            elif self._runs_own_code:
                with self._seeded():
                    self._learn()
            else:
                self._learn()
        self.steps += 1

    def _threads(self) -> AbstractContextManager[None]:
        return compiling.one_thread() if self.single_threaded else nullcontext()

    def _learn(self) -> None:
        """Deal, speak, listen, score and update, with no read from the device."""
        on_cuda = self.device.type == "cuda"
        batch = self._deal(self._seeds, self._step) if on_cuda else next(self._host_batches)
        for _ in range(self.estimator.passes):
            self._update(batch, self._current_rate())
        self.estimator.after_step()
        self._step += 1

    def _current_rate(self) -> float:
        if self._rate is None:
            return self.config.learning_rate
        return float(self._rate(torch.tensor(self.steps), self._schedule.steps_per_epoch))

    def _update(self, batch: Batch, rate: float) -> None:
        figures, grads = self._gradients(self._estimate, batch)
        frozen = self._schedule.freezes_speakers(self.steps)
        for agent in _AGENTS[frozen:]:
            self.optimisers[agent].step(grads[agent], rate)
        self.figures = {name: value.detach() for name, value in figures.items()}

    def _gradients(
        self, estimate: Callable[[Team, Batch], Figures], batch: Batch
    ) -> tuple[Figures, dict[str, tuple[Tensor, ...]]]:
        with self._kernels():
            halved = self.precision == "bfloat16"
            with torch.autocast(
                self.device.type, torch.bfloat16, enabled=halved, cache_enabled=False
            ):
                figures = estimate(self.team, batch)
            return figures, self._by_agent(figures["loss"], _AGENTS)

    def _kernels(self) -> AbstractContextManager[None]:
        if self.device.type == "cuda":
            return allowing_tf32(self.precision != "float32")
        return compiling.safe_vectorising() if self.single_threaded else fusing(self.compiled)

    def _by_agent(self, loss: Tensor, agents: Sequence[str]) -> dict[str, tuple[Tensor, ...]]:
        """The gradients of each agent's weights."""
        weights = {agent: self.optimisers[agent].parameters for agent in agents}
        every = [weight for own in weights.values() for weight in own]
        grads = iter(torch.autograd.grad(loss.sum(), every, materialize_grads=True))
        return {agent: tuple(next(grads) for _ in own) for agent, own in weights.items()}

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """For a user's module that draws from torch's own generator, as dropout does."""
        seed = hash((*self.team.seeds, self.steps))  # of integers, so the same in every process
        on_cuda = self.device.type == "cuda"
        with torch.random.fork_rng(devices=[self.device] * on_cuda):
            (torch.manual_seed if on_cuda else torch.default_generator.manual_seed)(seed)
            yield

    def _prepare(self) -> None:
        """Compile and capture. The trial steps that this takes are undone."""
        self._prepared = True
        if self.device.type == "cpu":
            keep_freed_memory()
        if not (self.compiled or self.capture):
            return
        saved = {name: tensor.clone() for name, tensor in self.state().items()}
        if self.device.type == "cuda":
            self._learn()  # copies the game's tables to the device, which tracing cannot do
        if self.compiled and (obstacle := obstacle_to_compiling(self.device) or self._compile()):
            if self.config.compile:
                raise ValueError(f"compile=True is not possible here: {obstacle}")
            warnings.warn(f"training uncompiled, which is slower: {obstacle}", stacklevel=2)
            self.compiled, self._deal, self._estimate = False, self.dealer, self.estimator
        if self.capture:
            with torch.cuda.device(self.device):
                side = torch.cuda.Stream()
                side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    self._learn()
                    self._learn()
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph, stream=side):
                    self._learn()
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])
        self._step.fill_(self.steps)
        self._host_batches = self.dealer.on_host(self.team.seeds, self.steps)

    def _compile(self) -> str | None:
        """Returns why it failed, if it did."""
        _log.info("Compiling the step. That takes about a minute, or seconds if it is cached")
        # Advice about choices that were made on purpose.
        warnings.filterwarnings("ignore", r"\s*(TensorFloat32|Online softmax)", UserWarning)
        torch.compiler.reset()  # or a study's many shapes would exhaust the recompile limit
        try:
            if self.device.type == "cuda":
                self._deal = compiling.compiled(self.dealer.__call__, self.device)
            if self._scope == "whole":
                self._estimate = compiling.compiled(self.estimator.forward, self.device)
            # Twice, because rounding may change a draw in one batch.
            if self.single_threaded and not any(self._compiles_faithfully() for _ in range(2)):
                return "the compiled step's gradients differ from the uncompiled one's"
            self._learn()
        except Exception as error:  # a fault that is not the compiler's comes again uncompiled
            return str(getattr(error, "inner_exception", error)).strip().partition("\n")[0] or repr(
                error
            )
        return None

    def _compiles_faithfully(self) -> bool:
        batch = next(self._host_batches)
        plain, fused = (self._gradients(x, batch)[1] for x in (self.estimator, self._estimate))
        return all(compiling.agree(plain[agent], fused[agent]) for agent in _AGENTS)

    def replace_speakers(self) -> None:
        """Newcomers take every speaker's place, and first imitate a sample of what it said."""
        with self._seeded():
            heard = imitation.from_speakers(self.config, self.team, self.dealer, self.steps)
        self.team.start_speakers(self.steps)
        self.optimisers["speaker"].forget(slice(None))
        self.estimator.forget_speakers()
        self._imitate(heard, _AGENTS[:1])

    def _imitate(self, lessons: imitation.Lessons, agents: tuple[str, ...]) -> None:
        both = len(agents) > 1
        with self._seeded():
            for loss in imitation.losses(self.config, self.team, lessons, self.steps, both):
                for agent, grads in self._by_agent(loss, agents).items():
                    self.optimisers[agent].step(grads, self._current_rate())

    def reset_listener(self, listener: int) -> None:
        """Replace one listener of every seed: weights, optimiser state and baseline."""
        self.team.start_listener(listener, self.steps)
        self.optimisers["listeners"].forget(slice(listener, None, self.team.n_listeners))
        self.estimator.forget_listener(listener)

    def state(self, index: int | None = None) -> dict[str, Tensor]:
        """Live views of every tensor that training changes, for all seeds or the one at `index`."""
        tensors = self.team.state_dict() | self.estimator.state_dict(prefix="estimator.")
        for agent, optimiser in self.optimisers.items():
            tensors |= {f"adam.{agent}.{name}": t for name, t in optimiser.state.items()}
        tensors |= {f"best.{name}": tensor for name, tensor in self._best.items()}
        tensors |= {f"last.{name}": tensor for name, tensor in self._last.items()}
        if index is None:
            return tensors
        return {name: t.chunk(len(self.team.seeds))[index] for name, t in tensors.items()}

    def restore(self, index: int, checkpoint: Path) -> None:
        tensors = Checkpoint.load(checkpoint).tensors
        tensors |= {k.removeprefix("last."): v for k, v in tensors.items() if k.startswith("last.")}
        for name, tensor in self.state(index).items():
            if name not in tensors or tensors[name].shape != tensor.shape:
                raise ValueError(f"{checkpoint} is damaged or is another run's: {name} differs")
            tensor.copy_(tensors[name])

    def remember_last(self) -> None:
        """Before an ending goes back to the best weights, so that a longer run can go on."""
        kept = (*self.team.state_dict(), *(f"best.{name}" for name in self._best))
        self._last = {name: tensor.clone() for name, tensor in self.state().items() if name in kept}

    def keep_if_best(self, index: int, accuracy: float) -> None:
        """Remember a seed's weights if they are its best on the validation items so far."""
        state = self.state(index)
        if accuracy > state["best.score"][0, 0]:
            state["best.score"][0, 0], state["best.score"][0, 1] = accuracy, self.steps
            for name in self.team.state_dict():
                state[f"best.{name}"].copy_(state[name])

    def restore_best(self, index: int) -> int:
        """Go back to those weights, and return their step."""
        state = self.state(index)
        for name in self.team.state_dict():
            state[name].copy_(state[f"best.{name}"])
        return int(state["best.score"][0, 1])

    def is_finite(self) -> list[bool]:
        """For each seed, whether its weights and loss are all still numbers."""
        tensors = [*(o.values for o in self.optimisers.values()), *self.figures.values()]
        finite = [t.isfinite().reshape(len(self.team.seeds), -1).all(1) for t in tensors]
        return torch.stack(finite).all(0).tolist()
