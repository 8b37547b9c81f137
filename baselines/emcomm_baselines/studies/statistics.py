"""A study's table: means, intervals and tests between conditions."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from emcomm_baselines.runs import RunFolder
from emcomm_baselines.studies.study import Plan, Study
from emcomm_envs.language.writing import as_text
from emcomm_envs.storage import write_atomically


def describe(values: Sequence[float]) -> dict[str, float]:
    """The count, mean, sample standard deviation and Student's 95% interval."""
    count = len(values)
    mean = float(np.mean(values)) if count else math.nan
    deviation = float(np.std(values, ddof=1)) if count > 1 else math.nan
    reach = stats.t.ppf(0.975, count - 1) * deviation / math.sqrt(max(count, 1))
    return {"n": count, "mean": mean, "sd": deviation, "low": mean - reach, "high": mean + reach}


def welch(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-tailed p-value, or NaN where there is too little to test."""
    if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
        return math.nan
    moments = [
        x for side in (first, second) for x in (np.mean(side), np.std(side, ddof=1), len(side))
    ]
    return float(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue)


def summarise(study: Study, plan: Plan) -> pd.DataFrame:
    """One row for each condition and measure, over all runs and over the converged ones."""
    results = {
        label: [result for run in runs if (result := RunFolder(run.folder).result())]
        for label, runs in plan.items()
    }

    def values(label: str, measure: str, converged_only: bool) -> list[float]:
        kept = (r for r in results[label] if r["converged"] or not converged_only)
        plain = measure.removeprefix("noiseless_")  # the same figure, in a run with no noise
        return [x for r in kept if (x := r.get(measure, r.get(plain))) is not None]

    rows = []
    for measure in study.measures:
        for label, runs in plan.items():
            if measure == "curve_area" and not runs[0].teacher:
                continue
            versus = study.versus.get(label, next(iter(plan)))
            row: dict[str, Any] = {"measure": measure, "condition": label, "seeds": len(runs)}
            row["diverged"] = sum(result["diverged"] for result in results[label])
            row["versus"] = "" if versus == label else versus
            for prefix, only in (("", False), ("converged_", True)):
                ours, theirs = values(label, measure, only), values(versus, measure, only)
                figures = describe(ours) | {
                    "p": math.nan if versus == label else welch(ours, theirs)
                }
                row |= {prefix + name: value for name, value in figures.items()}
            published = study.published.get(label, {}).get(measure, (math.nan, math.nan))
            rows.append(row | dict(zip(("published_mean", "published_sd"), published, strict=True)))
    return pd.DataFrame(rows)


def _figure(value: float, deviation: float = math.nan) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.3f}" + ("" if math.isnan(deviation) else f" ± {deviation:.3f}")


def _literal(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\|<>*[]`" else c for c in " ".join(text.split()))


def to_markdown(table: pd.DataFrame) -> str:
    columns: dict[str, Any] = {
        "Measure": table["measure"].map(_literal),
        "Condition": table["condition"].map(_literal),
        "Runs": [f"{n}/{seeds}" for n, seeds in table[["n", "seeds"]].values],
        "Mean ± sd": [_figure(*pair) for pair in table[["mean", "sd"]].values],
        "95% interval": [
            _figure(low) and f"{low:.3f} to {high:.3f}"
            for low, high in table[["low", "high"]].values
        ],
        "Versus": table["versus"].map(_literal),
        "Welch's p": table["p"].map(_figure),
        "Converged": table["converged_n"].map(str),
        "Their mean ± sd": [_figure(*x) for x in table[["converged_mean", "converged_sd"]].values],
        "Published": [_figure(*x) for x in table[["published_mean", "published_sd"]].values],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    lines = [columns, ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_tables(study: Study, table: pd.DataFrame, stem: Path, settings: str) -> list[Path]:
    heading = f"# {stem.name}\n\n{_literal(study.description)}\n\n{_literal(settings)}\n\n"
    table = table.assign(settings=settings)
    contents = {
        Path(f"{stem}.csv"): table.map(as_text).to_csv(index=False, lineterminator="\n"),
        Path(f"{stem}.md"): heading + to_markdown(table),
    }
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)
