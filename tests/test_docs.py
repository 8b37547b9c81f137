"""The manual's snippets and the examples that need no external trainer."""

import re
import runpy
from pathlib import Path

import pytest

from emcomm_baselines.studies import Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

pytestmark = pytest.mark.filterwarnings("ignore::emcomm_envs.metrics.UndefinedScoreWarning")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(snippet, {})
    for snippet in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        Path("study.toml").write_text(snippet)
        assert Study.from_toml("study.toml").plan(tmp_path, [0], {})
    assert [
        x for x in re.findall(r"\]\(([^):#]+)[)#]", text) if not (page.parent / x).exists()
    ] == []


def test_the_scripted_example_is_always_understood(capsys):
    runpy.run_path(str(ROOT / "examples/play.py"))
    assert "held out: {'success': 1.0" in capsys.readouterr().out


def test_the_training_example_plays_as_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(ROOT / "examples/train_and_load.py"))
    assert names["played"].accuracy == names["result"]["train_accuracy"] > 0.8


def test_the_digits_example_writes_a_folder_for_each_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/digits_folder.py"))
    assert (len(list(tmp_path.glob("digits/*"))), len(list(tmp_path.rglob("*.png")))) == (10, 1797)
