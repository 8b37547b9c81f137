import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

from emcomm_envs import metrics

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")

ITEMS = np.array(list(itertools.product(range(4), repeat=2)) * 2)
COMPOSITIONAL = ITEMS + np.array([0, 4])
HOLISTIC = (ITEMS @ [4, 1])[:, None].repeat(2, 1)
FIRST_ONLY = ITEMS[:, :1].repeat(2, 1)
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("metric", "compositional", "holistic", "first_only"),
    [
        (metrics.ambiguity, 0, 0, 0.5),
        (metrics.synonymy, 0, 0, 0),
        (metrics.context_independence, 1, 1 / 4, (1 + 1 / 16) / 2),
        (metrics.concept_best_matching, 1, 1 / 2, 1),
        (metrics.conflict_count, 0, 0, 24),
        (metrics.tree_reconstruction_error, 0, 9 / 15, 0),
        (metrics.mutual_information, [2, 2], [2, 2], [2, 0]),
        (lambda _, messages: metrics.message_entropy(messages), 4, 4, 2),
    ],
)
def test_languages_whose_scores_are_known(metric, compositional, holistic, first_only):
    assert metric(ITEMS, COMPOSITIONAL) == pytest.approx(compositional)
    assert metric(ITEMS, HOLISTIC) == pytest.approx(holistic)
    assert metric(ITEMS, FIRST_ONLY) == pytest.approx(first_only)


def test_two_words_for_each_meaning_is_synonymy():
    assert metrics.synonymy(ITEMS, np.arange(32)) == pytest.approx(1 / 5)


@given(seeds, st.integers(2, 12), st.integers(2, 40), st.sampled_from([30, 3000]))
def test_information_equals_scikit_learn(seed, n_meanings, n_messages, count):
    random = np.random.default_rng(seed)
    meanings = random.integers(n_meanings, size=count)
    messages = np.where(
        random.random(count) < 0.5, meanings, random.integers(n_messages, size=count)
    )
    expected = adjusted_mutual_info_score(meanings, messages)
    assert metrics.adjusted_mutual_information(meanings, messages) == pytest.approx(
        expected, abs=1e-9
    )
    expected = mutual_info_score(meanings, messages) / math.log(2)
    assert metrics.mutual_information(meanings, messages)[0] == pytest.approx(expected, abs=1e-9)


@given(seeds)
def test_tree_reconstruction_error_is_a_regressions_residual(seed):
    random = np.random.default_rng(seed)
    meanings, messages = random.integers(3, size=(2, 40, 3))
    x, y = (np.eye(3)[values].reshape(40, -1) for values in (meanings, messages))
    residual = y - LinearRegression().fit(x, y).predict(x)
    expected = (residual**2).sum() / ((y - y.mean(0)) ** 2).sum()
    assert metrics.tree_reconstruction_error(meanings, messages) == pytest.approx(
        expected, abs=1e-9
    )


def test_zipfs_law_of_abbreviation():
    assert metrics.length_frequency_correlation(["a"] * 5 + ["bb"] * 3 + ["ccc"]) == pytest.approx(
        -1
    )
    assert math.isnan(metrics.length_frequency_correlation(["a", "a", "b"]))


def test_boundaries_fall_between_words():
    words = ["abc", "def", "ghi"]
    found = metrics.word_boundaries(["".join(pair) for pair in itertools.product(words, repeat=2)])
    assert found.tolist() == [[False, False, False, True, False, False]] * 9


@given(st.lists(st.text("abc", max_size=7), min_size=1, max_size=25), st.sampled_from([0, 0.3]))
def test_boundaries_equal_a_plain_count_of_every_context(messages, threshold):
    def branching(context):
        after = Counter(
            m[i + len(context)]
            for m in messages
            for i in range(len(m) - len(context))
            if m[i:].startswith(context)
        )
        return stats.entropy(list(after.values()), base=2)

    for message, found in zip(
        messages, metrics.word_boundaries(messages, threshold=threshold), strict=True
    ):
        expected = {
            end
            for start, end in itertools.combinations(range(len(message)), 2)
            if end - start > 1
            and branching(message[start:end]) - branching(message[start : end - 1])
            > threshold + 1e-9
        }
        assert set(np.flatnonzero(found)) == expected


def test_agreement_between_speakers():
    assert metrics.speaker_agreement([["ab", "cd"], ["ab", "cx"]]) == 0.75
    assert metrics.speaker_agreement(
        [[[1, 0, 5]], [[1, 0, 7]], [[2, 0, 0]]], eos=0
    ) == pytest.approx(1 / 3)


