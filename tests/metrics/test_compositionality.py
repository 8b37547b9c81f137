import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

from emcomm_envs.metrics import UndefinedScoreWarning, bosdis, posdis, topographic, topsim

MEANINGS = list(itertools.product(range(4), repeat=2))
POSITIONAL = "000 001 002 003 010 011 012 013 200 201 202 203 210 211 212 213".split()
BAG = "004 005 006 007 141 151 161 171 242 252 262 272 343 335 336 337".split()

languages = st.builds(
    lambda seed, n, width, length: (
        (random := np.random.default_rng(seed)).integers(1, 5, (n, width)),
        random.integers(0, 4, (n, length)),
    ),
    *(st.integers(0, 10**6), st.integers(12, 40), st.integers(2, 4), st.integers(1, 6)),
)


def levenshtein(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (x != y)))
    return row[-1]


EDITS = {
    "levenshtein": levenshtein,
    "edit": lambda a, b: levenshtein(a, b) / max((len(a) + len(b)) / 2, 0.5),
    "edit-max": lambda a, b: levenshtein(a, b) / max(len(a), len(b), 1),
    "hamming": lambda a, b: sum(x != y for x, y in itertools.zip_longest(a, b)),
}


def cut(messages, eos):
    return [list(itertools.takewhile(lambda s: s != eos, m)) for m in messages.tolist()]


def plain_gap(meanings, columns):
    def entropy(*values):
        return stats.entropy(list(Counter(zip(*values, strict=True)).values()))

    gaps = []
    for column in filter(entropy, columns):
        shared = sorted(entropy(column) + entropy(a) - entropy(column, a) for a in meanings.T)
        gaps.append((shared[-1] - shared[-2]) / entropy(column))
    return np.mean(gaps)


@pytest.mark.parametrize(
    ("language", "expected"), [(POSITIONAL, (0.8171, 1, 0.4156)), (BAG, (0.7454, 0.4292, 1))]
)
def test_the_languages_of_chaabouni_et_al(language, expected):
    digits = [[int(symbol) for symbol in message] for message in language]
    for messages in (language, digits, np.array(digits), torch.tensor(digits).float()):
        scores = [metric(MEANINGS, messages) for metric in (topsim, posdis, bosdis)]
        assert scores == pytest.approx(expected, abs=5e-5)


def test_bosdis_drops_symbol_zero_only_as_eos():
    zeros_last = [sorted(message, reverse=True) for message in POSITIONAL]
    assert bosdis(MEANINGS, zeros_last) == pytest.approx(0.4156, abs=5e-5)
    assert bosdis(MEANINGS, zeros_last, eos="0") == pytest.approx(0.4228, abs=5e-5)


@given(
    languages,
    st.sampled_from(["hamming", "euclidean", "cosine"]),
    st.sampled_from(list(EDITS)),
    st.sampled_from(["spearman", "pearson"]),
    st.sampled_from([None, 0]),
    st.booleans(),
)
def test_topsim_equals_scipy(language, of_meanings, of_messages, correlation, eos, continuous):
    meanings, messages = language
    if continuous and of_meanings != "hamming":
        meanings = meanings + np.random.default_rng(0).random(meanings.shape)
    x = pdist(meanings, of_meanings).round(12)  # or rounding would break SciPy's ties
    y = [EDITS[of_messages](a, b) for a, b in itertools.combinations(cut(messages, eos), 2)]
    expected = getattr(stats, f"{correlation}r")(x, y).statistic
    found = topsim(meanings, messages, of_meanings, of_messages, correlation, eos)
    assert found == pytest.approx(expected, abs=1e-9)


@given(languages, st.sampled_from([None, 0]))
def test_disentanglement_equals_scipy(language, eos):
    meanings, messages = language
    said = cut(messages, eos)
    counts = [[message.count(symbol) for message in said] for symbol in range(4)]
    by_position = list(itertools.zip_longest(*said))
    assert posdis(meanings, messages, eos) == pytest.approx(
        plain_gap(meanings, by_position), abs=1e-9
    )
    assert bosdis(meanings, messages, eos) == pytest.approx(plain_gap(meanings, counts), abs=1e-9)


@pytest.mark.parametrize("longest", [5, 200])
def test_many_blocks_long_messages_and_callables_agree(monkeypatch, longest):
    monkeypatch.setattr(topographic, "_BLOCK_PAIRS", 200)
    random = np.random.default_rng(0)
    meanings = random.integers(3, size=(25, 3))
    messages = [random.integers(3, size=n).tolist() for n in [longest, *random.integers(0, 6, 24)]]
    by_hand = topsim(meanings, messages, EDITS["hamming"], EDITS["edit"])
    assert topsim(meanings, messages) == pytest.approx(by_hand, abs=1e-9)


def test_cosine_of_one_hot_items_ranks_as_hamming_and_images_are_meanings():
    random = np.random.default_rng(0)
    meanings, messages = random.integers(7, size=(200, 3)), random.integers(3, size=(200, 4))
    images = np.eye(7, dtype=np.float32)[meanings][..., None]
    expected = topsim(meanings, messages)
    assert topsim(images, messages, "cosine") == pytest.approx(expected, abs=1e-12)
    shaped = topsim(images, messages, lambda a, b: np.abs(a - b).sum(axis=(0, 1, 2)))
    assert shaped == pytest.approx(expected, abs=1e-12)


def test_one_attribute_and_length_one():
    values = [0, 1, 2, 0, 1, 2]
    assert (topsim(values, values), posdis(values, values)) == pytest.approx((1, 1))


@pytest.mark.parametrize("metric", [topsim, posdis, bosdis])
@pytest.mark.parametrize("message", [[1, 2], []])
def test_a_constant_language_is_nan_with_a_reason(metric, message):
    with pytest.warns(UndefinedScoreWarning, match="equally far apart|varies"):
        assert math.isnan(metric(MEANINGS, [message] * 16))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"messages": BAG[:3]}, "16 meanings for 3 messages"),
        ({"meaning_distance": "haming"}, "did you mean 'hamming'"),
        ({"meaning_distance": "cosine"}, "all-zero row 0"),
        ({"correlation": "kendall"}, "unknown correlation"),
        ({"eos": 0}, "cannot match"),
        ({"meanings": np.full((16, 2), np.nan)}, "NaN"),
        ({"messages": np.zeros((16, 3, 4))}, "argmax"),
        (
            {
                "meanings": np.arange(13_000) / 7,
                "messages": [1] * 13_000,
                "meaning_distance": "euclidean",
            },
            "at most 12,000",
        ),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        topsim(**{"meanings": MEANINGS, "messages": BAG} | change)
