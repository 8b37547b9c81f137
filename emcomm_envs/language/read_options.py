"""What a user can say about a file of messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from emcomm_envs import checks


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    message: str | int = "message"
    """The column of messages: its name, or its number from 1 in a file with no header."""
    meanings: Sequence[str] | None = None
    """The columns of attributes (default: all the others). Give none to ignore meanings."""
    symbols: Literal["words", "letters", "lists"] | None = None
    """What a message is made of, where that cannot be told."""
    separator: str | None = None
    """The mark between a message's symbols, such as - in 3-11."""
    eos: str | int | None = None
    """The symbol that ends a message, or pads it on the right."""
    pad: str | int | None = None
    """A symbol to leave out wherever it stands, such as padding on the left."""
    empty: Literal["skip", "keep"] | None = None
    """Whether rows with no message are unanswered trials, or empty messages."""
    case: Literal["keep", "ignore"] | None = None
    """Whether cells that differ only in letter case are different."""
    text: Sequence[str] = ()
    """Columns to take as written, although cells look like numbers, lists, gaps or damage."""
    split: Sequence[str] = ()
    """Columns whose cells hold several attributes, such as red_circle."""
    circular: Sequence[str] | Mapping[str, float] = ()
    """Attributes that wrap around: NAME for degrees, or NAME=PERIOD."""
    frequency: str | None = None
    """The column that says how often each row comes up."""
    header: bool | None = None
    """Whether the file has a header, where that cannot be told."""
    sheet: str | None = None
    """The sheet of an .xlsx file, where several have messages."""

    def __post_init__(self) -> None:
        choices = {"symbols": "words letters lists", "case": "keep ignore", "empty": "skip keep"}
        for name, words in choices.items():
            if getattr(self, name) is not None:
                checks.one_of(name, getattr(self, name), words.split())
        if self.separator is not None and (
            self.symbols not in (None, "words") or not self.separator
        ):
            raise ValueError("--separator takes the mark between words, so no other --symbols")
