"""`emcomm download shapes3d`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from emcomm_envs.cli.display import progress_bar
from emcomm_envs.worlds import shapes3d


@dataclass(frozen=True)
class Arguments:
    """Download a data set and check its hash."""

    name: tyro.conf.Positional[Literal["shapes3d"]]
    out: Path | None = None
    """Where to keep it (default: ~/.cache/emcomm/3dshapes.h5, where the world looks)."""
    url: str = shapes3d.URL
    """A mirror of the same file."""


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm download")
    path = asked.out or shapes3d.default_path()
    with progress_bar() as update:
        shapes3d.download(
            path, asked.url, lambda size: update(size >> 20, shapes3d.N_BYTES >> 20, "MiB")
        )
    print(f"{path} is ready")
