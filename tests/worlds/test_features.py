import pickle

import h5py
import numpy as np
import pytest

import emcomm_envs
from emcomm_envs.worlds import FeaturesWorld

NAMES = ("train", "validation", "test")


def rows(world):
    return [world.split(name).items.host[:, 0] for name in NAMES]


def test_test_classes_are_never_trained_or_validated_on(features_file):
    world = FeaturesWorld(features_file)
    train, validation, test = rows(world)
    assert [len(x) for x in (train, validation, test)] == [540, 60, 600]
    assert len({*train, *validation, *test}) == 1200
    assert set(world.labels[validation]) <= set(world.labels[train])
    assert (len(set(world.labels[train])), len(set(world.labels[test]))) == (10, 10)


def test_every_format_gives_the_same_game_and_maps_what_it_can(tmp_path):
    features, labels = (
        np.random.default_rng(0).random((3000, 100), np.float32),
        np.arange(3000) % 10,
    )
    np.save(tmp_path / "a.npy", features)
    np.save(tmp_path / "labels.npy", labels)
    np.savez(tmp_path / "a.npz", labels=labels, features=features)
    np.savez_compressed(tmp_path / "packed.npz", Features=features, label=labels)
    for name, storage in (("a.h5", {}), ("packed.h5", {"compression": "gzip"})):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("features", data=features, **storage)
            file["labels"] = labels
    seen = []
    for name in ("a.npy", "a.npz", "a.h5", "packed.npz", "packed.h5"):
        extra = {"labels": tmp_path / "labels.npy"} if name == "a.npy" else {}
        env = emcomm_envs.parallel_env("features", data=tmp_path / name, n_candidates=9, **extra)
        assert isinstance(env.game.view.arrays["features"], np.memmap) == name.startswith("a")
        env = pickle.loads(pickle.dumps(env))
        observations = env.reset(seed=0)[0]
        assert (observations["speaker_0"][1:] == features[env.target[0]]).all()
        seen.append(observations["listener_0"])
    assert all((one == seen[0]).all() for one in seen)


def test_repeated_rows_never_cross_a_split_or_share_a_round(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((100, 4)).repeat(3, axis=0))
    world = FeaturesWorld(tmp_path / "a.npy")
    assert sum(len(set(x // 3)) for x in rows(world)) == 100
    game = emcomm_envs.Game.create(world, n_candidates=30)
    assert all(
        len(set(one)) == 30 for one in game.deal(0, np.arange(200)).candidates[:, 0, :, 0] // 3
    )


def test_a_data_sets_own_split_is_crossed_with_the_classes(tmp_path):
    labels, split = np.arange(300) % 10, np.arange(300) // 100
    np.savez(tmp_path / "a.npz", features=np.arange(300)[:, None], labels=labels, split=split)
    train, validation, test = rows(FeaturesWorld(tmp_path / "a.npz"))
    assert [set(split[x]) for x in (train, validation, test)] == [{0}, {1}, {2}]
    assert [len(x) for x in (train, validation, test)] == [50, 50, 50]


def test_shared_candidates_hold_the_target_once(features_file):
    game = emcomm_envs.Game.create("features", data=features_file, n_candidates=40, n_listeners=2)
    deal = game.deal_keys(np.arange(300), shared=True)
    sets = deal.candidates[..., 0].repeat(300, axis=0)
    np.put_along_axis(sets, deal.solutions, deal.targets[:, None], axis=2)
    assert all(len(set(one)) == 40 for one in sets.reshape(-1, 40))
    assert set(sets.flat) <= set(game.split.items.host.flat)


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"x": np.ones((9, 2))}, {}, "called 'features'"),
        ({"features": np.ones(9)}, {}, "matrix"),
        ({"features": np.full((9, 2), np.nan)}, {}, "row 0 .* NaN"),
        ({"features": np.eye(9), "y": np.arange(9)}, {}, "no 'labels'"),
        ({"features": np.eye(9), "labels": np.arange(8)}, {}, "one value for each"),
        (
            {"features": np.eye(9), "labels": np.arange(9) % 2},
            {"class_fraction": 0.1},
            "class_fraction",
        ),
        ({"features": np.eye(9), "labels": np.array([None] * 9)}, {}, "plain arrays"),
        ({"features": np.eye(9)}, {"class_fraction": 0.5}, "without labels"),
        ({"features": np.eye(9)}, {"task": "reconstruct"}, "unknown task"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, arrays, options, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=cause):
        emcomm_envs.parallel_env("features", data=tmp_path / "a.npz", **options)


@pytest.mark.parametrize(
    ("n_classes", "fraction", "seen"),
    [(2, None, 1), (10, None, 5), (1000, None, 100), (20, "paper", 2)],
)
def test_how_many_classes_are_trained_on(tmp_path, n_classes, fraction, seen):
    labels = np.arange(20 * n_classes) % n_classes
    np.savez(tmp_path / "a.npz", features=np.arange(len(labels))[:, None], labels=labels)
    world = FeaturesWorld(tmp_path / "a.npz", class_fraction=fraction)
    assert len(set(labels[rows(world)[0]])) == seen
