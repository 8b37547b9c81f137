"""Writing files so that a crash never leaves half of one, and reading their versions."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with naming(path), partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON: an undefined (NaN) score becomes null."""
    return json.dumps(_without_nan(value), indent=indent, allow_nan=False, default=os.fspath)


def _without_nan(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def parse_json(text: str | bytes, source: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {error}") from None


def parse_versioned(
    text: str | bytes, source: object, newest: int, needed: Iterable[str] = ()
) -> dict[str, Any]:
    """A JSON object that this release knows how to read."""
    stored = parse_json(text, source)
    if not isinstance(stored, dict) or not isinstance(stored.get("format_version"), int):
        raise ValueError(f"{source} has no format_version, so emcomm-envs did not write it")
    if stored["format_version"] > newest:
        raise ValueError(
            f"{source} has format version {stored['format_version']} and this release reads up "
            f"to {newest}: upgrade emcomm-envs"
        )
    if missing := [key for key in needed if key not in stored]:
        raise ValueError(f"{source} is damaged: it has no {', '.join(missing)}")
    return stored
