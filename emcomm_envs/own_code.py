"""Telling a user's own code from ours and from installed libraries."""

import sysconfig
import traceback
from pathlib import Path

_ROOTS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")})
_FOLDERS = {"site-packages", "dist-packages", "emcomm_envs", "emcomm_baselines"}


def is_library(file: str | None) -> bool:
    if file is None or file.startswith(("<", *_ROOTS)):
        return True
    return not _FOLDERS.isdisjoint(Path(file).parts[-5:-1]) or "site-packages" in file


def explained(error: BaseException) -> str | None:
    """The traceback of an error that passed through a user's code, whose author will need it."""
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, SyntaxError) or not all(is_library(x.filename) for x in frames):
        return "".join(traceback.format_exception(error)).strip()
    return None
