"""Knowing a file by what it holds, and finding it again after a project has moved."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from emcomm_envs.storage import write_atomically

_LARGE = 2**24
_SETTLED_NS = 2 * 10**9
"""A file changed more recently could change again within the same tick of its clock."""
_known: dict[str, str] = {}


def digest(pieces: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece if isinstance(piece, bytes) else repr(piece).encode())
    return hashed.hexdigest()[:16]


def files_in(paths: Iterable[Path]) -> list[tuple[str, Path]]:
    """Each file with its name within its folder, for the folders among `paths`."""
    found = []
    for path in paths:
        inside = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
        found += [(x.relative_to(path).as_posix(), x) for x in inside if x.is_file()]
    return found


def digest_of(paths: Iterable[Path]) -> str | None:
    """Of every byte in these files and folders, or `None` if there are none."""
    files = files_in(paths)
    return digest((name, _file_digest(path)) for name, path in files) if files else None


def _file_digest(path: Path) -> str:
    """A large file is read once, and not again until the system says that it has changed."""
    about = path.stat()
    key = digest(
        [path.resolve(), about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns]
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    note = cache / "emcomm" / "digests" / key if about.st_size >= _LARGE else None
    if key in _known:
        return _known[key]
    if note is not None and note.is_file():
        return note.read_text(encoding="ascii")
    settled = time.time_ns() - max(about.st_mtime_ns, about.st_ctime_ns) > _SETTLED_NS
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        _known[key] = found
    if settled and note is not None:
        with suppress(OSError):  # a home that cannot be written to costs only time
            note.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(note, found)
    return found


def relocated(stored: str, near: Path) -> str:
    """Where a file that was at `stored` is now, if it has moved together with `near`.

    The longest end of its path that exists beside `near`, or above it, wins. Whoever opens it
    checks its contents.
    """
    if os.path.exists(stored):
        return stored
    parts, places = stored.replace("\\", "/").split("/"), near.absolute().parents
    ends = (Path(*parts[start:]) for start in range(1, len(parts)))
    return next((str(x / end) for end in ends for x in places if (x / end).exists()), stored)
