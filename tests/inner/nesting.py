"""Work trees with repositories inside."""

from pathlib import Path

from tests.support import Repo

INNER = ("sub", "nest", "sub/deep")


def add_inner(repo):
    """Each has `a`, `b` and `d/c` committed, and an `own` file that the outer one lacks."""
    for path in ("../library", "nest"):
        made = Repo.create(repo.path / path, "--template=")
        made.write("own", f"only in {path}\n")
        made.commit("own")
    repo.sh("git -c protocol.file.allow=always submodule add -q ../library sub; git commit -qm sub")
    Repo.create(repo.path / "sub/deep", "--template=")
    return repo


def git_folders(repo):
    """The bytes of every file in the inner git folders."""
    folders = (repo.path / name for name in (".git/modules", "nest/.git", "sub/deep/.git"))
    return {
        path: path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()
    }
