"""Git's own verdicts on paths: ignore rules, attributes, conversions, and what fsck accepts."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from stat import S_ISREG

from gitsnap.git.discover import create_bare
from gitsnap.git.nesting import by_repository, inner_roots, is_without_git_folder
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.process import Git, nul_joined, nul_split
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.system.temporary import temporary_folder, write_below

END_OF_LINE = frozenset(("text", "eol", "crlf"))


def ancestors(path: str) -> Iterator[str]:
    """Yield the path's folders from the innermost out, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def link_above(root: str, path: str) -> str | None:
    """Return the outermost of the path's folders that is a symlink. Git sees no file behind one."""
    return next((up for up in reversed(list(ancestors(path))) if os.path.islink(f"{root}/{up}")), None)


def ignored(git: Git, paths: Collection[str], *, even_if_tracked: bool = False) -> set[str]:
    """Return the paths that their repository ignores, or whose whole repository is ignored."""
    found: set[str] = set()
    for own, prefix, inside in by_repository(git, paths):
        is_hidden = prefix and ignored(git, [prefix[:-1]])
        matched = inside if is_hidden else _ignored(own, inside, even_if_tracked=even_if_tracked)
        found.update(prefix + path for path in matched)
    return found


def _ignored(git: Git, paths: Collection[str], *, even_if_tracked: bool) -> set[str]:
    # "./" keeps a leading colon from being read as pathspec magic.
    command = ("check-ignore", "-z", "--stdin", "--no-index")
    code, out, _ = git.attempt(*command, feed=nul_joined(f"./{path}" for path in paths))
    if code > 1:  # one path lies beyond a symlink, which git refuses to judge
        plain = (f"./{path}" for path in paths if not link_above(git.cwd, path))
        out = git.run(*command, feed=nul_joined(plain), ok=(0, 1))
    matched = {path.removeprefix("./") for path in nul_split(out)}
    if not matched or even_if_tracked:
        return matched
    return matched.difference(tracked_paths(git))


def tracked_paths(git: Git) -> Iterator[str]:
    return git.fields("ls-files", "-z")


def untracked_paths(git: Git) -> Iterator[str]:
    return git.fields("ls-files", "-z", "--others", "--exclude-standard")


def conversions(git: Git, paths: Collection[str]) -> dict[str, set[str]]:
    """Return, for each path that has any, the attributes that can change its content."""
    command = ("check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", *END_OF_LINE)
    found: dict[str, set[str]] = {}
    for own, prefix, inside in by_repository(git, paths):
        fields = nul_split(own.without_index().run(*command, feed=nul_joined(inside)))
        for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if value not in ("unspecified", "unset"):
                found.setdefault(prefix + path, set()).add(attribute)
    return found


def filters_of(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """Return the name of the filter of each path that has one."""
    fields = nul_split(git.run("check-attr", "-z", "--stdin", "filter", feed=nul_joined(paths)))
    named = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in named if name not in ("unspecified", "unset")}


def filters_in_tree(git: Git, objects: Objects, tree: TreeView, paths: Collection[str]) -> dict[str, str]:
    """Return the filter that `tree`'s `.gitattributes` files give each path. Paths must be safe."""
    with temporary_folder() as folder:
        for path, entry in rule_files(tree, paths, ".gitattributes").items():
            write_below(folder, path, objects.blob(entry.oid))
        return filters_of(_in_work_tree(git.without_index(), folder), paths)


def stored_id(git: Git, path: str, content: bytes) -> str:
    """Return the id that `git add` would give this content at this path, without storing it."""
    (oid,) = (
        own.text("hash-object", "--stdin", f"--path={inside[0]}", feed=content)
        for own, _, inside in by_repository(git, [path])
    )
    return oid


def index_info(entries: Iterable[tuple[str, Entry, int]]) -> bytes:
    return nul_joined(f"{entry.mode:o} {entry.oid} {stage}\t{path}" for path, entry, stage in entries)


@contextlib.contextmanager
def _small_index(git: Git, entries: Mapping[str, Entry]) -> Iterator[tuple[Git, str]]:
    with temporary_folder() as folder:
        git = git.with_env(GIT_INDEX_FILE=f"{folder}/index").with_config(
            "core.sparseCheckout=false", "core.fsmonitor=", "core.ignoreStat=false"
        )
        feed = index_info((path, entry, 0) for path, entry in entries.items())
        git.run("update-index", "-z", "--index-info", feed=feed)
        yield git, folder


