"""Thousands of sessions in seconds, as copies of one."""

import os

import msgpack

from gitsnap.store.session import owner_token


def copy_session(repo, name, count):
    """Add closed sessions `copy-N`, each with its own uid, records and snapshot commits."""
    ref = f"refs/snapshots/{name}"
    head, secret = repo.git("rev-parse", "HEAD"), repo.git_path("gitsnap/clone").read_text().strip()
    stored = {
        entry: msgpack.unpackb(os.fsencode(repo.run("git", "show", f"{ref}/log:{entry}").out))
        for entry in repo.paths_in(f"{ref}/log")
    }
    lines = []
    with repo.opened() as opened:
        objects = opened.shared.objects
        for number in range(count):
            uid, listing, commits = os.urandom(16).hex(), {}, {}
            for entry, original in stored.items():
                fields = {**original, "uid": uid}
                if "clone" in fields:
                    fields["clone"] = owner_token(secret, uid)
                else:
                    staged = objects.add_commit(fields["staged_tree"], [head], "staged", number)
                    commit = objects.add_commit(fields["tree"], [head, staged], fields["kind"], number)
                    fields["commit"] = commits[fields["kind"]] = commit
                listing[entry.encode()] = (0o100644, objects.add_blob(msgpack.packb(fields)).encode())
            commits["log"] = objects.add_commit(objects.add_tree(listing), [*commits.values()], "log", number)
            lines += [f"create refs/snapshots/copy-{number}/{leaf} {oid}\n" for leaf, oid in commits.items()]
        objects.flush()
    repo.git("update-ref", "--stdin", stdin="".join(lines))
    repo.git("pack-refs", "--all")
