"""What every world provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from emcomm_envs import checks
from emcomm_envs.contents import digest_of
from emcomm_envs.options import options_of
from emcomm_envs.worlds.splits import Split
from emcomm_envs.worlds.views import JointView, View


class World(ABC):
    """What there is to talk about. An item is a row with one integer for each attribute."""

    name: ClassVar[str]
    defaults: Mapping[str, Any] = {}
    """Game options whose default differs in this world."""
    splits: ClassVar[tuple[str, ...]] = ("train", "test", "all")
    tasks: ClassVar[tuple[str, ...]] = ("reconstruct", "discriminate")
    language_split: ClassVar[str] = "all"
    """The items whose messages make up a trained language."""
    attribute_groups: Mapping[str, tuple[str, ...]] = {}
    """Names that stand for several attributes in `interests`."""

    attributes: Mapping[str, int]
    """Each attribute's name and number of values."""
    views: Mapping[str, View]
    """By `observation` option. Every world has a `"vector"` view."""
    options: Mapping[str, Any]
    """The arguments that build this world again, as JSON values."""

    extra_columns: tuple[int, ...] = ()
    """The sizes of any columns after the attributes, which tell apart items of one meaning."""
    different_pictures = False

    # Both are only for replicating published code.
    unfiltered_distractors = False
    scores_after_eos = False

    @abstractmethod
    def split(self, name: str) -> Split:
        """The items of one of `splits`."""

    @classmethod
    def files(cls, options: Mapping[str, Any]) -> dict[str, list[Path]]:
        """What the world reads, given its options, by the option that leads to it."""
        named = (name for name, one in options_of(cls).items() if one.names_a_file)
        return {name: [Path(options[name])] for name in named if isinstance(options.get(name), str)}

    def essence(self) -> dict[str, Any]:
        """Its options, with the contents of files in place of their paths."""
        files = self.files(self.options)
        return {**self.options, **{name: digest_of(paths) for name, paths in files.items()}}

    def view(self, observation: Any) -> View:
        """One of `views`, or several joined by `+`."""
        names = observation.split("+") if isinstance(observation, str) else [observation]
        views = [self.views[checks.one_of("observation", name, self.views)] for name in names]
        return views[0] if len(views) == 1 else JointView(views)

    def other_pictures(self, split: str) -> Any:
        """With `different_pictures`: from items and random lots to others of the same meanings."""
        return None

    def describe(self, item: np.ndarray) -> str:
        return " ".join(map(str, item))

    def picture(self, item: np.ndarray) -> np.ndarray | None:
        """The item as an HWC uint8 image, where the world has images."""
        return self.views["image"](item[None])["image"][0] if "image" in self.views else None

    @staticmethod
    def scripts(items: np.ndarray, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Other descriptions of the items to measure TopSim against, by name."""
        return {}

    @staticmethod
    def comparable(items: np.ndarray, options: Mapping[str, Any]) -> tuple[np.ndarray, str]:
        """What TopSim compares items by, and with which distance, given a world's options."""
        return items, "hamming"
