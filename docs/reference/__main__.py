"""`python -m docs.reference docs` writes the generated pages into that folder."""

from __future__ import annotations

from pathlib import Path

import click

from docs.reference.entries import read_manual
from docs.reference.markdown import markdown_page
from docs.reference.roff import man_page


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def write_pages(folder: Path) -> None:
    """Write git-snap.1 and commands.md into FOLDER."""
    manual = read_manual()
    (folder / "git-snap.1").write_text(man_page(manual), encoding="utf-8")
    (folder / "commands.md").write_text(markdown_page(manual), encoding="utf-8")


if __name__ == "__main__":
    write_pages()
