import os
from itertools import product

import h5py
import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # for the commands that tests start


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def shapes3d_file(tmp_path_factory):
    """The real file's layout. Each image's first two pixels spell its factors."""
    path = tmp_path_factory.mktemp("data") / "3dshapes.h5"
    factors = np.stack(np.unravel_index(np.arange(480_000), (10, 10, 10, 8, 4, 15)), axis=1)
    with h5py.File(path, "w") as file:
        file["labels"] = factors / 10
        images = file.create_dataset(
            "images", (480_000, 64, 64, 3), np.uint8, chunks=(15_000, 4, 4, 1), compression="gzip"
        )
        images[:, 0, :2] = factors.reshape(-1, 2, 3)
    return path


@pytest.fixture(scope="session")
def features_file(tmp_path_factory):
    """Twenty classes of sixty points each."""
    path, random = tmp_path_factory.mktemp("data") / "features.npz", np.random.default_rng(0)
    labels = np.arange(1200) % 20
    np.savez(
        path,
        features=random.normal(size=(20, 6))[labels] + random.normal(size=(1200, 6)),
        labels=labels,
    )
    return path


@pytest.fixture(scope="session")
def table_file(tmp_path_factory):
    """Bars of three colours, four lengths and two directions, with their pictures."""
    folder, lines = tmp_path_factory.mktemp("table"), ["colour,length,direction,picture"]
    for colour, length, direction in product(
        ("red", "green", "blue"), range(1, 5), ("across", "down")
    ):
        size = (8 * length, 6) if direction == "across" else (6, 8 * length)
        picture = Image.new("RGBA", (40, 40))
        picture.paste(colour, (4, 4, 4 + size[0], 4 + size[1]))
        picture.save(folder / f"{len(lines)}.png")
        lines.append(f"{colour},{length},{direction},{len(lines)}.png")
    (folder / "bars.csv").write_text("\n".join(lines) + "\n")
    return folder / "bars.csv"
