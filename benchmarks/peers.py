"""Importing other people's code from the folders that the user names."""

import contextlib
import importlib
import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock

# Imported by the peers for logging and plots, which are not timed.
_UNUSED = ("wandb", "torchvision", "torchvision.io", "torchvision.transforms")


def imported(name: str, folders: Iterable[Path], without: Iterable[str] = ()) -> Any:
    """The module `name`, with blanks in place of the modules in `without`."""
    for folder in folders:
        if not folder.is_dir():
            sys.exit(f"{folder} is not a folder")
        sys.path.append(str(folder.resolve()))
    blanks = {blank: mock.Mock() for blank in (*_UNUSED, *without)}
    real = {blank: sys.modules[blank] for blank in blanks if blank in sys.modules}
    sys.modules.update(blanks)
    with contextlib.redirect_stdout(io.StringIO()):
        module = importlib.import_module(name)
    for blank in blanks:
        del sys.modules[blank]
    sys.modules.update(real)
    return module