def convert_to_git(git: Git, staged: Mapping[str, Entry | None]) -> dict[str, str]:
    """Store files as `git add` would, leaving out those it refuses.

    The staged blob matters: `text=auto` leaves a file alone if it was committed with CRLF.
    """
    if not staged:
        return {}
    known = {path: entry for path, entry in staged.items() if entry}
    with _small_index(git, known) as (small, _):
        add = ("update-index", "--add", "--replace", "-z", "--stdin")
        accepted = set(staged)
        if small.attempt(*add, feed=nul_joined(staged)).code:
            accepted = {path for path in staged if small.attempt(*add, feed=nul_joined([path])).code == 0}
        rows = (line.partition("\t") for line in nul_split(small.run("ls-files", "-z", "--stage")))
        return {path: meta.split(" ")[1] for meta, _, path in rows if path in accepted}


def rule_files(view: TreeView, paths: Iterable[str], name: str) -> dict[str, Entry]:
    folders: set[str] = set()
    for path in paths:
        folders.update(takewhile(lambda folder: folder not in folders, ancestors(path)))
    candidates = [name, *(f"{folder}/{name}" for folder in folders)]
    return {path: entry for path in candidates if (entry := view.file(path)) and S_ISREG(entry.mode)}


def _in_work_tree(git: Git, folder: str) -> Git:
    return git.within(folder).with_env(GIT_WORK_TREE=folder).with_config("core.fsmonitor=")


@contextlib.contextmanager
def checked_out(git: Git, tree: TreeView, present: TreeView, files: Mapping[str, Entry]) -> Iterator[str]:
    """Yield a temporary folder with `files` as a checkout of `tree` would write them."""
    with temporary_folder() as top:
        for own, prefix, inside in by_repository(git, files):
            attributes = rule_files(tree.below(prefix), inside, ".gitattributes")
            entries = {path: files[prefix + path] for path in inside}
            target = f"{top}/{prefix}"
            os.makedirs(target, exist_ok=True)
            with _small_index(own, {**attributes, **entries}) as (indexed, _):
                small = indexed
                # A filter may need a git folder that is gone, or a remote that a stand-in does not name.
                if prefix and (is_without_git_folder(own) or "GIT_COMMON_DIR" in own.env):
                    names = set(filters_of(_in_work_tree(small, target), inside).values())
                    small = small.with_config(
                        *(f"filter.{name}.required=false" for name in names if "=" not in name)
                    )
                if attributes == rule_files(present.below(prefix), inside, ".gitattributes"):
                    # From the real work tree, where filters with relative commands work.
                    small.run("checkout-index", "--all", f"--prefix={target}")
                else:
                    _in_work_tree(small, target).run("checkout-index", "--all")
        yield top


def ignored_now(git: Git) -> list[str]:
    """Return the untracked paths that git ignores. A wholly ignored folder is one, ending in a slash."""
    command = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    repositories = by_repository(git, [".", *(f"{root}/." for root in inner_roots(git))])
    return [prefix + path for own, prefix, _ in repositories for path in nul_split(own.run(*command))]


def ignored_in_tree(
    objects: Objects, tree: TreeView, paths: Collection[str], outer_rules: str | None = None
) -> set[str]:
    """Return the paths that `tree`'s `.gitignore` files or `outer_rules` ignore. Paths must be safe."""
    found: set[str] = set()
    for own, prefix, inside in by_repository(objects.git, paths):
        if prefix and not tree.entry(prefix[:-1]) and ignored_in_tree(objects, tree, [prefix], outer_rules):
            found.update(prefix + path for path in inside)
            continue
        with temporary_folder() as folder:
            for path, entry in rule_files(tree.below(prefix), inside, ".gitignore").items():
                write_below(folder, path, objects.blob(entry.oid))
            git = own.with_config(f"core.excludesFile={outer_rules}") if outer_rules and not prefix else own
            matched = _ignored(_in_work_tree(git, folder), inside, even_if_tracked=True)
            found.update(prefix + path for path in matched)
    return found


def fsck_accepts(like: Objects, name: str, mode: int, content: bytes) -> bool:
    """Ask fsck about a file in a throwaway repository: a bad object would fail the user's for weeks."""
    with temporary_folder() as folder:
        trial = f"{folder}/trial.git"
        create_bare(like.git, trial, like.format.name)
        git = like.git.elsewhere(trial).with_env(GIT_DIR=trial)
        with contextlib.closing(Objects(git, f"{trial}/objects", like.format.name, durable=False)) as objects:
            patch_tree(objects, objects.empty_tree, {name: Entry(mode, objects.add_blob(content))})
            objects.flush()
        verdict = git.attempt("fsck", "--strict", "--no-dangling")
    return verdict.code == 0 and "warning in" not in verdict.err


def merge_text(git: Git, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """Return the three-way merge, or None on a conflict or binary content."""
    with temporary_folder() as folder:
        names = [f"{folder}/{side}" for side in ("ours", "base", "theirs")]
        for name, content in zip(names, (ours, base, theirs), strict=True):
            with open(name, "wb") as file:
                file.write(content)
        result = git.attempt("merge-file", "--stdout", "--quiet", *names)
    return result.out if result.code == 0 else None
