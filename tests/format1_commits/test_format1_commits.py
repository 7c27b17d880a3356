"""A session whose checkpoints keep their earlier commits in `<id>.commits`. Never regenerate the bundle."""

from pathlib import Path


def test_all_commits_are_read(repo):
    repo.git(
        "fetch", "-q", str(Path(__file__).with_name("shared.bundle")), "refs/snapshots/*:refs/snapshots/*"
    )
    rows = repo.snap("log", "S", "--json").json[::-1]
    assert [len(row["commits"]) for row in rows] == [66, 4]
    assert [text[8:] for row in rows for text in row["commits"]] == [f"step-{n}" for n in range(1, 71)]
