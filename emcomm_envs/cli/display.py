"""Tables and progress on the terminal. Users' text is never read as markup."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

_PLAIN_LOG_SECONDS = 10


def shown(value: Any) -> str:
    if value is None or value != value:
        return "n/a"
    digits = 4 if isinstance(value, float) and abs(value) < 1000 else 0
    text = f"{value:z.{digits}f}" if isinstance(value, float) else str(value)
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], wide: bool = False) -> None:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(shown(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(shown(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal and not wide else 10_000
    console.print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Gives a function of (done, total, note). Without a terminal it prints a line now and then."""
    console = Console(stderr=True, markup=False, highlight=False)
    note_column = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    columns = BarColumn(8), MofNCompleteColumn(), TimeElapsedColumn(), note_column
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task, printed_at = bar.add_task("", total=None), -math.inf

        def update(done: int, total: int, note: str) -> None:
            nonlocal printed_at
            if console.is_terminal:
                bar.update(task, completed=done, total=total, description=note)
            elif time.monotonic() - printed_at > _PLAIN_LOG_SECONDS:
                console.print(f"{done}/{total} {note}", soft_wrap=True)
                printed_at = time.monotonic()

        yield update
