"""What is unchanged is neither stored again nor copied."""

import hashlib
import random

from tests.share.sharing import TOKEN, everything_in, fetch, origin_of, push
from tests.support import Repo, refusal


def with_artifacts(repo):
    repo.write(".gitignore", ".aiwg\n")
    for number in range(300):
        repo.write(f".aiwg/{number}.md", f"{number}\n")
    return repo.snaps.pre("S")


def log_bytes(repo):
    rows = {tuple(row.split()[2:4]) for row in repo.git("ls-tree", "-rl", "snapshots/S/log").split("\n")}
    return sum(int(size) for _, size in rows)


def test_an_unchanged_list_of_artifacts_costs_nothing(repo):
    session = with_artifacts(repo)
    before = log_bytes(repo)
    second = session.checkpoint(message="second")
    assert log_bytes(repo) - before < 2000
    repo.write(".aiwg/7.md", "changed\n")
    third = session.checkpoint(message="third")
    assert repo.snap("report", second.id, third.id, "--json").json["aiwgArtifactsUpdated"] == [".aiwg/7.md"]
    before = log_bytes(repo)
    assert session.post().aiwg_artifacts_updated == (".aiwg/7.md",)
    assert log_bytes(repo) - before < 2000
    assert repo.snaps.fsck().ok


def test_a_push_cleans_and_searches_that_list_too(repo):
    session = with_artifacts(repo)
    for message in ("first", "second"):
        session.checkpoint(message=message)
        push(repo)
    secret = hashlib.sha256(b"7\n")
    sent = everything_in(origin_of(repo)).encode(errors="surrogateescape")
    assert b".aiwg/7.md" in sent and secret.digest() not in sent and secret.hexdigest().encode() not in sent
    assert fetch(repo.clone("other", "--no-local")) == {"S": "new"}
    repo.write(f".aiwg/{TOKEN}", "")
    refusal("secret-found", push, repo)


def test_thinning_leaves_large_objects_and_packs_where_they_are(repo, session):
    repo.write(".gitignore", "private*\n")
    contents = [random.Random(number).randbytes(size) for number, size in enumerate((9, 99_999, 5 << 20))]
    for number, content in enumerate(contents):
        repo.write(f"private{number}", content)
        session.backup(f"private{number}")
        session.rotate(keep=2)
    private = Repo(repo.path / ".git/gitsnap/private.git")
    assert [private.has_blob(content) for content in contents] == [False, True, True]
    assert private.git("count-objects").startswith("2 objects")
    private.git("repack", "-adq")
    (large,) = private.path.glob("objects/pack/*.pack")
    repo.snaps.pre("T").post()
    repo.snap("purge", "T", "--yes")
    assert list(private.path.glob("objects/pack/*.pack")) == [large]
    session.rotate(keep=1)
    assert [private.has_blob(content) for content in contents] == [False, False, True]
    private.git("fsck", "--strict")
