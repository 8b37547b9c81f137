"""The manual's snippets and the examples that need no external trainer."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from unittest import mock

import pytest

import emcomm_envs
from emcomm_baselines.cli import main, train
from emcomm_baselines.studies import Study

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("docs/results/*.md")),
]

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")


def snippets(page, *languages):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def commands(snippet):
    lines = re.split(r"\n|&&", snippet.replace("\\\n", ""))
    return [shlex.split(x, comments=True)[1:] for x in lines if x.strip().startswith("emcomm ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "wandb", wandb := mock.MagicMock())
    for language, snippet in snippets(page, "python", "toml", "sh"):
        if language == "python":
            exec(snippet, {})
        elif language == "toml":
            Path("study.toml").write_text(snippet)
            assert Study.from_toml("study.toml").plan(tmp_path, [0], {})
        elif page.name == "tutorial.md":
            assert not any(map(main, commands(snippet)))
    logged = [call.args[0] for call in wandb.init().__enter__().log.call_args_list]
    assert [row.get("seed-1/step") for row in logged] == [None, 10, None, 20] * (
        page.name == "runs.md"
    )
    links = re.findall(r"\]\(([^):#]+)[)#]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_training_command_describes_a_game(monkeypatch):
    """They take too long to run, and some need files that the reader brings."""
    monkeypatch.chdir(ROOT)
    games = []
    for name in ("_train_one", "_train_many"):
        monkeypatch.setattr(train, name, lambda config, *_: games.append(config.game()))
    found = [x for page in PAGES for _, snippet in snippets(page, "sh") for x in commands(snippet)]
    wanted = [x for x in found if x[0] == "train" and not {"--help", "--data", "shapes3d"} & set(x)]
    assert [x for x in wanted if main(x)] == []
    assert len(games) == len(wanted) > 10


def test_the_tables_of_spaces_are_those_of_live_envs():
    refreshed = runpy.run_path(str(ROOT / "scripts/refresh_pages.py"))["with_live_spaces"]
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    assert sum("<!-- spaces" in text for text in texts) >= 5
    assert list(map(refreshed, texts)) == texts, "run `make pages`"


def test_the_page_of_options_is_that_of_their_declarations():
    page = runpy.run_path(str(ROOT / "scripts/options_page.py"))["page"]()
    assert (ROOT / "docs/all-options.md").read_text(encoding="utf-8") == page, "run `make pages`"


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {emcomm_envs.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_the_scripted_example_is_always_understood(capsys):
    runpy.run_path(str(ROOT / "examples/play.py"))
    assert "held out: {'success': 1.0" in capsys.readouterr().out


def test_the_training_example_plays_as_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(ROOT / "examples/train_and_load.py"))
    assert names["played"].accuracy == names["result"]["train_accuracy"] > 0.8


def test_the_coloured_digits_make_a_pictures_world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/coloured_digits.py"))
    world = emcomm_envs.Game.create("pictures", data="coloured.csv").world
    assert (world.attributes, world.split("all").size) == ({"digit": 10, "colour": 4}, 1797)


def test_the_digits_example_writes_a_folder_for_each_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/digits_folder.py"))
    assert (len(list(tmp_path.glob("digits/*"))), len(list(tmp_path.rglob("*.png")))) == (10, 1797)
