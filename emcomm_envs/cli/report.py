"""`emcomm report RUN_OR_FILE`"""

from dataclasses import dataclass
from pathlib import Path

import tyro

from emcomm_envs.cli.corpus_flags import CorpusFlags
from emcomm_envs.language.report import html_report
from emcomm_envs.language.scorecard import ScoreOptions
from emcomm_envs.run_files import RunFiles
from emcomm_envs.storage import write_atomically

_FROM_RESULT = (
    *("train_accuracy", "train_no_channel_accuracy", "test_accuracy", "no_channel_accuracy"),
    *("steps", "seed"),
)


@dataclass(frozen=True, kw_only=True)
class Arguments(CorpusFlags):
    """Write one HTML page with a language's scores, plots and dictionary."""

    out: Path | None = None
    """The page (default: report.html in a run folder, or NAME.report.html beside a file)."""


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm report")
    source, folder = asked.source, RunFiles(asked.source)
    out = asked.out or (
        source / "report.html" if source.is_dir() else source.with_suffix(".report.html")
    )
    if out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out must end in .html, so that it replaces no data: not {out}")
    groups = asked.corpora()
    corpus, count = next(iter(groups.values())), sum(map(len, groups.values()))
    facts = {"world": corpus.world, "split": corpus.split, "messages": count}
    sections = {
        ", ".join(f"{name} {value}" for name, value in zip(asked.group_by, key, strict=True)): one
        for key, one in groups.items()
    }
    result = folder.result() or {}
    facts |= {name.replace("_", " "): result.get(name) for name in _FROM_RESULT}
    earlier = {step: kept.language() for step, kept in folder.kept().items()}
    if earlier and result:
        earlier[result["steps"]] = folder.language()
    page = html_report(
        sections,
        f"The language of {source.resolve().name}",
        folder.metrics(),
        {name: value for name, value in facts.items() if value is not None},
        earlier,
        folder.some_rounds(),
        **asked.only(ScoreOptions),
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, page)
    print(f"Wrote {out}")
