import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emcomm_baselines.cli import main
from emcomm_envs import Corpus
from emcomm_envs.language import plots
from emcomm_envs.language.report import html_report
from tests.helpers import without_torch

CLEAN = "colour,size,message\nred,1,1 2\nred,2,1 10\nblue,1,3 2\nblue,2,3\n"
MEANINGS = [["red", 1], ["red", 2], ["blue", 1], ["blue", 2]]
MESSAGES = [[1, 2], [1, 10], [3, 2], [3]]


@pytest.fixture
def load(tmp_path):
    def load(text, /, name="language.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Corpus.load(tmp_path / name, **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("message", " MESSAGE"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Pilot study, message\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("blue,1", "colour,size,message\nblue,1.0"),
        ",colour,size,message\n0,red,1,1 2\n1,red,2,1 10\n2,blue,1,3 2\n3,blue,2,3\n",
        'colour,size,message\nred,1,"[1, 2]"\nred,2,[ 1 10]\nblue,1,"(3, 2)"\nblue,2,[3]\n',
    ],
)
def test_files_as_people_save_them(load, text):
    corpus = load(text)
    assert (corpus.meanings.tolist(), corpus.messages) == (MEANINGS, MESSAGES)


def test_every_format_gives_the_same_corpus(tmp_path):
    table = pd.DataFrame(MEANINGS, columns=["colour", "size"]).assign(message=MESSAGES)
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    spaced = table.assign(message=["1 2", "1 10", "3 2", 3])
    spaced.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    padded = np.array([[1, 2], [1, 10], [3, 2], [3, -1]])
    np.savez(
        tmp_path / "a.npz",
        colour=["red", "red", "blue", "blue"],
        size=[1, 2, 1, 2],
        messages=padded,
    )
    for source in (table, *sorted(tmp_path.iterdir())):
        corpus = Corpus.load(source, eos=-1)
        assert (corpus.meanings.tolist(), corpus.messages) == (MEANINGS, MESSAGES)


def test_messages_stay_what_they_are(load):
    assert load("message\n007\n07\n7\n").messages == [[0, 0, 7], [0, 7], [7]]
    assert load("a,message\nNA,NA\nnull,nan\n", text=["a", "message"]).messages == [
        ["N", "A"],
        ["n", "a", "n"],
    ]
    assert load("message\nकिताब\ne\u0301é\n").messages == [["कि", "ता", "ब"], ["é", "é"]]
    assert load("message\n007 7\n7\n").messages == [["007", "7"], ["7"]]
    assert load("a,message\n1,\n2,4\n", empty="keep").messages == [[], [4]]


@pytest.mark.parametrize(
    ("text", "cause", "option"),
    [
        (CLEAN.replace("message", "word"), "--message", {"message": "word"}),
        ("message\n12\n7\n", "--symbols", {"symbols": "words"}),
        ("message\nba ku\nba\n", "--symbols", {"symbols": "letters"}),
        (CLEAN.replace("red,2", "Red,2"), "--case", {"case": "ignore"}),
        (
            CLEAN.replace("red,2", "red,"),
            "line 3 has no value for 'size'",
            {"meanings": ["colour"]},
        ),
        (
            "n,a,message\n" + "".join(f"{i},{i % 2},x\n" for i in range(20)),
            "like an id",
            {"meanings": ["a"]},
        ),
        (CLEAN.replace("red,2", "red.,2"), "--case", {"case": "keep"}),
        (CLEAN.replace("red,2", "red,n/a"), "line 3 has 'n/a' among", {"text": ["size"]}),
        ("a,message\n1,\n2,\n", "is empty", None),
        (CLEAN.replace("1 10", "1,10"), "line 3", None),
        (CLEAN.replace("size", "colour"), "two columns", None),
        ("a,message\n", "no messages", None),
    ],
)
def test_what_is_ambiguous_names_its_cause_and_its_cure(load, text, cause, option):
    with pytest.raises(ValueError, match=cause):
        load(text)
    if option:
        assert len(load(text, **option)) == text.count("\n") - 1


def test_a_pickle_inside_an_npz_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", message=np.array([[1], [1, 2]], object))
    with pytest.raises(ValueError, match="pickled"):
        Corpus.load(tmp_path / "a.npz")


words = st.sampled_from(["=1+1", "a b", "007", "7", "NA", 'x,"y', "'q", "Red", "red", "[1]"])


