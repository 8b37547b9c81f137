"""A study's figure: a panel for each measure, and one for each curve."""

import io
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.measures import bounds_of
from emcomm_baselines.studies.study import Plan, Study
from emcomm_envs.storage import write_atomically

_COLUMNS = 4


@mpl.rc_context({"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42})
def draw_study(
    study: Study, plan: Plan, table: pd.DataFrame, each: pd.DataFrame, stem: Path
) -> list[Path]:
    n_panels = len(study.measures) + len(study.curves)
    n_columns, n_rows = min(n_panels, _COLUMNS), -(-n_panels // _COLUMNS)
    height = max(3, 1 + 0.22 * len(plan))
    figure = Figure((1.5 + 3.6 * n_columns, n_rows * height), layout="constrained")
    figure.suptitle(stem.name)
    for i, name in enumerate([*study.measure_names, *study.curves]):
        axes = figure.add_subplot(n_rows, n_columns, i + 1, title=name)
        axes.grid(alpha=0.3)
        if i < len(study.measures):
            _draw_means(axes, table[table["measure"] == name], each, first=i % _COLUMNS == 0)
        else:
            _draw_curves(axes, plan, name, first=i == len(study.measures))
    files = {kind: Path(f"{stem}.{kind}") for kind in ("png", "pdf")}
    for kind, path in files.items():
        figure.savefig(content := io.BytesIO(), format=kind, dpi=110)
        write_atomically(path, content.getvalue())
    return list(files.values())


def _draw_means(axes: Axes, rows: pd.DataFrame, each: pd.DataFrame, first: bool) -> None:
    places = -np.arange(len(rows))
    for place, (measure, label) in zip(places, rows[["measure", "condition"]].values, strict=True):
        seeds = each.loc[each["condition"] == label, measure].astype(float)
        name = None if place else "each seed"
        axes.plot(
            seeds, np.full(len(seeds), place + 0.2), ".", color="0.5", markersize=4, label=name
        )
    reach = np.abs([rows["mean"] - rows["low"], rows["high"] - rows["mean"]])
    axes.errorbar(rows["mean"], places, xerr=reach, fmt="o", label="all runs, 95% interval")
    if rows["published_mean"].notna().any():
        axes.plot(rows["converged_mean"], places - 0.15, "s", markersize=4, label="converged runs")
        axes.plot(rows["published_mean"], places - 0.3, "kx", label="published")
    axes.set_yticks(places, rows["condition"] if first else [""] * len(rows))
    axes.set_ylim(0.3 - len(rows), 0.7)
    if first:
        axes.legend(fontsize=7, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2)


def curves_of(runs: list[TrainConfig], name: str) -> pd.DataFrame:
    """By epoch, a column for each run in the table. One that stopped early keeps its last value."""
    folders = (RunFolder(run.folder) for run in runs)
    ended = [one for one in folders if (result := one.result()) and not result["diverged"]]
    curves = [{row["epoch"]: row.get(name) for row in one.metrics()} for one in ended]
    epochs = sorted({epoch for curve in curves for epoch in curve})
    series = (pd.Series(curve, dtype=float).reindex(epochs, method="ffill") for curve in curves)
    return pd.DataFrame(dict(enumerate(series))).dropna(how="all")


def _draw_curves(axes: Axes, plan: Plan, name: str, first: bool) -> None:
    pupils = {label: runs for label, runs in plan.items() if runs[0].teacher}
    for label, runs in (pupils or plan).items():
        if not (logged := curves_of(runs, name)).empty:
            mean, deviation = logged.mean(axis=1), logged.std(axis=1).fillna(0)
            axes.plot(mean, label=label, linewidth=1)
            low, high = (x.clip(*bounds_of(name)) for x in (mean - deviation, mean + deviation))
            axes.fill_between(mean.index, low, high, alpha=0.15)
    axes.set_xlabel("epoch (mean ± sd over seeds)")
    if first and axes.lines:
        axes.legend(fontsize=6)
