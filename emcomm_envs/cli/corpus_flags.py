"""The flags that `score` and `report` share."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any
from warnings import warn

import tyro

from emcomm_envs import Corpus
from emcomm_envs.language.read_options import ReadOptions
from emcomm_envs.language.scorecard import ScoreOptions
from emcomm_envs.run_files import RunFiles


@dataclass(frozen=True, kw_only=True)
class CorpusFlags(ScoreOptions, ReadOptions):
    source: tyro.conf.Positional[Path]
    """A run folder, or a .csv, .tsv, .txt, .xlsx, .json, .jsonl or .npz file."""
    message: str = "message"
    """The column of messages: its name, or its number from 1 in a file with no header."""
    group_by: tuple[str, ...] = ()
    """Columns that tell languages apart, so that each is scored alone."""
    meanings: tuple[str, ...] | None = None
    """The columns of attributes (default: all the others). Give none to ignore meanings."""
    text: tuple[str, ...] = ()
    """Columns to take as written, although cells look like numbers, lists, gaps or damage."""
    split: tuple[str, ...] = ()
    """Columns whose cells hold several attributes, such as red_circle."""
    circular: tuple[str, ...] = ()
    """Attributes that wrap around: NAME for degrees, or NAME=PERIOD."""
    header: Annotated[bool | None, tyro.conf.DisallowNone] = None
    """Whether the file has a header, where that cannot be told."""
    meaning_distance: str | None = None
    """For TopSim: hamming (the default), euclidean or cosine."""
    message_distance: str = "edit"
    """For TopSim: edit, edit-max, levenshtein or hamming."""
    eos: str | None = None
    """The symbol that ends a message, or pads it on the right."""
    pad: str | None = None
    """A symbol to leave out wherever it stands, such as padding on the left."""

    @property
    def file(self) -> Path:
        if not self.source.is_dir():
            return self.source
        if not (language := RunFiles(self.source).language_file).exists():
            raise FileNotFoundError(f"{self.source} is not a finished run: it has no language.csv")
        if (second := RunFiles(self.source).language_file_of(1)).exists():
            warn(f"this is speaker_0's language; speaker_1's is {second}", stacklevel=1)
        return language

    def corpora(self) -> dict[tuple[Any, ...], Corpus]:
        groups = Corpus.load_groups(self.file, self.group_by, **self.only(ReadOptions))
        return {key: RunFiles(self.source).with_frequencies(one) for key, one in groups.items()}

    def only(self, options: type) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(options)}
