"""Files as researchers publish them: each is read as what it is, or refused with its cure."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emcomm_baselines.cli import main
from emcomm_envs import Corpus, TableWorld
from emcomm_envs.language.scorecard import scorecard

ITEMS = [[a, b] for a in range(3) for b in range(3)]
SAID = [[a + 1] + [11 + b] * (b > 0) + [7] * (a == 2) for a, b in ITEMS]
WORDS = ["molu", "moka", "mone", "tilu", "tika", "tine", "salu", "saka", "sane"]


def table(messages=WORDS, **columns):
    return pd.DataFrame(ITEMS, columns=["a", "b"]).assign(message=messages, **columns)


@pytest.fixture
def load(tmp_path):
    def load(content, name="a.csv", **options):
        text = content if isinstance(content, str | bytes) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Corpus.load(tmp_path / name, **options)

    return load


PRINTERS = {
    "list": str,
    "tuple": lambda m: str(tuple(m)),
    "numpy": lambda m: str(np.array(m)),
    "numpy floats": lambda m: str(np.array(m, float)),
    "numpy repr": lambda m: repr(np.array(m, np.int32)),
    "numpy scalars": lambda m: str(list(np.array(m))),
    "numpy strings": lambda m: str(list(np.array(m).astype(str))),
    "a batch of one": lambda m: str(np.array([m])),
    "tensor": lambda m: str(torch.tensor(m)),
    "tensors": lambda m: str(list(torch.tensor(m))),
    "tensor with a gradient": lambda m: str(torch.tensor(m, dtype=float, requires_grad=True) * 1),
    "tensor on a GPU": lambda m: f"tensor({m}, device='cuda:0')",
    "R": lambda m: f"c({', '.join(map(str, m))})",
    "R's console": lambda m: f"[1] {' '.join(map(str, m[:2]))}\n [3] {' '.join(map(str, m[2:]))}",
    "commas": lambda m: ",".join(map(str, m)),
    "floats": lambda m: " ".join(str(float(x)) for x in m),
}


@pytest.mark.parametrize("printer", PRINTERS)
@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=40), min_size=1, max_size=4))
def test_printed_messages_are_what_they_were(printer, messages):
    padded = [PRINTERS[printer]([*message, -1, -1]) for message in messages]
    assert Corpus.load(pd.DataFrame({"message": padded}), eos="-1").messages == messages


def test_rs_short_forms_of_vectors(load):
    cells = ["c(3, 1)", "1:3", "4", "integer(0)"]
    assert load(pd.DataFrame({"message": cells})).messages == [[3, 1], [1, 2, 3], [4], []]


@pytest.mark.parametrize("mark", "-_.:/|")
def test_other_separators_are_asked_for(load, mark):
    file = table([mark.join(map(str, m)) for m in SAID])
    for symbols in (None, "words"):
        with pytest.raises(ValueError, match=r"line 3 .*--separator"):
            load(file, symbols=symbols)
    assert load(file, separator=mark).messages == SAID


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((x, "spreadsheet") for x in ("#NAME?", "#N/A", "#DIV/0!", "01-Feb", "Mar-12", "TRUE")),
        *((x, "spreadsheet") for x in ("1.11111E+11", "2024-01-02 00:00:00", "1/2/2024")),
        *((x, "--empty skip") for x in ("", "NA", "nan", "None")),
    ],
)
@pytest.mark.parametrize("symbols", [None, "letters"])
def test_damage_and_gaps_are_never_messages(load, cell, cause, symbols):
    with pytest.raises(ValueError, match=f"line 10 .*{cause}"):
        load(table([*WORDS[:8], cell]), symbols=symbols)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (str(np.arange(2000)), "shortened"),
        (str(np.eye(2, dtype=int)), "matrix"),
        (str(torch.eye(2)), "matrix"),
        ("[[0, 1], [1, 0]]", "matrix"),
        (str(pd.Series([1, 2])), "pandas Series"),
        ("[0.2, 0.8]", "no symbol"),
        ("[1. nan]", "no symbol"),
    ],
)
def test_lists_that_are_not_symbols_are_refused(load, cell, cause):
    with pytest.raises(ValueError, match=cause):
        load(table([*map(str, SAID[:8]), cell]))


def test_unanswered_trials_and_lost_cells(load):
    gappy = table([*WORDS[:7], "", "NA"])
    assert load(gappy, empty="skip").messages == [list(word) for word in WORDS[:7]]
    assert load(gappy, empty="keep").messages[7:] == [[], []]
    with pytest.raises(ValueError, match="line 3 has no cell"):
        load("a,message\n0,ba\n1\n", empty="keep")
    with pytest.raises(ValueError, match="line 2 has no cell"):
        load('{"a": 0, "message": "ba"}\n{"a": 1}\n', "a.jsonl", empty="keep")
    with pytest.raises(ValueError, match="leading zeros may be lost"):
        load("message\n0\n11\n101\n")


@pytest.mark.parametrize("cell", ["#REF!", '=CONCAT("x","y")'])
def test_a_workbooks_errors_and_uncalculated_formulas_are_refused(tmp_path, cell):
    book = openpyxl.Workbook()
    for row in (["a", "message"], [0, "ba"], [1, cell]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match=r"line 3 .*spreadsheet"):
        Corpus.load(tmp_path / "a.xlsx", empty="keep")


def test_the_end_symbol_is_found_or_missed_aloud(load):
    words = table([" ".join([*(f"w{x}" for x in m), "<EOS>"]) for m in SAID])
    assert load(words, symbols="words", eos="<EOS>", case="ignore").messages[0] == ["w1"]
    with pytest.warns(UserWarning, match="never occurs"):
        assert load(table(SAID), eos=0).messages == SAID
    for file, eos in ((table(SAID), "<EOS>"), (table(), 0), (table(), "<EOS>")):
        with pytest.raises(ValueError, match="cannot be a symbol"):
            load(file, eos=eos)
    on_the_left = table([[0] * (3 - len(m)) + m for m in SAID])
    with pytest.raises(ValueError, match="--pad 0"):
        load(on_the_left, eos=0)
    assert load(on_the_left, pad=0).messages == SAID


@pytest.mark.parametrize("printer", ["list", "tuple", "numpy", "numpy scalars", "tensor", "R"])
def test_printed_meanings_are_several_attributes(load, printer):
    for items in (ITEMS, np.eye(3, dtype=int)[ITEMS].reshape(9, 6).tolist()):
        file = pd.DataFrame({"meaning": map(PRINTERS[printer], items), "message": WORDS})
        assert load(file).meanings.tolist() == ITEMS


@pytest.mark.parametrize("mark", " _,-")
def test_joined_meanings_are_asked_about(load, mark):
    file = pd.DataFrame({"meaning": [f"{a}{mark}{b}" for a, b in ITEMS], "message": WORDS})
    with pytest.raises(ValueError, match="--split meaning"):
        load(file)
    assert load(file, split=["meaning"]).meanings.tolist() == ITEMS
    assert load(file, text=["meaning"]).meanings.shape == (9, 1)


def test_arrays_are_arg_maxed_only_if_one_hot(tmp_path):
    padded, file = np.array([m + [0] * (3 - len(m)) for m in SAID]), tmp_path / "a.npz"
    for messages in (padded[:, None], np.eye(14)[padded], np.eye(14)[padded][:, None]):
        np.savez(file, messages=messages, meanings=np.eye(3)[ITEMS])
        corpus = Corpus.load(file, eos=0)
        assert (corpus.messages, corpus.meanings.tolist()) == (SAID, ITEMS)
    np.savez(file, messages=np.stack([padded, padded], axis=1))
    with pytest.raises(ValueError, match="not one-hot"):
        Corpus.load(file)
    np.savez(file, messages=np.eye(9))
    with pytest.raises(ValueError, match="looks one-hot"):
        Corpus.load(file)
    with pytest.raises(ValueError, match="look one-hot"):
        Corpus.load(pd.get_dummies(table(), columns=["a", "b"]))


@pytest.mark.parametrize(
    "column",
    [
        {"c": "x"},
        {"took": np.linspace(0.3, 1.4, 9)},
        {"n": range(9)},
        *({name: [0, 1, 1] * 3} for name in ("chain", "Participant ID", "trialNo", "random_seed")),
    ],
    ids=lambda column: next(iter(column)),
)
def test_bookkeeping_stops_both_readers_until_the_attributes_are_named(load, column):
    with pytest.raises(ValueError, match="--meanings"):
        load(table(**column))
    assert load(table(**column), meanings=["a", "b"]).meanings.tolist() == ITEMS
    items = table(**column).drop(columns="message")
    with pytest.raises(ValueError, match="--meanings"):
        TableWorld(items)
    assert list(TableWorld(items, ["a", "b"]).values) == ["a", "b"]


def test_numbers_that_are_spelt_apart_stay_apart(load):
    spelt = ["1", "1,000", "1,10", "1,1", "1.1", "1.10"]
    with pytest.warns(UserWarning, match="these two differ"):
        world = TableWorld(pd.DataFrame({"x": spelt * 2, "y": [*"aaaaaabbbbbb"]}))
    assert (world.split("all").size, world.values["x"]) == (12, sorted(spelt))
    with pytest.raises(ValueError, match="thousands or decimals"):
        load(table(c=["1,000", "2,500", "300"] * 3))


@given(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.lists(st.text("éüñßø", min_size=1, max_size=3), min_size=1, max_size=5),
    st.sampled_from(["", "аб", "日本"]),
)
def test_every_encoding_that_excel_writes(tmp_path_factory, encoding, words, foreign):
    words = [word + foreign * (encoding != "cp1252") for word in words]
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_text("\r\n".join(["message", *words]), encoding, newline="")
    assert Corpus.load(path, case="keep").messages == [list(word) for word in words]


def test_other_layouts_give_the_same_corpus(load):
    rows = [(*item, word) for item, word in zip(ITEMS, WORDS, strict=True)]
    from_r = '"a" "b" "message"\n' + "".join(
        f'"{i}" {a} {b} "{word}"\n' for i, (a, b, word) in enumerate(rows)
    )
    bare = table().to_csv(index=False, header=False, sep="\t")
    for content, name, options in (
        (from_r, "a.txt", {}),
        (from_r.replace(" ", "\t"), "a.tsv", {}),
        (table().to_json(orient="records", indent=2), "a.json", {}),
        (table().to_json(orient="records", lines=True), "a", {}),
        (bare, "a", {"message": 3}),
        ("\n".join(map(json.dumps, rows)), "a.jsonl", {"message": 3}),
    ):
        corpus = load(content, name, **options)
        assert (corpus.meanings.tolist(), corpus.messages) == (ITEMS, list(map(list, WORDS)))
    assert load("7 7 2\n7 7 2\n5 1\n", "a").messages == [[7, 7, 2], [7, 7, 2], [5, 1]]
    assert len(load("\n".join(WORDS), "a.txt", header=False)) == 9
    for content, name, options, cause in (
        (bare, "a.tsv", {}, "give its number"),
        (bare, "a.tsv", {"message": "molu"}, "could be data"),
        (table(), "a.csv", {"message": 3}, "could be a header"),
        ('["1.2", "70"]\n["3.2", "71"]\n', "a.jsonl", {}, "one message or several columns"),
        ('{"lexicon": {"0": "ba"}}', "a.json", {}, "Corpus.load.DataFrame"),
        ("input: 0 -> message: 5,0\n", "a.txt", {}, "Corpus.from_egg"),
    ):
        with pytest.raises(ValueError, match=cause):
            load(content, name, **options)


def test_an_angle_is_compared_by_its_shorter_arc(load, tmp_path):
    angles = [10, 100, 350] * 3
    corpus = load(table(b=angles), circular=["b"])
    distances = [
        (
            (ITEMS[i][0] != ITEMS[j][0]) + min(gap := abs(angles[i] - angles[j]), 360 - gap) / 180,
            sum(x != y for x, y in zip(WORDS[i], WORDS[j], strict=True)),
        )
        for i in range(9)
        for j in range(i)
    ]
    expected = stats.spearmanr(distances).statistic
    assert scorecard(corpus, message_distance="hamming").scores["topsim"] == pytest.approx(expected)
    corpus.save(tmp_path / "saved.csv")
    assert Corpus.load(tmp_path / "saved.csv").scores() == corpus.scores()
    with pytest.raises(ValueError, match="radians"):
        load(table(b=np.radians(angles)), circular=["b"])


def test_a_report_has_a_section_for_each_group(tmp_path):
    chains = pd.concat([table(chain="p"), table([word[::-1] for word in WORDS], chain="q")])
    chains.to_csv(tmp_path / "a.csv", index=False)
    assert main(["report", str(tmp_path / "a.csv"), "--group-by", "chain"]) == 0
    page = (tmp_path / "a.report.html").read_text(encoding="utf-8")
    assert re.findall("<h1>(chain .)</h1>", page) == ["chain p", "chain q"]
    assert ["m o l u" in x for x in page.split("<section")[1:]] == [True, False]