def test_scores_that_ask_a_listener():
    messages = np.array([[1, 2, 0, 3], [2, 1, 0, 3]] * 500)
    targets = messages[:, 0] - 1

    def by_first(heard):
        return np.eye(2)[heard[:, 0] - 1]

    def deaf(heard):
        return np.full((len(heard), 2), 0.5)

    assert metrics.scramble_resistance(by_first, messages, targets, eos=0) == pytest.approx(
        0.5, abs=0.05
    )
    assert metrics.scramble_resistance(deaf, messages, targets) == 1
    assert metrics.positive_listening(by_first, messages) == pytest.approx(1, abs=0.04)
    assert metrics.positive_listening(deaf, messages) == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="probabilities"):
        metrics.positive_listening(lambda heard: heard, messages)


def noisy_language(seed, count, noise=0.4):
    random = np.random.default_rng(seed)
    meanings, babble = random.integers(4, size=(2, count, 3))
    return meanings, np.where(random.random((count, 3)) < noise, babble, meanings)


def test_the_interval_covers_the_population_value_about_as_often_as_it_says():
    truth = metrics.topsim(*noisy_language(0, 8000))
    found = [
        metrics.topsim_inference(*noisy_language(s, 120), n_permutations=1, max_items=60)
        for s in range(1, 101)
    ]
    assert 88 <= sum(one.low <= truth <= one.high for one in found) <= 100
    assert np.mean([one.high - one.low for one in found]) < 0.3


def test_mantels_p_is_uniform_for_a_random_language_and_small_for_a_structured_one():
    options = {"n_resamples": 5, "n_permutations": 99}
    chances = [
        metrics.topsim_inference(*noisy_language(s, 20, 1), **options).p_value for s in range(100)
    ]
    assert stats.kstest(chances, "uniform").pvalue > 0.01
    assert metrics.topsim_inference(*noisy_language(0, 40), **options).p_value == 0.01


def test_sampling_says_so_and_its_error_is_honest():
    language = noisy_language(0, 4000)
    exact, sampled = (metrics.sampled_topsim(*language, max_items=n) for n in (4000, 1000))
    assert (exact.error, exact.sampling(4000), sampled.n_items) == (0, {}, 1000)
    assert 0 < abs(sampled.value - exact.value) < 3 * sampled.error < 0.1
    assert sampled == metrics.sampled_topsim(*language, max_items=1000)


def test_continuous_meanings_need_a_distance_that_suits_them():
    meanings = np.random.default_rng(0).random((60, 100))
    messages = (meanings[:, :3] * 3).astype(int)
    for metric in (metrics.topsim, metrics.posdis):
        with pytest.raises(ValueError, match="continuous"):
            metric(meanings, messages)
    by_hand = metrics.topsim(meanings, messages, lambda a, b: np.linalg.norm(a - b))
    assert metrics.topsim(meanings, messages, "euclidean") == pytest.approx(by_hand, abs=1e-9)


def test_best_matching_counts_every_token():
    messages = [[1, 1, 1], [1, 1, 2], [2, 3, 3], [3, 3, 3]]
    assert metrics.concept_best_matching([*"xxyy"], messages) == pytest.approx(10 / 12)


def test_positive_listening_is_exact_for_few_messages():
    messages = np.arange(20).repeat(3)[:, None]
    obedient = metrics.positive_listening(lambda heard: np.eye(20)[heard[:, 0]], messages)
    assert obedient == pytest.approx(math.log2(20))
    many = np.arange(1000)[:, None]
    by_parity = metrics.positive_listening(lambda heard: np.eye(2)[heard[:, 0] % 2], many)
    assert by_parity == pytest.approx(1, abs=0.04)


@given(st.lists(st.tuples(st.text("ab", max_size=3), st.integers(0, 5)), min_size=1, max_size=12))
def test_frequencies_score_as_repeated_rows_do(rows):
    messages, counts = zip(*rows, ("a", 1), strict=True)
    repeated = [
        message for message, count in zip(messages, counts, strict=True) for _ in range(count)
    ]
    for score in (metrics.message_entropy, metrics.length_frequency_correlation):
        weighted = score(messages, frequencies=np.array(counts) / 7)
        assert weighted == pytest.approx(score(repeated), nan_ok=True)
