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
    sys.modules.update({blank: mock.Mock() for blank in (*_UNUSED, *without)})
    with contextlib.redirect_stdout(io.StringIO()):
        return importlib.import_module(name)
