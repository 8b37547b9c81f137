"""Lets MkDocs build the site from Markdown whose links are written for the repository."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files: Any, config: Any) -> None:
    pages = {
        page: (ROOT / name).read_text(encoding="utf-8").replace("](docs/", "](")
        for page, name in (("index.md", "README.md"), ("changelog.md", "CHANGELOG.md"))
    }
    for path in sorted(ROOT.glob("examples/*.py")):
        code = path.read_text(encoding="utf-8")
        pages[f"examples/{path.stem}.md"] = f"# `{path.name}`\n\n```python\n{code}```\n"
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"\]\(\.\./((?:\.\./)?examples/\w+)\.py\)", r"](\1.md)", markdown)
