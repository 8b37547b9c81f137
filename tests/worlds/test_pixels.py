import functools
import hashlib
import http.server
import threading

import h5py
import numpy as np
import pytest

from emcomm_baselines.cli import main
from emcomm_envs.worlds import ScenesWorld, Shapes3dWorld, shapes3d


def test_every_factor_of_a_scene_shows_whatever_the_others_are():
    world = ScenesWorld()
    images = world.views["image"](world.split("all").items.host)["image"]
    assert (images.shape, images.dtype) == ((4096, 64, 64, 3), np.uint8)
    images = images.reshape(*[4] * 6, -1, 3)[..., ::2, :].astype(np.int16)
    for factor in range(6):
        changed = (np.abs(images - np.roll(images, 1, factor)).max(-1) > 20).sum(-1)
        assert changed.min() >= 15


def test_shapes3d_takes_the_papers_values_of_each_factor(shapes3d_file):
    world = Shapes3dWorld(shapes3d_file)
    assert world.chosen_values[3:].tolist() == [[0, 2, 4, 7], [0, 1, 2, 3], [0, 4, 9, 14]]
    items = world.split("all").items.host
    stamps = world.views["image"](items)["image"][:, 0, :2].reshape(4096, 6)
    assert (stamps == world.chosen_values[np.arange(6), items]).all()


def test_a_missing_truncated_or_different_file_is_named(shapes3d_file, tmp_path):
    path = tmp_path / "3dshapes.h5"
    with pytest.raises(FileNotFoundError, match="emcomm download shapes3d"):
        Shapes3dWorld(path)
    path.write_bytes(shapes3d_file.read_bytes()[:100_000])
    with pytest.raises(ValueError, match="truncated"):
        Shapes3dWorld(path)
    with h5py.File(path, "w") as file:
        file.create_dataset("images", (480_000, 64, 64, 3), np.uint8, chunks=True)
        file.create_dataset("labels", (480_000, 6), float, chunks=True)
    with pytest.raises(ValueError, match="not 3dshapes"):
        Shapes3dWorld(path)


def test_download_keeps_only_a_file_with_the_right_hash(tmp_path, monkeypatch, capsys):
    (tmp_path / "good").write_bytes(b"published")
    (tmp_path / "bad").write_bytes(b"publ")
    monkeypatch.setattr(shapes3d, "SHA256", hashlib.sha256(b"published").hexdigest())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    out = tmp_path / "cache/3dshapes.h5"
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["download", "shapes3d", "--url"]
        url = f"http://127.0.0.1:{server.server_port}"
        assert main([*flags, f"{url}/bad", "--out", str(out)]) == 1
        assert not list(out.parent.iterdir())
        assert main([*flags, f"{url}/good", "--out", str(out)]) == 0
        assert main([*flags, f"{url}/good", "--out", str(tmp_path / "bad")]) == 1
        server.shutdown()
    assert (out.read_bytes(), (tmp_path / "bad").read_bytes()) == (b"published", b"publ")
    assert "wrong SHA-256" in capsys.readouterr().err
