"""Doing to a store what a power failure, a bad disk or a later release would."""

import os

import msgpack

PRIVATE = ".git/gitsnap/private.git"


def object_file(repo, name, git_dir=".git"):
    oid = repo.git(f"--git-dir={git_dir}", "rev-parse", name)
    return repo.path / git_dir / "objects" / oid[:2] / oid[2:]


def overwrite(path, content=b""):
    path.unlink()
    path.write_bytes(content)


def entry(repo, ref, name):
    return msgpack.unpackb(os.fsencode(repo.run("git", "cat-file", "blob", f"{ref}:{name}").out))


def put_entry(repo, ref, name, content):
    """Rewrite a shelf with plain git. `content` is a map, bytes, or None to remove the entry."""
    rows = [row for row in repo.git("ls-tree", ref).split("\n") if not row.endswith(f"\t{name}")]
    if content is not None:
        data = content if isinstance(content, bytes) else msgpack.packb(content)
        rows.append(f"100644 blob {repo.git('hash-object', '-w', '--stdin', stdin=data)}\t{name}")
    tree = repo.git("mktree", stdin="\n".join(rows) + "\n")
    parents = [word for parent in repo.git("rev-parse", f"{ref}^@").split() for word in ("-p", parent)]
    repo.git("update-ref", ref, repo.git("commit-tree", "-m", "edited", *parents, tree))


def codes(result):
    return {problem.code for problem in result.problems}


def ids(session):
    return {record.id for record in session.records()}
