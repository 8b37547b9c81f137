"""`emcomm embed FOLDER`"""

import sys
from dataclasses import dataclass
from pathlib import Path

import tyro

from emcomm_baselines.embedding import embed_folder
from emcomm_envs.cli.display import progress_bar, shown


@dataclass(frozen=True)
class Arguments:
    """Encode a folder of pictures, with a subfolder for each class, for the features game."""

    folder: tyro.conf.Positional[Path]
    out: Path | None = None
    """The .npz file to write (default: beside the folder, with its name)."""
    model: str = "facebook/dinov2-small"
    """A Hugging Face model, such as microsoft/resnet-50, or a folder that holds one."""
    device: str | None = None


def run(arguments: list[str]) -> None:
    asked = tyro.cli(Arguments, args=arguments, prog="emcomm embed")
    out = asked.out or Path(f"{asked.folder.resolve()}.npz")
    with progress_bar() as update:
        skipped = embed_folder(
            asked.folder,
            out,
            asked.model,
            asked.device,
            lambda done, total: update(done, total, "pictures"),
        )
    for name, reason in skipped.items():
        print(f"warning: left out {shown(name)}: {shown(reason)}", file=sys.stderr)
    print(f"Wrote {out}")
