import os

import h5py
import numpy as np
import pytest
import torch
from hypothesis import settings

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
