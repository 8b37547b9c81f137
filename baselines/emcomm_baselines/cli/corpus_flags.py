"""The flags that `score` and `report` share."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from warnings import warn

import tyro

from emcomm_baselines.runs import RunFolder
from emcomm_envs.language.reading import ReadOptions
from emcomm_envs.language.scorecard import ScoreOptions


@dataclass(frozen=True, kw_only=True)
class CorpusFlags(ScoreOptions, ReadOptions):
    source: tyro.conf.Positional[Path]
    """A run folder, or a .csv, .tsv, .xlsx, .jsonl or .npz file."""
    meanings: tuple[str, ...] | None = None
    """The columns of attributes (default: all the others). Give none to ignore meanings."""
    text: tuple[str, ...] = ()
    """Columns whose values are categories, although most look like numbers."""
    meaning_distance: str | None = None
    """For TopSim: hamming (the default), euclidean or cosine."""
    message_distance: str = "edit"
    """For TopSim: edit, edit-max, levenshtein or hamming."""
    eos: str | None = None
    """The symbol that ends a message, or pads it."""

    @property
    def file(self) -> Path:
        if not self.source.is_dir():
            return self.source
        if not (language := RunFolder(self.source).language_file).exists():
            raise FileNotFoundError(f"{self.source} is not a finished run: it has no language.csv")
        if (second := RunFolder(self.source).language_file_of(1)).exists():
            warn(f"this is speaker_0's language; speaker_1's is {second}", stacklevel=1)
        return language

    def only(self, options: type) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(options)}
