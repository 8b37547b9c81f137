"""Dialogue, concepts, context, agents with both roles, and many pictures for each meaning."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import emcomm_envs
from emcomm_envs import Game, Round, evaluate
from emcomm_envs.arrays import row_ids
from emcomm_envs.envs.observations import part_of
from emcomm_envs.envs.scripted import scripted
from emcomm_envs.integrations.sb3 import AgentVecEnv
from emcomm_envs.wrappers import SymbolPerStep
from tests.helpers import assert_shares

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

PAIR = {"n_listeners": 2, "group_size": 2}
GAMES = {
    "dialogue": {"task": "dialogue"},
    "crowded dialogue": PAIR
    | {
        "task": "dialogue",
        "message_length": 4,
        "speaker_memory": True,
        "interests": [[0, 1], [0, 1, 2]],
    },
    "concepts": PAIR | {"task": "concepts"},
    "set reference": {"task": "concepts", "same_objects": True, "n_examples": 3},
    "context": PAIR | {"task": "discriminate", "speaker_context": True},
    "both roles": PAIR | {"n_agents": 4},
    "both roles, graphs": {"world": "grid", "n_agents": 2, "self_play": True},
}


def deal_of(options, count=4000):
    game = Game.create(**options)
    return game, game.deal(0, np.arange(count))


@pytest.mark.parametrize("name", GAMES)
def test_the_script_always_succeeds_and_fails_when_deaf(name):
    game, deal = deal_of(GAMES[name] | ({"message_length": 5} if "graphs" in name else {}))
    for deaf in (False, True):
        round, script = Round(game, deal), scripted(game)
        while round.turn:
            actions = script.act(round)
            round.act(actions[::-1] if deaf and round.turn.role == "speaker" else actions)
        accuracy = round.correct.mean(axis=0)
        assert (
            (accuracy <= game.task.no_channel_accuracy() + 0.03).all() if deaf else accuracy.all()
        )
        assert deaf or round.outcome.rewarded.min() == 1


@pytest.mark.parametrize("name", GAMES)
def test_the_parallel_aec_and_vector_envs_play_the_same_rounds(name):
    options, count = GAMES[name] | {"erasure": 0.2}, 6
    single, aec = emcomm_envs.parallel_env(**options), emcomm_envs.aec_env(**options)
    vectors = [emcomm_envs.vector_env(count, x, record=True, **options) for x in (None, "cpu")]
    agents = single.possible_agents
    for agent in agents:
        single.action_space(agent).seed(0)
    turns = [
        {x: np.array([single.action_space(x).sample() for _ in range(count)]) for x in agents}
        for _ in single.game.script
    ]
    played = [[env.reset(seed=3)[:1], *(env.step(x)[:2] for x in turns)] for env in vectors]
    for i in range(count):
        seed = None if i else 3
        steps = [single.reset(seed=seed)[:1]]
        aec.reset(seed=seed)
        for turn in turns:
            state = json.loads(json.dumps(single.state_dict()))
            single.load_state_dict(state)
            for agent in single.on_turn:
                assert aec.agent_selection == agent
                assert data_equivalence(aec.last()[0], steps[-1][0][agent])
                aec.step(turn[agent][i])
            steps.append(single.step({x: turn[x][i] for x in agents})[:2])
        assert aec.rewards == steps[-1][1]
        for batched in played:
            for ours, theirs in zip(steps, batched, strict=True):
                for agent in agents:
                    seen, expected = part_of(theirs[0][agent], i), ours[0][agent]
                    parts = expected.items() if isinstance(seen, dict) else [(..., expected)]
                    assert all(np.array_equal(seen[key], part) for key, part in parts)
            assert [float(x[i]) for x in batched[-1][1].values()] == pytest.approx(
                list(steps[-1][1].values())
            )
    assert vectors[0].recorder.scores() == pytest.approx(vectors[1].recorder.scores(), nan_ok=True)


def ask_and_tell():
    """For the default dialogue, from observations alone."""

    def speaker(seen):
        return [seen[4:].reshape(3, 4).argmax(1)[seen[1:4].argmax()]]

    def listener(seen):
        needs, turn = seen[9:15].reshape(2, 3).argmax(1), int(seen[15:].sum())
        return [needs[turn % 2], *seen[1:9].reshape(2, 4).argmax(1)]

    return speaker, listener


def test_a_dialogue_is_evaluated_on_every_need_and_scored_by_turn():
    env = emcomm_envs.parallel_env(task="dialogue", render_mode="ansi")
    result = evaluate(env, *ask_and_tell(), split="all")
    assert (result.accuracy, len(result.corpus), result.no_channel_accuracy) == (1, 64 * 6, 1 / 16)
    assert len(set(result.rounds.situations())) == 64 * 6
    scores = result.scores()
    assert (scores["question_on_reply"], scores["answer_on_reply"]) == pytest.approx((0, 4))
    # Of 64 items, 24 have three different values and 36 have two.
    assert scores["reply_on_question"] == pytest.approx((24 * np.log2(3) + 36 * 0.918296) / 64)


def test_a_speaker_without_memory_sees_only_the_latest_question_and_never_the_needs():
    env, seen = emcomm_envs.parallel_env(task="dialogue"), []
    for first in (0, 1):
        env.reset(seed=0)
        seen.append(env.step({"listener_0": [first, 0, 0]})[0]["speaker_0"])
        env.step({"speaker_0": [first]})
        seen.append(env.step({"listener_0": [1, 0, 0]})[0]["speaker_0"])
    assert len(seen[0]) == 1 + 3 + 12
    assert [(x == seen[1]).all() for x in seen] == [False, True, True, True]


@pytest.mark.filterwarnings("ignore")
def test_one_agents_dialogue_has_a_step_for_each_of_its_turns():
    for role, policy, count in zip(("speaker", "listener"), ask_and_tell(), (2, 3), strict=True):
        env = gymnasium.make(f"emcomm/dialogue-{role}-v0")
        check_env(env.unwrapped, skip_render_check=True)
        seen, steps = env.reset(seed=0)[0], []
        for _ in range(count):
            seen, *rest = env.step(policy(seen))
            steps.append(tuple(rest[:2]))
        assert steps == [(0, False)] * (count - 1) + [(1, True)]
    seat = AgentVecEnv("speaker_0", 2, task="dialogue")
    seat.reset()
    assert [seat.step(np.zeros((2, 1), int))[2].all() for _ in "abcd"] == [False, True] * 2
    wrapped = SymbolPerStep(emcomm_envs.parallel_env(task="dialogue"))
    wrapped.reset()
    assert [wrapped.step(dict.fromkeys(wrapped.agents, 0))[2]["speaker_0"] for _ in range(11)][
        -2:
    ] == [False, True]


def test_context_shows_the_distractors_but_not_the_targets_place():
    _, deal = deal_of({"task": "discriminate", "speaker_context": True})
    places = (deal.shown[:, :, None] == deal.candidates).all(-1).argmax(-1)
    assert (np.sort(places) == np.arange(5)).all()
    assert (places[:, 0] == deal.solutions[:, 0, 0]).all()
    assert_shares((places[:, 1] - places[:, 0]) % 5 - 1, [0.25] * 4)


def test_concepts_are_distinct_and_a_complement_shares_its_split():
    class Shapes(emcomm_envs.ListedWorld):
        values = {"colour": range(6), "shape": range(5)}

    world = Game.create(Shapes, task="concepts").world
    objects = world.objects.split("all").items.host
    sets = {x: world.holds(world.split(x).items.host[:, None], objects) for x in world.splits}
    assert len(sets["all"]) == row_ids(sets["all"] * 1).max() + 1 == 312  # as in the paper
    for name in ("train", "test"):
        assert {*map(bytes, sets[name])} == {*map(bytes, ~sets[name])}
    assert not {*map(bytes, sets["train"])} & {*map(bytes, sets["test"])}


@pytest.mark.parametrize("same", [False, True])
def test_examples_are_members_and_labels_are_shuffled(same):
    game, deal = deal_of({"task": "concepts", "same_objects": same, "n_examples": 2})
    assert (game.world.holds(deal.targets[:, None], deal.shown) == [1, 1, 0, 0]).all()
    assert_shares(deal.solutions[:, 0, 0], [0.5, 0.5])
    assert (deal.shown[:, :, None] == deal.candidates).all(-1).any(-1).all() == same


def test_roles_follow_the_graph():
    graph = [[0, 3, 1], [1, 0, 1], [1, 0, 0]]
    cast = deal_of({"n_agents": 3, "communication_graph": graph})[1].cast
    assert_shares(cast @ [3, 1], np.ravel(graph / np.sum(graph, axis=1, keepdims=True)) / 3)
    assert (np.sort(deal_of({"n_agents": 3, "n_listeners": 2})[1].cast) == [0, 1, 2]).all()
    assert_shares(deal_of({"n_agents": 2, "self_play": True})[1].cast @ [2, 1], [0.25] * 4)


def test_an_agent_that_listens_to_itself_no_longer_sees_the_target():
    env = emcomm_envs.parallel_env(n_agents=1, self_play=True)
    assert env.reset(seed=0)[0]["agent_0"][2:43].sum() == 5
    assert env.step({"agent_0": np.zeros(9, int)})[0]["agent_0"][2:43].sum() == 0


def test_each_agents_language_is_scored_and_compared():
    def agent(shift):
        def act(seen):
            said = seen[3:43].reshape(4, 10).argmax(1)
            return [*(said + shift) % 10, *(seen[44:].reshape(4, 10).argmax(1) - shift) % 10]

        return act

    env = emcomm_envs.parallel_env(n_agents=3, message_length=4)
    alike, apart = (evaluate(env, [*map(agent, x)], max_items=60) for x in ([0, 0, 0], [0, 0, 5]))
    assert (alike.success, alike.scores()["speaker_agreement"]) == (1, 1)
    assert [len(corpus) for corpus in apart.corpora] == [60] * 3
    assert max(apart.success, apart.scores()["speaker_agreement"]) < 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "dialogue", "eos": True}, "no eos"),
        ({"task": "dialogue", "interests": "partial"}, "n_needed=2"),
        ({"task": "dialogue", "message_length": 3}, "multiple of n_turns"),
        ({"n_turns": 3}, "unless task='dialogue'"),
        ({"task": "concepts", "interests": "partial"}, "full interests"),
        ({"task": "concepts", "world": "grid"}, "does not show"),
        ({"self_play": True}, "without n_agents"),
        ({"n_agents": 2, "n_listeners": 2}, "reaches only 1"),
    ],
)
def test_what_does_not_compose_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        emcomm_envs.parallel_env(**options)


def test_listeners_can_see_other_pictures_of_the_same_split(table_file):
    options = {
        "world": "pictures",
        "data": table_file,
        "meanings": ["colour"],
        "test_fraction": 0.3,
    }
    game, deal = deal_of(
        options | {"task": "discriminate", "n_candidates": 2, "different_pictures": True}
    )
    right = np.take_along_axis(deal.candidates[:, 0], deal.solutions, axis=1)[:, 0]
    assert (right[:, 0] == deal.targets[:, 0]).all()
    assert (right[:, 1] != deal.targets[:, 1]).all()
    assert set(deal.candidates[..., 1].ravel()) == set(game.split.items.host[:, 1])
    assert game.split.size + game.on_split("test").split.size == 24


def test_pictures_hold_out_combinations_and_refuse_contradictions(table_file, tmp_path):
    options = {"world": "pictures", "data": table_file, "meanings": ["colour", "length"]}
    game = Game.create(**options, hold_out="pairs")
    train, test = ({*map(tuple, game.world.split(x).items.host[:, :2])} for x in ("train", "test"))
    assert (len(train | test), len(train & test)) == (12, 0)
    with pytest.raises(ValueError, match="just as a training one"):
        Game.create(**options, observation="vector")
    rows = [f"{table_file.parent}/{i}.png;{label}" for i, label in ((1, "a"), (2, "b"), (1, "b"))]
    (tmp_path / "t.csv").write_text("\n".join(["File;label", *rows]))
    with pytest.raises(ValueError, match="lines 2 and 4 have the same picture"):
        Game.create("pictures", data=tmp_path / "t.csv")
