import re
from pathlib import Path

import pytest

from tests.support import Repo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def test_the_tour_runs(tmp_path):
    (tmp_path / "empty").mkdir()
    output = Repo(tmp_path / "empty").sh("\n".join(blocks("tour.md", "sh")))
    for said in (
        "passed, on the present tree",
        "Take it back with",
        "Pushed 1 session",
        "is current",
        "is STALE",
    ):
        assert said in output


def test_the_api_examples_run(repo):
    result = repo.python("\n".join(blocks("api.md", "python")))
    assert (result.code, result.err) == (0, "") and "already exists" in result.out


def test_the_plain_git_recipes_run(repo, session):
    from tests.support import BRIEF

    repo.write("src/a.py", "x\n")
    brief = session.save(session.draft(BRIEF), unattended=True)
    backup = session.backup("a")
    session.post()
    repo.sh("rm -r src")
    (script,) = blocks("storage.md", "sh")
    script = script.replace("ID.md", f"{brief.id}.md").replace("ID.bak", f"{backup.id}.bak")
    assert "lost token" in repo.sh(script.replace("pre:src/a.py", "pre:a")) and repo.read("src/a.py") == "x\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "gitsnap").rglob("*.py"))
    documented = set(re.findall(r"`(snap\.\w+)`", (ROOT / "docs/settings.md").read_text(encoding="utf-8")))
    assert set(re.findall(r'"(snap\.\w+)"', source)) == documented