@given(
    st.lists(st.tuples(words, st.integers(-3, 3)), min_size=1, max_size=12),
    st.sampled_from([st.integers(0, 30), words, st.sampled_from([0.5, 1.5, "...", "#N/A"])]),
    st.data(),
)
def test_a_saved_corpus_comes_back_whole(tmp_path_factory, rows, symbols, data):
    messages = [data.draw(st.lists(symbols, max_size=3)) for _ in rows]
    details = {"attribute_names": ["=name", "number"], "vocab_size": 31, "split": "test"}
    corpus, path = (
        Corpus(np.array(rows, object), messages, **details),
        tmp_path_factory.mktemp("c") / "a.csv",
    )
    corpus.save(path)
    loaded = Corpus.load(path)
    assert (loaded.messages, loaded.meanings.tolist()) == (messages, list(map(list, rows)))
    assert loaded.details == corpus.details
    assert not re.search(r'(^|\n)"?=', path.read_text())


def test_elcc_corpora_and_egg_interactions(tmp_path):
    items = torch.tensor([[0, 1], [2, 2], [1, 0]])
    messages = torch.tensor([[3, 0, 2, 0], [1, 2, 3, 0], [0, 1, 1, 0]])
    one_hot = torch.nn.functional.one_hot
    interaction = SimpleNamespace(
        sender_input=one_hot(items).flatten(1).float(), message=one_hot(messages).float()
    )
    with pytest.raises(ValueError, match="one_hot_attributes=2"):
        Corpus.from_egg(interaction)
    corpus = Corpus.from_egg(interaction, one_hot_attributes=2)
    assert (corpus.meanings.tolist(), corpus.messages) == (items.tolist(), [[3], [1, 2, 3], []])
    corpus.save(tmp_path / "corpus.jsonl")
    assert (tmp_path / "corpus.jsonl").read_text() == "[3]\n[1, 2, 3]\n[]\n"
    assert Corpus.load(tmp_path / "corpus.jsonl").messages == corpus.messages

    points = torch.linspace(0, 1, 40)[:, None]
    corpus = Corpus.from_egg(SimpleNamespace(sender_input=points, message=(points * 4).long()))
    with pytest.raises(ValueError, match="meaning_distance"):
        corpus.scores()
    assert corpus.scores(meaning_distance="euclidean")["topsim"] > 0.5


def test_score_groups_and_gives_null_for_what_is_undefined(tmp_path, capsys):
    rows = [
        f"{g},{a},{b},{'xy'[a] + 'uv'[b] if g else 'zz'}"
        for g in (0, 1)
        for a in (0, 1)
        for b in (0, 1)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["generation,a,b,message", *rows]))
    assert main(["score", str(tmp_path / "a.csv"), "--group-by", "generation", "--json"]) == 0
    constant, perfect = json.loads(capsys.readouterr().out)
    assert (constant["group"], constant["topsim"], perfect["posdis"]) == (
        {"generation": 0},
        None,
        1,
    )
    assert "equally far apart" in constant["notes"][0]
    assert perfect["shuffled"]["topsim"] < perfect["topsim"] == pytest.approx(1)


def test_score_and_report_need_neither_torch_nor_meanings(tmp_path):
    (tmp_path / "corpus.jsonl").write_text("[1, 2]\n[1]\n[1]\n[2, 2, 1]\n")
    scores = json.loads(without_torch("score", tmp_path / "corpus.jsonl", "--json").stdout)
    assert (scores["message_entropy"], "topsim" in scores) == (1.5, False)
    assert without_torch("report", tmp_path / "corpus.jsonl").returncode == 0
    assert "Dictionary" in (tmp_path / "corpus.report.html").read_text()


def test_hostile_text_stays_text_in_the_report():
    attack = "</script><img src=x onerror=alert(1)>$\\frac{$"
    corpus = Corpus(
        [[attack, 1], ["b", 1], ["b", 2]], [[attack], ["c"], ["d"]], attribute_names=[attack, "n"]
    )
    page = html_report(corpus, attack, [{"step": 1, "topsim": None}], {attack: attack})
    assert "<img src=x" not in page
    assert page.count("</script>") == 2
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_the_information_map_shows_which_position_carries_which_attribute():
    items = np.array([[a, b] for a in range(2) for b in range(4)])
    [image] = plots.position_information(Corpus(items, items[:, ::-1])).axes[0].images
    assert image.get_array().tolist() == [[0, 1], [2, 0]]
