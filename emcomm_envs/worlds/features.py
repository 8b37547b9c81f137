"""Any matrix of image features, as in the one-to-many paper's section 7.2."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from gymnasium.spaces import Box

from emcomm_envs import checks, noise
from emcomm_envs.arrays import Array, namespace, to_numpy
from emcomm_envs.contents import digest_of
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.feature_files import open_arrays
from emcomm_envs.worlds.holding_out import SplitSeed, TestFraction
from emcomm_envs.worlds.splits import ListedSplit, Split, held_out
from emcomm_envs.worlds.views import View

_MAX_COMPARED = 2**27
"""The most values in a file that is searched for repeated rows, which means reading all of it."""
_BLOCK_ROWS, _BOUND = 8192, 1e30
_TRAIN, _VALIDATION, _TEST, _UNUSED = range(4)


class FeatureView(View):
    kind = "vector"

    def __init__(self, path: Path) -> None:
        self._path = path
        self.arrays = open_arrays(path)
        matrix = self.arrays["features"]
        if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.size:
            raise ValueError(
                f"the features in {path} must be a matrix of numbers, "
                f"not {matrix.dtype} {matrix.shape}"
            )
        self.n_rows = len(matrix)
        self.parts = {"vector": Box(-_BOUND, _BOUND, matrix.shape[1:], np.float32)}
        self._on_device: dict[Any, Array] = {}
        self._looks: np.ndarray | None = None

    def read(self, numbers: np.ndarray) -> np.ndarray:
        matrix = self.arrays["features"]
        if isinstance(matrix, np.ndarray):
            values = np.asarray(matrix[numbers], np.float32)
        else:  # HDF5 wants each row once and in order
            distinct, places = np.unique(numbers, return_inverse=True)
            values = np.asarray(matrix[distinct], np.float32)[places.reshape(np.shape(numbers))]
        if not np.isfinite(values).all():
            row = np.asarray(numbers)[~np.isfinite(values).all(-1)].flat[0]
            raise ValueError(f"row {row} of {self._path} has NaN or infinity")
        return values

    def _blocks(self) -> list[np.ndarray]:
        return np.split(np.arange(self.n_rows), range(_BLOCK_ROWS, self.n_rows, _BLOCK_ROWS))

    def __call__(self, rows: Array) -> dict[str, Array]:
        xp, device = namespace(rows), rows.device
        if str(device) == "cpu":
            return {"vector": xp.asarray(self.read(to_numpy(rows[..., 0])))}
        if device not in self._on_device:
            table = xp.empty(self.arrays["features"].shape, dtype=xp.float32, device=device)
            for block in self._blocks():
                table[block[0] : block[-1] + 1] = xp.asarray(self.read(block), device=device)
            self._on_device[device] = table
        return {"vector": self._on_device[device][rows[..., 0]]}

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        if self.arrays["features"].size > _MAX_COMPARED:
            return rows
        if self._looks is None:
            width = self.parts["vector"].shape[0]
            salts = noise.integers(np.zeros(1, np.int64), noise.SPLIT, width)[0] | 1
            hashes = [(self.read(block) + 0).view(np.int32) @ salts for block in self._blocks()]
            _, firsts, places = np.unique(
                np.concatenate(hashes), return_index=True, return_inverse=True
            )
            self._looks = firsts[places]
        return self._looks[rows]

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureView, (self._path,)


def _n_seen(class_fraction: float | str | None, n_classes: int) -> int:
    """By default the paper's hundred classes or tenth, whichever is more, but at most half."""
    share: Any = 0.1 if class_fraction in (None, "paper") else class_fraction
    count = round(checks.real_number("class_fraction", share, 0, 1) * n_classes)
    if class_fraction is None:
        count = max(count, min(100, n_classes // 2))
    if not 0 < count < n_classes:
        raise ValueError(
            f"class_fraction={class_fraction} of {n_classes} classes leaves none to train on or "
            "none to test on"
        )
    return count


class FeaturesWorld(World):
    """An item is a row number. With labels, the test items are of classes never trained on."""

    name = "features"
    language_split = "test"
    splits = ("train", "validation", "test", "all")
    tasks = ("discriminate",)
    defaults = {
        "task": "discriminate",
        "n_candidates": 1000,
        "message_length": 10,
    }

    def __init__(
        self,
        data: Annotated[str | os.PathLike[str] | None, "The world's file."] = None,
        labels: Annotated[
            str | os.PathLike[str] | None,
            "A .npy file of class labels, for features that have none.",
        ] = None,
        class_fraction: Annotated[
            float | str | None,
            "The share of classes to train on, or paper (default: half, up to 100 classes).",
        ] = None,
        test_fraction: TestFraction = None,
        validation_fraction: Annotated[
            float | None, "The share of those items that picks the best checkpoint (default: 0.1)."
        ] = None,
        split_seed: SplitSeed = 0,
        checksum: Annotated[
            str | None, "Refuse data that has changed since it had this checksum."
        ] = None,
    ) -> None:
        if data is None:
            raise ValueError(
                "pass data=, a .npy, .npz or .h5 file of features; `emcomm embed` makes one"
            )
        seed = checks.whole_number("split_seed", split_seed, 0, noise.MAX_SEED)
        self.options: dict[str, Any] = {
            "data": os.path.abspath(data),
            "labels": None if labels is None else os.path.abspath(labels),
            "class_fraction": class_fraction,
            "test_fraction": test_fraction,
            "validation_fraction": checks.real_number(
                "validation_fraction",
                0.1 if validation_fraction is None else validation_fraction,
                0,
                1,
            ),
            "split_seed": seed,
        }
        view = FeatureView(Path(data).absolute())
        self.options["checksum"] = _unchanged(Path(data), checksum)
        self.views, self.attributes = {"vector": view}, {"row": view.n_rows}
        columns = {name: view.arrays[name] for name in ("labels", "split") if name in view.arrays}
        if labels is not None:
            columns["labels"] = open_arrays(Path(labels))["features"]
        for name, column in columns.items():
            columns[name] = np.array(column).reshape(-1)
            if len(columns[name]) != view.n_rows:
                raise ValueError(
                    f"{name} must have one value for each of the {view.n_rows:,} rows, "
                    f"not shape {column.shape}"
                )
        self.labels: np.ndarray | None = columns.get("labels")
        if self.labels is None and class_fraction not in (None, "paper"):
            raise ValueError("class_fraction has no meaning without labels")
        if test_fraction is not None and columns:
            raise ValueError(
                "test_fraction has no meaning where labels or a split array decide the test items"
            )
        if "split" in columns and self.options["validation_fraction"] != 0.1:
            raise checks.NoEffect("validation_fraction", "where a split array decides")
        self._part = self._divide(view, columns.get("split"), seed)

    def _divide(self, view: FeatureView, given: np.ndarray | None, seed: int) -> np.ndarray:
        options, twins = self.options, view.appearance(np.arange(view.n_rows)[:, None])[:, 0]
        part = np.full(view.n_rows, _TRAIN)
        if self.labels is not None:
            names, classes = np.unique(self.labels, return_inverse=True)
            n_seen = _n_seen(options["class_fraction"], len(names))
            seen = noise.permutation(len(names), seed, noise.SPLIT)[:n_seen]
            part[~np.isin(classes, seen)] = _TEST
        if given is not None:
            if not np.isin(given, (_TRAIN, _VALIDATION, _TEST)).all():
                raise ValueError("split must hold 0 for train, 1 for validation and 2 for test")
            suits = self.labels is None or (part == _TEST) == (given == _TEST)
            part = np.where(suits, given, _UNUSED)
        else:
            shares = {_VALIDATION: options["validation_fraction"]}
            if self.labels is None:
                share = 0.1 if options["test_fraction"] is None else options["test_fraction"]
                shares = {_TEST: checks.real_number("test_fraction", share, 0, 1)} | shares
            for code, share in shares.items():
                free = np.unique(twins[part == _TRAIN])
                part[
                    np.isin(twins, free[held_out(len(free), share, seed, code)]) & (part == _TRAIN)
                ] = code
        # A held-out row that repeats a training row is not held out.
        return np.where((part != _TRAIN) & np.isin(twins, twins[part == _TRAIN]), _UNUSED, part)

    def split(self, name: str) -> Split:
        kept = self._part != _UNUSED if name == "all" else self._part == self.splits.index(name)
        return ListedSplit(np.flatnonzero(kept)[:, None])

    def describe(self, item: np.ndarray) -> str:
        return f"row {item[0]}" + (
            "" if self.labels is None else f" (class {self.labels[item[0]]})"
        )

    @staticmethod
    def comparable(items: np.ndarray, options: Mapping[str, Any]) -> tuple[np.ndarray, str]:
        view = FeatureView(Path(options["data"]))
        _unchanged(Path(options["data"]), options.get("checksum"))
        return view.read(items[:, 0]), "cosine"


def _unchanged(path: Path, checksum: str | None) -> str | None:
    if checksum not in (None, found := digest_of([path])):
        raise ValueError(f"{path} has changed since these rows of it were described")
    return found
