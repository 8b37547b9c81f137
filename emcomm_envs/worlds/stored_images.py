"""A picture for each item of a list."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from PIL import Image

from emcomm_envs import noise
from emcomm_envs.arrays import Array, Table, namespace
from emcomm_envs.images import on_white
from emcomm_envs.worlds.views import View

MAX_BYTES = 2**32


class StoredImages(View):
    kind = "image"

    def __init__(self, items: np.ndarray, images: np.ndarray, distinct: bool = False) -> None:
        """With `distinct`, the pictures are taken to differ, and are not compared."""
        self._images, self._distinct = Table(images), distinct
        self.parts = {"image": Box(0, 255, images.shape[1:], np.uint8)}
        # Found by a hash, because a wide row of attributes does not fit in one number.
        self._salts = Table(noise.round_keys(0, np.arange(items.shape[1])))
        hashes = self._hashes(items)
        self._order, self._sorted = Table(np.argsort(hashes)), Table(np.sort(hashes))

    def _hashes(self, rows: Array) -> Array:
        return (rows * self._salts.like(rows)).sum(-1)

    def _numbers(self, rows: Array) -> Array:
        return self._order[
            namespace(rows).searchsorted(self._sorted.like(rows), self._hashes(rows))
        ]

    def __call__(self, rows: Array) -> dict[str, Array]:
        return {"image": self._images[self._numbers(rows)]}

    @cached_property
    def _digests(self) -> bytes:
        return b"".join(hashlib.sha256(image).digest()[:8] for image in self._images.host)

    @cached_property
    def _looks(self) -> np.ndarray:
        return np.unique(np.frombuffer(self._digests, np.int64), return_inverse=True)[1]

    def digest(self) -> str:
        return hashlib.sha256(self._digests).hexdigest()

    def appearance(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._distinct else self._looks[self._numbers(rows)][:, None]


def stacked_pictures(items: Iterable[Any], draw: Callable[[Any], Any], count: int) -> np.ndarray:
    """`[item, height, width, channel]`"""
    images = np.zeros(0, np.uint8)
    for i, item in enumerate(items):
        pixels = _pixels(draw(item), item)
        if not i:
            if count * pixels.nbytes > MAX_BYTES:
                raise ValueError(
                    f"{count:,} pictures of shape {pixels.shape} would take "
                    f"{count * pixels.nbytes / 2**30:.1f} GiB and the limit is 4: make them smaller"
                )
            images = np.empty((count, *pixels.shape), np.uint8)
        if pixels.shape != images.shape[1:]:
            raise ValueError(
                f"the picture of {item} has shape {pixels.shape}, and the first {images.shape[1:]}"
            )
        images[i] = pixels
    return images


def _pixels(picture: Any, item: Any) -> np.ndarray:
    if isinstance(picture, Image.Image) and picture.mode not in ("L", "RGB"):
        picture = on_white(picture).convert("RGB")
    pixels = np.atleast_3d(picture)
    side = len(pixels)
    if (
        pixels.dtype != np.uint8
        or side % 8
        or pixels.shape not in ((side, side, 1), (side, side, 3))
    ):
        found = "None" if picture is None else f"{pixels.dtype} {pixels.shape}"
        raise ValueError(
            f"the picture of {item} must be uint8, grey or RGB, and square with a side that is a "
            f"multiple of 8, not {found}"
        )
    return pixels
