"""A world from a table with a row for each item, and optionally a picture for each."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids
from emcomm_envs.images import read_picture
from emcomm_envs.worlds.listed import ListedWorld

if TYPE_CHECKING:
    import pandas as pd

_MOST_VALUES = 10_000


class TableWorld(ListedWorld):
    """`data` is a file or a DataFrame whose columns are attributes, or only its `meanings` are.

    `images` names a column of picture files, relative to the table's folder. `checksum` is from
    an earlier world's `options`, whose item numbers mean nothing once the table is edited. Without
    `strict`, columns and cells that only look like bookkeeping or damage are taken as they are.
    """

    name = "table"

    def __init__(
        self,
        data: "str | os.PathLike[str] | pd.DataFrame | None" = None,
        meanings: Sequence[str] | None = None,
        images: str | None = None,
        image_size: int | None = None,
        case: str | None = None,
        text: Sequence[str] = (),
        sheet: str | None = None,
        test_fraction: float | None = None,
        split_seed: int = 0,
        hold_out: Any = None,
        checksum: str | None = None,
        strict: bool = True,
    ) -> None:
        from emcomm_envs.tables.items import read_items

        if data is None:
            raise ValueError("pass data=, a table with a row for each item")
        if images is None and image_size is not None:
            raise ValueError("image_size has no meaning without images")
        self._side = checks.whole_number("image_size", 64 if image_size is None else image_size, 8)
        if self._side % 8:
            raise ValueError(f"image_size must be a multiple of 8, not {image_size}")
        strict = checks.flag("strict", strict) and checksum is None
        columns, files = read_items(data, meanings, images, case, text, sheet, strict)
        numbered = {name: np.unique(x, return_inverse=True) for name, x in columns.items()}
        self.values = {name: values.tolist() for name, (values, _) in numbered.items()}
        for name, values in self.values.items():
            checks.whole_number(f"the number of values in {name!r}", len(values), most=_MOST_VALUES)
        rows = np.stack([numbers for _, numbers in numbered.values()], axis=1)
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
                    "keep one, or add an attribute that tells them apart"
                )
        super().__init__(test_fraction, split_seed, hold_out)
        reading = {"meanings": meanings, "images": images, "image_size": image_size}
        reading |= {"case": case, "text": text, "sheet": sheet, "checksum": found}
        self.options = {"data": path and str(path), **checks.plain(reading), **self.options}

    def _list_items(self) -> np.ndarray:
        return self._rows

    def _draws(self) -> bool:
        return bool(self._files)

    def draw(self, item: dict[str, Any]) -> Image.Image:
        line, file = self._files[tuple(item.values())]
        try:
            picture = read_picture(file)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        return ImageOps.pad(picture, (self._side,) * 2, Image.Resampling.LANCZOS, color="white")
