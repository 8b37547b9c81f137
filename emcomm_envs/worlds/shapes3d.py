"""The 3dshapes data set of Kim and Mnih, *Disentangling by Factorising*."""

import functools
import hashlib
import os
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from emcomm_envs import checks, noise
from emcomm_envs.worlds.factors import N_VALUES, SIDE, FactorWorld
from emcomm_envs.worlds.holding_out import HeldOut, SplitSeed, TestFraction

URL = "https://storage.googleapis.com/3d-shapes/3dshapes.h5"
SHA256 = "0a0f6ed98baff276a50f3a081a7434d788da63cb135a98189b2a5b5769be1785"
N_BYTES = 267_573_662
FACTOR_SIZES = (10, 10, 10, 8, 4, 15)


def default_path() -> Path:
    return Path.home() / ".cache" / "emcomm" / "3dshapes.h5"


class Shapes3dWorld(FactorWorld):
    name = "shapes3d"

    def __init__(
        self,
        data: Annotated[str | os.PathLike[str] | None, "The world's file."] = None,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
    ) -> None:
        seed = checks.whole_number("split_seed", split_seed, 0, noise.MAX_SEED)
        hues = [
            np.sort(noise.permutation(10, seed, noise.SPLIT, 1 + i)[:N_VALUES]) for i in range(3)
        ]
        self.chosen_values = np.array([*hues, (0, 2, 4, 7), range(4), (0, 4, 9, 14)])
        """`[factor, value]`: the data set's value numbers, chosen as in the paper's appendix C."""
        rows = np.ravel_multi_index(np.ix_(*self.chosen_values), FACTOR_SIZES).ravel()
        path = default_path() if data is None else Path(data).absolute()
        if not path.is_file():
            raise FileNotFoundError(
                f"there is no file {path}: run `emcomm download shapes3d`, or pass data="
            )
        super().__init__(
            _read(path, path.stat().st_mtime_ns, tuple(rows.tolist())),
            test_fraction,
            seed,
            hold_out,
        )
        self.options = {**self.options, "data": None if data is None else os.path.abspath(data)}

    @classmethod
    def files(cls, options: Mapping[str, Any]) -> dict[str, list[Path]]:
        return {"data": [Path(options.get("data") or default_path())]}


@functools.lru_cache(maxsize=1)
def _read(path: Path, modified: int, rows: tuple[int, ...]) -> np.ndarray:
    """Cached, because every copy of an env and every condition of a study reads the same rows."""
    import h5py

    try:
        with h5py.File(path) as file:
            _require_layout(file, path)
            return _rows_of(file["images"], np.array(rows))
    except OSError as error:
        raise ValueError(f"{path} is truncated, damaged or not an HDF5 file: {error}") from None


def _rows_of(stored: Any, rows: np.ndarray) -> np.ndarray:
    """A chunk at a time: one may hold a few pixels of thousands of images, which defeats HDF5's
    own selection."""
    if stored.chunks is None:
        return np.stack([stored[row] for row in rows])
    images, height = np.empty((len(rows), *stored.shape[1:]), np.uint8), stored.chunks[0]
    for places in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows // height)) + 1):
        first, last = rows[places[[0, -1]]].tolist()
        for chunk in stored.iter_chunks(
            (slice(first, last + 1), *(slice(0, n) for n in stored.shape[1:]))
        ):
            images[places, *chunk[1:]] = stored[chunk][rows[places] - first]
    return images


def _require_layout(file: Any, path: Path) -> None:
    count = int(np.prod(FACTOR_SIZES))
    for name, shape in (("images", (count, SIDE, SIDE, 3)), ("labels", (count, len(FACTOR_SIZES)))):
        if getattr(file.get(name), "shape", None) != shape:
            raise ValueError(f"{path} is not 3dshapes: it needs {name!r} of shape {shape}")
    labels = file["labels"][()]
    numbers = [np.unique(column, return_inverse=True)[1] for column in labels.T]
    in_order = np.array_equal(numbers, np.unravel_index(np.arange(count), FACTOR_SIZES))
    if file["images"].dtype != np.uint8 or not in_order:
        raise ValueError(
            f"{path} is not 3dshapes: its labels are in another order, or its images are not uint8"
        )


def download(path: Path, url: str = URL, progress: Callable[[int], None] = lambda _: None) -> None:
    """The file appears only once its hash is right. An existing file is checked, never replaced."""
    if path.exists():
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
                raise FileExistsError(f"{path} is not the published file: move it away first")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, digest = path.with_name(f".{path.name}.{os.getpid()}.partial"), hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=60) as response, partial.open("wb") as file:
            while file.tell() <= N_BYTES and (block := response.read(2**20)):
                file.write(block)
                digest.update(block)
                progress(file.tell())
        if digest.hexdigest() != SHA256:
            raise ValueError(
                f"{url} gave {partial.stat().st_size:,} bytes with the wrong SHA-256 (expected "
                f"{N_BYTES:,}): the download was cut short, or this is another file"
            )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
