"""Imports run one way, and each outside thing has one door."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    *(
        "errors",
        "model",
        "policy",
        "system",
        "git",
        "repo",
        "store",
        "capture",
        "results",
        "sessions",
        "compare",
    ),
    *(
        "briefs",
        "conversations",
        "restore",
        "share",
        "runner",
        "fsck",
        "history",
        "setup",
        "recorder",
        "render",
        "api",
    ),
    *("agents", "cli", "watcher", "__main__", "__init__"),
]
FRONT_ENDS = {"agents", "cli", "watcher", "__main__"}
DOORS = {
    "dulwich": {"git"},
    "click": {"cli"},
    "msgpack": {"store", "repo"},
    "mcp": {"agents"},
    "fcntl": {"system"},
    "inotify_simple": {"system"},
    "watchdog": {"system"},
}


SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in (ROOT / "gitsnap").rglob("*.py")
}
TREES = {module: ast.parse(source) for module, source in SOURCES.items()}


def _imports(tree):
    nodes = list(ast.walk(tree))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    assert not any(node.level for node in froms), "a relative import"
    return modules | {name for n in froms for name in (n.module, *(f"{n.module}.{a.name}" for a in n.names))}


IMPORTS = {module: _imports(tree) for module, tree in TREES.items()}


def layer(module):
    return module.split(".")[1]


def test_a_package_imports_only_those_before_it():
    upward = [
        (module, imported)
        for module, imports in IMPORTS.items()
        for imported in imports
        if imported.startswith("gitsnap.") and LAYERS.index(layer(imported)) > LAYERS.index(layer(module))
    ]
    # One command becomes the watcher, and only the adapters know where each agent keeps its hooks.
    allowed = {"gitsnap.cli.watch": "gitsnap.watcher", "gitsnap.api.snapshots": "gitsnap.agents.health"}
    assert [(m, i) for m, i in upward if m not in allowed or not i.startswith(allowed[m])] == []


def test_no_module_imports_itself_through_others():
    order = TopologicalSorter({module: imports & IMPORTS.keys() for module, imports in IMPORTS.items()})
    assert set(order.static_order()) == IMPORTS.keys()


@pytest.mark.parametrize("library", DOORS)
def test_each_library_has_its_door(library):
    users = {
        layer(module)
        for module, imports in IMPORTS.items()
        if any(i.split(".")[0] == library for i in imports)
    }
    assert users == DOORS[library]


def layers_matching(pattern):
    return {layer(module) for module, source in SOURCES.items() if re.search(pattern, source)}


def test_front_ends_stay_above_the_api():
    allowed = {"api", "recorder", "render", "model", "errors", *FRONT_ENDS}
    below = [
        (module, imported)
        for module, imports in IMPORTS.items()
        for imported in imports
        if layer(module) in FRONT_ENDS and imported.startswith("gitsnap.") and layer(imported) not in allowed
    ]
    # The client has no time for the API, and sockets differ between systems.
    assert [(m, i) for m, i in below if layer(m) not in ("watcher", "__main__") or layer(i) != "system"] == []
    assert layers_matching(r"(?<!self)(?<!\bos)\._(?!replace|asdict|_)[a-z]").isdisjoint(FRONT_ENDS)


def test_the_environment_is_read_at_the_edge():
    reading = r"\bos\.(environ|getenv|getcwd)\b|\bPath\.(home|cwd)\b|expanduser\(\"~"
    assert layers_matching(reading) <= {"api", *FRONT_ENDS}


def test_only_git_spells_git_commands():
    running = r"git\b[\w.]*(\(.*\))?\.(run|attempt|start|text|fields)\(|[\[(]\"git\", \""
    assert layers_matching(running) - FRONT_ENDS == {"git"}


def test_only_system_calls_what_differs_between_systems():
    calls = (
        r"\bos\.(fork|setsid|fsync|posix_fadvise|statvfs|killpg|O_NOFOLLOW|O_PATH)\b|\bctypes\b|sys\.platform"
    )
    assert layers_matching(calls) == {"system"}


def test_only_its_adapter_names_an_agent():
    names = "|".join(module.rpartition(".")[2] for module in SOURCES if ".adapters." in module)
    naming = [module for module, source in SOURCES.items() if re.search(f'"({names})"', source)]
    assert [module for module in naming if ".adapters." not in module] == []


def test_no_two_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, uses in Counter(node.name for node in nodes).items() if uses > 1] == []


def test_a_function_imports_only_to_dispatch_or_to_load_something_heavy():
    dispatching = (
        "gitsnap.api.",
        "gitsnap.cli.",
        "gitsnap.__",
        "gitsnap.agents.hook",
        "gitsnap.recorder.recorder",
    )
    unexplained = [
        (module, node.lineno)
        for module, tree in TREES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef) and not module.startswith(dispatching)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
        and "# loads " not in SOURCES[module].split("\n")[node.lineno - 1]
    ]
    assert unexplained == []


def test_a_checkpoint_loads_only_what_it_needs(repo, session):
    script = (
        "import sys; from gitsnap.__main__ import _dispatch; _dispatch(['checkpoint']); print(*sys.modules)"
    )
    loaded = set(repo.python(script).out.split())
    assert "gitsnap.capture.worktree" in loaded
    assert loaded.isdisjoint(
        {"click", "markdown_it", "jinja2", "mcp", "dulwich.pack", "dulwich.repo", "gitsnap.model.report"}
    )
