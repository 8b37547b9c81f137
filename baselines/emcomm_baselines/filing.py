"""Where a run is kept by default, and which stored runs are the same run."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from emcomm_baselines import migration
from emcomm_baselines.runs import STOPPING_POINT, RunFolder
from emcomm_envs.storage import to_json

if TYPE_CHECKING:
    from emcomm_baselines.config import TrainConfig

_DEFAULT_NAME = re.compile(r"(.+)-[0-9a-f]{8}")


def default_folder(config: "TrainConfig", root: Path) -> Path:
    """Named after what the run computes and how far, so that no result ever replaces another."""
    defaults = {name: one.default for name, one in (config.built_in() | config.declared).items()}
    unused = {
        k: v for k, v in config.inherited.items() if k in defaults and k not in config.declared
    }
    changes = migration.as_filed(
        defaults | unused | config.identity(), defaults | {"seed": config.seed, "fingerprints": {}}
    )
    digest = hashlib.sha256(to_json(sorted(changes.items())).encode()).hexdigest()[:8]
    folder = root / "runs" / f"{getattr(config.world, 'name', config.world)}-{digest}"
    if config.fingerprints and not folder.exists():  # formats 1 and 2 were named after paths
        for other in _neighbours(folder):
            run = next((RunFolder(x.parent) for x in other.glob("seed-*/config.json")), None)
            if run and run.is_readable() and run.stored()["format_version"] < 3:
                if run.differences(config).keys() <= {"seed"}:
                    folder = other
    return folder / f"seed-{config.seed}"


def shorter_runs(config: "TrainConfig") -> Iterator[RunFolder]:
    """The finished runs beside this one that differ from it only in where they stop."""
    for other in _neighbours(config.folder.parent):
        run = RunFolder(other / f"seed-{config.seed}")
        if run.result_file.exists() and run.is_readable():
            if run.differences(config).keys() <= set(STOPPING_POINT):
                yield run


def _neighbours(folder: Path) -> list[Path]:
    if not ((name := _DEFAULT_NAME.fullmatch(folder.name)) and folder.parent.is_dir()):
        return []
    alike = (x for x in sorted(folder.parent.iterdir()) if x.name.startswith(f"{name[1]}-"))
    return [other for other in alike if other != folder]
