"""MkDocs hooks: the README is the home page, and the commands describe themselves."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


def on_files(files: Files, config: Any) -> Files:
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    for notebook in ROOT.glob("examples/*.ipynb"):
        files.append(
            File.generated(config, f"examples/{notebook.name}", abs_src_path=str(notebook))
        )
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "commands.md":
        return markdown
    command = [sys.executable, "-m", "typer", "keras_craug.cli.commands", "utils", "docs"]
    reference = subprocess.check_output([*command, "--name", "craug"], text=True)
    return f"{markdown}\n#{reference}"
