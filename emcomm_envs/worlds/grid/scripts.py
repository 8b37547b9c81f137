"""The paper's item scripts (table 2): which keep, merge or drop shapes and positions."""

import numpy as np

from emcomm_envs import checks
from emcomm_envs.arrays import row_ids

SHAPE_SCRIPTS = ("none", "entangled", "disentangled")
POSITION_SCRIPTS = ("none", "entangled", "1d", "2d")


def item_script(items: np.ndarray, shape: str, position: str) -> np.ndarray:
    """One column for each word of the script, to be compared by Hamming distance."""
    checks.one_of("shape script", shape, SHAPE_SCRIPTS)
    checks.one_of("position script", position, POSITION_SCRIPTS)
    if shape == position == "none":
        raise ValueError("a script needs shapes, positions or both")
    shapes, cells = np.hsplit(np.asarray(items), 2)
    return np.hstack([_words(shapes, shape), _words(cells, position)])


def _words(pair: np.ndarray, script: str) -> np.ndarray:
    if script == "entangled":
        return row_ids(pair)[:, None]
    if script == "2d":
        return np.hstack([pair // 2, pair % 2])
    return pair[:, :0] if script == "none" else pair


def all_scripts(items: np.ndarray) -> dict[str, np.ndarray]:
    return {
        f"shape-{shape}+position-{position}": item_script(items, shape, position)
        for shape in SHAPE_SCRIPTS
        for position in POSITION_SCRIPTS
        if not shape == position == "none"
    }
