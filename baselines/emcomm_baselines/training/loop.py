"""The training loop that every estimator shares."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from emcomm_baselines.checkpoints import Checkpoint
from emcomm_baselines.config import TrainConfig
from emcomm_baselines.devices import resolve_device
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.training.learner import Learner
from emcomm_baselines.training.memory import explaining_exhaustion
from emcomm_baselines.training.report_card import ReportCard
from emcomm_baselines.training.run import Run
from emcomm_baselines.training.schedule import Schedule, validates
from emcomm_baselines.training.teacher import examples, start_from
from emcomm_baselines.training.team import Team
from emcomm_baselines.training.transcripts import in_words
from emcomm_envs import Corpus
from emcomm_envs.language.rounds import Rounds, language_scores
from emcomm_envs.worlds.splits import MAX_SURVEYED

Progress = Callable[[int, int, dict[str, Any]], None]
"""Told each step and the last step, with the first seed's row if that step made one, else `{}`."""
Glimpse = Callable[[dict[str, float]], None]
"""Told the step's loss and the like about once a second, as means over the seeds."""
Callback = Callable[[int, dict[str, Any]], None]
"""Told a seed and its row of `metrics.jsonl`, once for each evaluation of each seed."""

_CONVERGED = 0.99


class DivergedError(RuntimeError):
    """The loss or the weights stopped being finite."""


def train(
    config: TrainConfig,
    progress: Progress | None = None,
    callbacks: Sequence[Callback] = (),
    glimpse: Glimpse | None = None,
) -> dict[str, Any]:
    """Train, or resume, the run in `config.folder`, and return its `result.json`."""
    config.look_again()
    [result] = train_planned([config], progress, callbacks, glimpse)
    if result["diverged"]:
        raise DivergedError(
            f"the run in {config.folder} diverged by step {result['steps']}: its loss or weights "
            "are no longer finite. Try a lower learning_rate"
        )
    return result


def train_seeds(
    config: TrainConfig,
    seeds: Iterable[int],
    progress: Progress | None = None,
    callbacks: Sequence[Callback] = (),
    glimpse: Glimpse | None = None,
) -> list[dict[str, Any]]:
    """Train independent seeds as one batched model, each in its own `seed-N` folder.

    A seed that diverges does not stop the others: its result has `diverged` set.
    """
    return train_planned(runs_of(config, seeds), progress, callbacks, glimpse)


def runs_of(config: TrainConfig, seeds: Iterable[int]) -> list[TrainConfig]:
    config.look_again()
    root = config.seeds_folder
    configs = [config.changed(seed=seed, out=root / f"seed-{seed}") for seed in seeds]
    if not configs or len({one.seed for one in configs}) < len(configs):
        raise ValueError("seeds must be one or more different numbers")
    return configs


def train_together(
    configs: list[TrainConfig], progress: Progress | None = None, callbacks: Sequence[Callback] = ()
) -> list[dict[str, Any]]:
    """As `train_seeds`, for runs that differ only in `seed` and each name their own `out`."""
    for config in configs:
        config.look_again()
    return train_planned(configs, progress, callbacks)


def train_planned(
    configs: list[TrainConfig],
    progress: Progress | None,
    callbacks: Sequence[Callback],
    glimpse: Glimpse | None = None,
) -> list[dict[str, Any]]:
    """With the fingerprints that the configurations have already."""
    if callable(callbacks) or not all(map(callable, callbacks)):
        raise TypeError("callbacks must be a list of functions of (seed, row)")
    if len({config.condition() for config in configs}) != 1:
        raise ValueError("runs that train together must differ only in seed and out")
    with explaining_exhaustion(configs[0].batch_size, len(configs)), ExitStack() as cleanup:
        # It refuses what does not fit before any folder is made.
        trainer = _Trainer(configs[0], progress, callbacks, glimpse)
        runs = [Run(config, trainer.schedule, cleanup) for config in configs]
        while unfinished := [run for run in runs if run.result is None]:
            earliest = min(run.step for run in unfinished)
            trainer.advance([run for run in unfinished if run.step == earliest])
    return [run.result for run in runs if run.result is not None]


