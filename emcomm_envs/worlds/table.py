"""A world from a table with a row for each item, and optionally a picture for each."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageOps

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids
from emcomm_envs.images import read_picture
from emcomm_envs.worlds.holding_out import HeldOut, SplitSeed, TestFraction
from emcomm_envs.worlds.listed import ListedWorld

_MOST_VALUES = 10_000
READING = ("data", "meanings", "images", "case", "text", "sheet")


Meanings = Annotated[Sequence[str] | None, "The columns of attributes (default: all)."]
Images = Annotated[str | None, "The column of picture files."]
ImageSize = Annotated[int | None, "The side that pictures are fitted into."]
Case = Annotated[str | None, "keep or ignore: whether letter case tells cells apart."]
Text = Annotated[Sequence[str], "Columns of categories that look like numbers."]
Sheet = Annotated[str | None, "The sheet of an .xlsx table."]
Strict = Annotated[bool, "Stop at columns and cells that look like bookkeeping or damage."]


class TableWorld(ListedWorld):
    """`data` is a file or a DataFrame whose columns are attributes, or only its `meanings` are.

    `images` names a column of picture files, relative to the table's folder. `checksum` is from
    an earlier world's `options`, whose item numbers mean nothing once the table is edited. Without
    `strict`, columns and cells that only look like bookkeeping or damage are taken as they are.
    """

    name = "table"

    def __init__(
        self,
        data: Annotated[str | os.PathLike[str] | Any, "The world's file."] = None,
        meanings: Meanings = None,
        images: Images = None,
        image_size: ImageSize = None,
        case: Case = None,
        text: Text = (),
        sheet: Sheet = None,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
        checksum: Annotated[
            str | None, "Refuse data that has changed since it had this checksum."
        ] = None,
        strict: Strict = True,
    ) -> None:
        from emcomm_envs.tables.items import read_items

        if data is None:
            raise ValueError("pass data=, a table with a row for each item")
        if images is None and image_size is not None:
            raise ValueError("image_size has no meaning without images")
        self._side = checked_side(image_size, 64)
        strict = checks.flag("strict", strict) and checksum is None
        columns, files = read_items(data, meanings, images, case, text, sheet, strict)
        self.values, rows = numbered(columns)
        self._rows = rows[np.unique(row_ids(rows), return_index=True)[1]]
        checks.whole_number("the number of different rows", len(self._rows), least=2)

        found = hashlib.sha256(repr(self.values).encode() + self._rows.tobytes()).hexdigest()[:16]
        if checksum not in (None, found):
            raise ValueError("the table's rows have changed since these items were numbered")

        path = Path(data).absolute() if isinstance(data, str | os.PathLike) else None
        self._files: dict[tuple[Any, ...], tuple[int, Path]] = {}
        for (line, name), row in zip(files.items(), rows, strict=False):
            file = (Path() if path is None else path.parent) / name
            first = self._files.setdefault(tuple(self.spelt(row).values()), (line, file))
            if first[1] != file:
                raise ValueError(
                    f"lines {first[0]} and {line} have the same attributes and different pictures: "
                    "keep one, add an attribute that tells them apart, or use the pictures world"
                )
        super().__init__(test_fraction, split_seed, hold_out)
        reading = {"meanings": meanings, "images": images, "image_size": image_size}
        reading |= {"case": case, "text": text, "sheet": sheet, "checksum": found}
        self.options = {"data": path and str(path), **checks.plain(reading), **self.options}

    @classmethod
    def files(cls, options: Mapping[str, Any]) -> dict[str, list[Path]]:
        from emcomm_envs.tables.items import read_items

        files = super().files(options)
        if options.get("images") and files and files["data"][0].is_file():
            data, meanings, images, case, text, sheet = map(options.get, READING)
            names = read_items(data, meanings, images, case, text or (), sheet, False)[1]
            files["data"] += [files["data"][0].parent / name for name in names.values()]
        return files

    def _list_items(self) -> np.ndarray:
        return self._rows

    def _draws(self) -> bool:
        return bool(self._files)

    def draw(self, item: dict[str, Any]) -> Image.Image:
        return fitted_picture(*self._files[tuple(item.values())], self._side)


def numbered(columns: dict[str, np.ndarray]) -> tuple[dict[str, list[Any]], np.ndarray]:
    """Each attribute's values, and each row as their numbers."""
    found = {name: np.unique(x, return_inverse=True) for name, x in columns.items()}
    for name, (values, _) in found.items():
        checks.whole_number(f"the number of values in {name!r}", len(values), most=_MOST_VALUES)
    rows = np.stack([numbers for _, numbers in found.values()], axis=1)
    return {name: values.tolist() for name, (values, _) in found.items()}, rows


def checked_side(image_size: int | None, usual: int) -> int:
    side = checks.whole_number("image_size", usual if image_size is None else image_size, 8)
    if side % 8:
        raise ValueError(f"image_size must be a multiple of 8, not {image_size}")
    return side


def fitted_picture(line: int, file: Path, side: int) -> Image.Image:
    try:
        picture = read_picture(file)
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from None
    return ImageOps.pad(picture, (side, side), Image.Resampling.LANCZOS, color="white")
