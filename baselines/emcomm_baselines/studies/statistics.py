"""A study's table: means, intervals and tests between conditions."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.measures import bounds_of, measured
from emcomm_baselines.studies.study import Plan, Study
from emcomm_envs.language.writing import as_text
from emcomm_envs.storage import write_atomically


def describe(
    values: Sequence[float], bounds: tuple[float, float] = (-math.inf, math.inf)
) -> dict[str, float]:
    """The count, mean, sample standard deviation and Student's 95% interval, within `bounds`."""
    count = len(values)
    mean = float(np.mean(values)) if count else math.nan
    deviation = float(np.std(values, ddof=1)) if count > 1 else math.nan
    reach = stats.t.ppf(0.975, count - 1) * deviation / math.sqrt(max(count, 1))
    low, high = np.clip([mean - reach, mean + reach], *bounds).tolist()
    return {"n": count, "mean": mean, "sd": deviation, "low": low, "high": high}


def welch(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-tailed p-value, or NaN where there is too little to test."""
    if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
        return math.nan
    moments = [
        x for side in (first, second) for x in (np.mean(side), np.std(side, ddof=1), len(side))
    ]
    return float(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue)


def adjusted(p_values: np.ndarray, method: str) -> np.ndarray:
    """For the number of values that are not NaN."""
    tested, found = np.flatnonzero(~np.isnan(p_values)), np.full(len(p_values), np.nan)
    order = tested[np.argsort(p_values[tested])]
    rising, count = p_values[order], len(order)
    if method == "holm":
        found[order] = np.maximum.accumulate(rising * np.arange(count, 0, -1))
    elif count:
        found[order] = (
            rising * count if method == "bonferroni" else stats.false_discovery_control(rising)
        )
    return found.clip(max=1)


def run_table(study: Study, plan: Plan) -> pd.DataFrame:
    """One row for each run: its condition, seed and folder, and its figures if it has ended."""
    rows = []
    for label, runs in plan.items():
        for config in runs:
            run = RunFolder(config.folder)
            result = run.result_of(config)
            figures = {} if result is None else measured(run, result, study.measures)
            figures.pop("format_version", None)
            rows.append(
                {"condition": label, "seed": config.seed, "folder": str(run.path)} | figures
            )
    table = pd.DataFrame(rows)
    needed = dict.fromkeys([*table, "converged", "diverged", *study.measure_names])
    return table.reindex(columns=list(needed))


def summarise(study: Study, plan: Plan, each: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row for each condition and measure, over all runs and over the converged ones."""
    each = run_table(study, plan) if each is None else each
    results = {label: each[each["condition"] == label] for label in plan}

    def values(label: str, measure: str, converged_only: bool) -> list[float]:
        kept = results[label][results[label]["converged"].eq(True) | (not converged_only)]
        return kept[measure].dropna().astype(float).tolist()

    rows = []
    for measure in study.measure_names:
        for label, runs in plan.items():
            if measure == "curve_area" and not runs[0].teacher:
                continue
            versus = study.versus.get(label, next(iter(plan)))
            row: dict[str, Any] = {"measure": measure, "condition": label, "seeds": len(runs)}
            row["diverged"] = int(results[label]["diverged"].eq(True).sum())
            row["versus"] = "" if versus == label else versus
            for prefix, only in (("", False), ("converged_", True)):
                ours, theirs = values(label, measure, only), values(versus, measure, only)
                figures = describe(ours, bounds_of(measure)) | {
                    "p": math.nan if versus == label else welch(ours, theirs)
                }
                row |= {prefix + name: value for name, value in figures.items()}
            published = study.published.get(label, {}).get(measure, (math.nan, math.nan))
            rows.append(row | dict(zip(("published_mean", "published_sd"), published, strict=True)))
    table = pd.DataFrame(rows)
    for name in ("p", "converged_p") if study.adjust != "none" else ():
        table[f"{name}_adjusted"] = adjusted(table[name].to_numpy(float), study.adjust)
    return table


def _figure(value: float, deviation: float = math.nan) -> str:
    if math.isnan(value):
        return ""
    form = ".3f" if abs(value) < 1000 else ",.0f"
    return f"{value:{form}}" + ("" if math.isnan(deviation) else f" ± {deviation:{form}}")


def _literal(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\|<>*[]`" else c for c in " ".join(text.split()))


def to_markdown(table: pd.DataFrame) -> str:
    columns: dict[str, Any] = {
        "Measure": table["measure"].map(_literal),
        "Condition": table["condition"].map(_literal),
        "Runs": [f"{n}/{seeds}" for n, seeds in table[["n", "seeds"]].values],
        "Mean ± sd": [_figure(*pair) for pair in table[["mean", "sd"]].values],
        "95% interval": [
            _figure(low) and f"{_figure(low)} to {_figure(high)}"
            for low, high in table[["low", "high"]].values
        ],
        "Versus": table["versus"].map(_literal),
        "Welch's p": table["p"].map(_figure),
        "Adjusted p": list(map(_figure, table.get("p_adjusted", ()))),
        "Converged": table["converged_n"].map(str),
        "Their mean ± sd": [_figure(*x) for x in table[["converged_mean", "converged_sd"]].values],
        "Published": [_figure(*x) for x in table[["published_mean", "published_sd"]].values],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    lines = [columns, ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_runs(each: pd.DataFrame, stem: Path) -> Path:
    """Folders are relative to the file, so that the study can move."""
    folders = [Path(x).relative_to(stem.parent).as_posix() for x in each["folder"]]
    cells = each.assign(folder=folders).map(as_text).rename(columns=as_text)
    write_atomically(
        path := Path(f"{stem}-runs.csv"), cells.to_csv(index=False, lineterminator="\n")
    )
    return path


def write_tables(study: Study, table: pd.DataFrame, stem: Path, settings: str) -> list[Path]:
    paragraphs = f"# {stem.name}", _literal(study.description), _literal(settings)
    heading = "".join(f"{text}\n\n" for text in paragraphs if text)
    table = table.assign(settings=settings)
    contents = {
        Path(f"{stem}.csv"): table.map(as_text).to_csv(index=False, lineterminator="\n"),
        Path(f"{stem}.md"): heading + to_markdown(table),
    }
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)