class _Trainer:
    def __init__(
        self,
        config: TrainConfig,
        progress: Progress | None,
        callbacks: Sequence[Callback],
        glimpse: Glimpse | None,
    ) -> None:
        self.config, self.progress, self.callbacks = config, progress, callbacks
        self._glimpse = glimpse
        self.game = config.game()
        self.device = resolve_device(config.device)
        self.schedule = Schedule(config, self.game)
        if config.start_from is not None:  # to refuse, before any folder is made, what does not fit
            start_from(config, Team(config, self.game, [config.seed]))
        if config.imitate is not None:
            examples(config, self.game)
        self.periodic = ReportCard(config, self.game, config.eval_items, self.device)
        splits = (name for name in self.game.world.splits if name != "all")
        whole = all(self.game.world.split(name).size <= config.eval_items for name in splits)
        self.final = (
            self.periodic if whole else ReportCard(config, self.game, MAX_SURVEYED, self.device)
        )

    def advance(self, runs: list[Run]) -> None:
        """Train runs that are at the same step, until all end or it pays to drop some."""
        clock = saved_at = time.monotonic()
        glimpsed_at = clock - 1
        learner = Learner(self.config, self.game, [run.config.seed for run in runs], runs[0].step)
        for i, run in enumerate(runs):
            if run.step:
                learner.restore(i, run.folder.checkpoint_file)
        live = dict(enumerate(runs))
        # After a checkpoint at an evaluation, that evaluation may still have to end the run.
        if learner.steps and self.schedule.evaluates_at(learner.steps):
            self._review(learner, live, log=False)
        # Compiling for fewer seeds costs more than carrying the finished ones along.
        while len(live) == len(runs) or (live and learner.compiled and learner.capture):
            leaving = self.schedule.resets_after(learner.steps)
            if leaving and self.config.resets == "generations":
                learner.replace_speakers()
            for listener in leaving:
                learner.reset_listener(listener)
            learner.step()
            now, review = time.monotonic(), self.schedule.evaluates_at(learner.steps)
            for run in live.values():
                run.seconds += now - clock
            clock, due = now, now - saved_at >= self.config.checkpoint_seconds
            keeps = self.schedule.keeps_at(learner.steps)
            if review or due or keeps:
                self._drop_diverged(learner, live)
            if keeps:
                self._keep(learner, live)
            row = self._review(learner, live, log=True) if review else {}
            if self._glimpse is not None and now - glimpsed_at >= 1:  # reading stalls a GPU
                self._glimpse({name: x.mean().item() for name, x in learner.figures.items()})
                glimpsed_at = now
            if self.progress is not None:
                self.progress(learner.steps, self.schedule.last_step, row)
            if due:
                _save(learner, live)
                saved_at = time.monotonic()
        _save(learner, live)

    def _drop_diverged(self, learner: Learner, live: dict[int, Run]) -> None:
        for i, finite in enumerate(learner.is_finite()):
            if not finite and i in live:
                scores = dict.fromkeys(("train_accuracy", "test_accuracy", "topsim"))
                self._finish(live.pop(i), learner, scores, converged=False, diverged=True)

    def _review(self, learner: Learner, live: dict[int, Run], log: bool) -> dict[str, Any]:
        """Evaluate, log, and end the runs that are done."""
        played, rows, done = self.periodic(learner.team), {}, []
        figures = {name: values.tolist() for name, values in learner.figures.items()}
        target = self.schedule.stop_accuracy
        if validates(self.game) and learner.steps == self.schedule.last_step:
            learner.remember_last()
        for i, run in live.items():
            rows[i] = self._position(learner, run) | {name: x[i] for name, x in figures.items()}
            rows[i] |= self.periodic.progress(played[i])
            if "validation_accuracy" in rows[i]:
                learner.keep_if_best(i, rows[i]["validation_accuracy"])
            if log:
                run.log(rows[i])
                for callback in self.callbacks:
                    callback(run.config.seed, dict(rows[i]))
            reached = target is not None and rows[i]["train_accuracy"] >= target
            if reached or learner.steps == self.schedule.last_step:
                done.append(i)
        if done:
            self._conclude(learner, {i: live.pop(i) for i in done}, played)
        return next(iter(rows.values()), {})

    def _conclude(
        self, learner: Learner, runs: dict[int, Run], played: list[dict[str, Rounds]]
    ) -> None:
        best_steps = {i: learner.restore_best(i) for i in runs if validates(self.game)}
        if best_steps or self.final is not self.periodic:
            played = self.final(learner.team)
        resistances = self.final.scramble_resistance(learner.team, played)
        quiet = self.final.without_noise(learner.team) if self.game.channel.noisy else None
        _save(learner, runs)
        for i, run in runs.items():
            languages = self._save_languages(played[i], run.folder)
            scores = self.final.success(played[i]) | (quiet[i] if quiet else {})
            scores |= language_scores(languages)
            if self.game.n_variants > 1:
                run.folder.write_rounds(
                    in_words(self.game, played[i].get("test", played[i]["train"]))
                )
            scores["scramble_resistance"] = resistances[i]
            if best_steps:
                scores["best_step"] = best_steps[i]
            if self.config.teacher is not None:
                scores["curve_area"] = _curve_area(run.folder.metrics())
            converged = scores["train_accuracy"] >= (self.schedule.stop_accuracy or _CONVERGED)
            self._finish(run, learner, scores, converged=converged, diverged=False)

    def _save_languages(self, played: dict[str, Rounds], folder: RunFolder) -> list[Corpus]:
        languages = self.final.languages(played)
        for speaker, language in enumerate(languages):
            language.weighted_by(self.game).save(folder.language_file_of(speaker))
        return languages

    def _keep(self, learner: Learner, runs: dict[int, Run]) -> None:
        played = self.final(learner.team)
        for i, run in runs.items():
            kept = run.folder.kept_at(learner.steps)
            kept.path.mkdir(parents=True, exist_ok=True)
            _checkpoint(learner, i, run).save(kept.checkpoint_file)
            self._save_languages(played[i], kept)

    def _position(self, learner: Learner, run: Run) -> dict[str, Any]:
        epoch = learner.steps / self.schedule.steps_per_epoch
        return {"step": learner.steps, "epoch": epoch, "seconds": run.seconds}

    def _finish(self, run: Run, learner: Learner, scores: dict[str, Any], **verdict: bool) -> None:
        step, epoch, seconds = self._position(learner, run).values()
        about = {"steps": step, "epochs": epoch, "seconds": seconds, "seed": run.config.seed}
        about |= {"device": self.device.type, "precision": learner.precision}
        run.finish(scores | verdict | about)


def _curve_area(rows: list[dict[str, Any]]) -> float:
    """Train accuracy averaged over steps, each evaluation standing for the steps before it."""
    spans = np.diff([0, *(row["step"] for row in rows)])
    return float(np.average([row["train_accuracy"] for row in rows], weights=spans))


def _save(learner: Learner, runs: dict[int, Run]) -> None:
    for index, run in runs.items():
        run.save(_checkpoint(learner, index, run))


def _checkpoint(learner: Learner, index: int, run: Run) -> Checkpoint:
    return Checkpoint(learner.state(index), learner.team.design, learner.steps, run.seconds)
