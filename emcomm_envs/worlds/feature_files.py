"""Opening a matrix of features without reading it into memory."""

import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from emcomm_envs import checks

FORMAT_VERSION = 1
_ARRAYS = ("features", "labels", "split", "files", "format_version")


def open_arrays(path: Path) -> dict[str, Any]:
    """Those of `features`, `labels`, `split` and `files` that the file has, as things to index."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    openers = {".npy": _npy, ".npz": _npz, ".h5": _hdf5, ".hdf5": _hdf5}
    opener = openers[checks.one_of("file type", path.suffix.lower(), openers)]
    try:
        arrays = opener(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged, or holds more than plain arrays: {error}") from None
    known = {name.lower(): array for name, array in arrays.items()}
    for name in _ARRAYS:  # a "label" that went unused would silently undo the class split
        if name not in known and name.removesuffix("s") in known:
            known[name] = known[name.removesuffix("s")]
    if "features" not in known:
        raise ValueError(f"{path} needs an array called 'features', and has {list(arrays)}")
    if "format_version" in known and known["format_version"][()] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a later release: upgrade emcomm-envs")
    others = [
        n
        for n, a in known.items()
        if a.shape == known["features"].shape[:1] and n not in ("features", "split", "files")
    ]
    if "labels" not in known and others:
        raise ValueError(f"{path} has {others} but no 'labels': rename the labels, or remove these")
    return {name: known[name] for name in _ARRAYS[:4] if name in known}


def _npy(path: Path) -> dict[str, Any]:
    return {"features": np.load(path, mmap_mode="r", allow_pickle=False)}


def _npz(path: Path) -> dict[str, Any]:
    """`numpy.load` maps no member of an archive, though an uncompressed one lies there whole."""
    arrays: dict[str, Any] = {}
    with zipfile.ZipFile(path) as archive, path.open("rb") as raw:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                plain = member.compress_type == zipfile.ZIP_STORED
                if plain and member.file_size > 2**20 and np.lib.format.read_magic(file) == (1, 0):
                    shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
                    if not dtype.hasobject:
                        raw.seek(member.header_offset + 26)
                        start = (
                            raw.tell() + 4 + sum(struct.unpack("<HH", raw.read(4))) + file.tell()
                        )
                        arrays[name] = np.memmap(
                            path, dtype, "r", start, shape, "F" if fortran else "C"
                        )
                        continue
                file.seek(0)
                arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _hdf5(path: Path) -> dict[str, Any]:
    import h5py

    arrays = {name: x for name, x in h5py.File(path).items() if isinstance(x, h5py.Dataset)}
    for name, array in arrays.items():
        if array.ndim == 2 and array.dtype.kind in "fiu" and (start := array.id.get_offset()):
            arrays[name] = np.memmap(path, array.dtype, "r", start, array.shape)
    return arrays
