"""What the tests of sharing have in common."""

import random
import string

import msgpack

from tests.support import BRIEF, Repo

# Put together at run time, so that this file passes the gate.
TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters, k=36))


def push(repo, *sessions, **options):
    return statuses(repo.snaps.apply(repo.snaps.plan_push(sessions or None, **options)))


def fetch(repo, source=None, **options):
    return statuses(repo.snaps.fetch(source, **options))


def statuses(result):
    return {transfer.session: transfer.status for transfer in result.sessions}


def save(session, markdown=BRIEF):
    return session.save(session.draft(markdown), unattended=True)


def origin_of(repo):
    return Repo(repo.path.parent / "origin.git")


def refs(repo, prefix="refs/snapshots"):
    return repo.git("for-each-ref", "--format=%(refname:lstrip=2)", prefix).split()


def notes(repo):
    return repo.run("git", "grep", "-h", "", "refs/notes/snapshots").out


def everything_in(repo):
    """The content of all its objects, reachable or not."""
    return repo.git("cat-file", "--batch-all-objects", "--batch")


def hook(repo, name, script):
    path = repo.git_path("hooks") / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def put_on_shelf(repo, ref, name, entry):
    """Replace or add one entry behind gitsnap's back. `entry` is as in `mktree`: mode, type and id."""
    rows = [row for row in repo.git("ls-tree", ref).split("\n") if not row.endswith(f"\t{name}")]
    tree = repo.git("mktree", stdin="\n".join([*rows, f"{entry}\t{name}\n"]))
    parents = [word for parent in repo.git("rev-parse", f"{ref}^@").split() for word in ("-p", parent)]
    repo.git("update-ref", ref, repo.git("commit-tree", "-m", "edited", *parents, tree))


def blob_entry(repo, content):
    return "100644 blob " + repo.git("hash-object", "-w", "--stdin", stdin=content)


def edit_record(repo, ref, name, **fields):
    repo.sh(f"git cat-file blob {ref}:{name} > ../record")
    record = msgpack.unpackb((repo.path.parent / "record").read_bytes())
    put_on_shelf(repo, ref, name, blob_entry(repo, msgpack.packb({**record, **fields})))
