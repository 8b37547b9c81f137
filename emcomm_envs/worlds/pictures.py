"""A labelled data set: a table with a row for each picture, and many pictures for each meaning."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import Array, Table, namespace, row_ids
from emcomm_envs.worlds.base import World
from emcomm_envs.worlds.features import FeatureView
from emcomm_envs.worlds.holding_out import HeldOut, HoldOut, SplitSeed, TestFraction
from emcomm_envs.worlds.splits import ListedSplit, Split, members
from emcomm_envs.worlds.stored_images import StoredImages, stacked_pictures
from emcomm_envs.worlds.table import (
    READING,
    Case,
    Images,
    ImageSize,
    Meanings,
    Sheet,
    Strict,
    Text,
    checked_side,
    fitted_picture,
    numbered,
)
from emcomm_envs.worlds.views import OneHotView, View

File = str | os.PathLike[str] | None


class PictureFeatures(View):
    kind = "vector"

    def __init__(self, path: Path, names: list[str]) -> None:
        self._view = FeatureView(path)
        self.parts = self._view.parts
        if "files" not in self._view.arrays:
            raise ValueError(f"{path} does not name its pictures: make it with `emcomm embed`")
        rows = {
            str(name): i for i, name in enumerate(np.array(self._view.arrays["files"]).astype(str))
        }

        def row_of(name: str) -> int:  # embed names them from its own folder, which may be deeper
            parts = Path(name).parts
            ends = ("/".join(parts[start:]) for start in range(len(parts)))
            if (row := next((rows[end] for end in ends if end in rows), None)) is None:
                raise ValueError(f"{path} has no features of {name}")
            return row

        self._rows = Table(list(map(row_of, names)))

    def __call__(self, rows: Array) -> dict[str, Array]:
        return self._view(self._rows[rows[..., -1:]])

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        return self._view.appearance(self._rows[rows[..., -1:]])


class PicturesWorld(World):
    """An item is a meaning's values, and then the number of one of its pictures."""

    name = "pictures"

    def __init__(
        self,
        data: Annotated[File, "The world's file."] = None,
        images: Images = None,
        meanings: Meanings = None,
        features: Annotated[File, "A file from `emcomm embed`, to see in place of pixels."] = None,
        different_pictures: Annotated[
            bool, "Listeners choose among other pictures than the speaker's."
        ] = False,
        image_size: ImageSize = None,
        case: Case = None,
        text: Text = (),
        sheet: Sheet = None,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
        strict: Strict = True,
    ) -> None:
        if data is None:
            raise ValueError("pass data=, a table with a row for each picture")
        if features is not None and image_size is not None:
            raise checks.NoEffect("image_size", "beside features")
        self._holding = holding = HoldOut(test_fraction, split_seed, hold_out, 0.1)
        given = os.path.abspath(data), meanings, images, case, text, sheet
        reading = checks.plain(dict(zip(READING, given, strict=True)))
        self.different_pictures = checks.flag("different_pictures", different_pictures)
        self.options = (
            reading
            | holding.options
            | {"features": features and os.path.abspath(features), "image_size": image_size}
        )
        columns, files = _read(reading, checks.flag("strict", strict))
        self.values, rows = numbered(columns)
        self.attributes = {name: len(values) for name, values in self.values.items()}
        self.extra_columns = (len(rows),)
        self._items = items = np.column_stack([rows, np.arange(len(rows))])
        shown: View
        if features is None:
            side, folder = checked_side(image_size, 32), Path(data).parent
            pixels = stacked_pictures(
                files, lambda line: fitted_picture(line, folder / files[line], side), len(rows)
            )
            shown = StoredImages(items, pixels)
        else:
            shown = PictureFeatures(Path(features).absolute(), list(files.values()))
        self.defaults = {"observation": "image" if features is None else "features"}
        self.views = {
            "vector": OneHotView(self.attributes.values()),
            self.defaults["observation"]: shown,
        }

        looks, self._meaning = row_ids(shown.appearance(items)), row_ids(rows)
        firsts = np.unique(looks, return_index=True)[1][looks]
        if (clashes := np.flatnonzero(self._meaning != self._meaning[firsts])).size:
            lines = np.array(list(files))[[firsts[clashes[0]], clashes[0]]]
            raise ValueError(
                f"lines {lines[0]} and {lines[1]} have the same picture and different attributes"
            )
        self._kept = firsts == np.arange(len(rows))  # a repeated picture counts once
        self._in_test = np.zeros(len(rows), bool)
        self._in_test[self._kept] = (
            holding.at_random(self._kept.sum())
            if hold_out is None
            else holding.among(items[self._kept], self.values)
        )

    @classmethod
    def files(cls, options: Mapping[str, Any]) -> dict[str, list[Path]]:
        files = super().files(options)
        if "features" not in files and files and files["data"][0].is_file():
            names = _read(options, strict=False)[1].values()
            files["data"] += [files["data"][0].parent / name for name in names]
        return files

    def split(self, name: str) -> Split:
        return ListedSplit(self._items[members(name, self._in_test) & self._kept])

    def view(self, observation: Any) -> View:
        if "vector" in str(observation).split("+") and self._holding.rule is None:
            raise ValueError(
                "the vector view shows a test picture just as a training one: pass hold_out"
            )
        return super().view(observation)

    def other_pictures(self, split: str) -> "OtherPictures | None":
        if not self.different_pictures:
            return None
        present = np.flatnonzero(members(split, self._in_test) & self._kept)
        return OtherPictures(present, self._meaning)

    def describe(self, item: np.ndarray) -> str:
        return ", ".join(
            str(values[i]) for values, i in zip(self.values.values(), item, strict=False)
        )


class OtherPictures:
    """Swaps each item's picture for another of its meaning in the same split, if there is one."""

    def __init__(self, present: np.ndarray, meanings: np.ndarray) -> None:
        ordered = present[np.argsort(meanings[present], kind="stable")]
        _, starts, kinds, counts = np.unique(meanings[ordered], True, True, True)
        seats = np.zeros((len(meanings), 3), np.int64)
        seats[ordered] = np.column_stack(
            [starts[kinds], np.arange(len(ordered)) - starts[kinds], counts[kinds]]
        )
        self._ordered, self._seats = Table(ordered), Table(seats)

    def __call__(self, items: Array, lots: Array) -> Array:
        start, place, count = (self._seats[items[..., -1]][..., i] for i in range(3))
        others = self._ordered[start + (place + 1 + lots % (count - 1 + (count == 1))) % count]
        return namespace(items).concat([items[..., :-1], others[..., None]], axis=-1)


def _read(options: Mapping[str, Any], strict: bool) -> tuple[dict[str, np.ndarray], dict[int, str]]:
    from emcomm_envs.tables.items import picture_column, read_items

    data, meanings, images, case, text, sheet = map(options.get, READING)
    return read_items(
        data, meanings, images or picture_column(data, sheet), case, text or (), sheet, strict
    )
