"""Imports run one way, and each outside thing has one door."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "errors",
    "model",
    "git",
    "policy",
    "store",
    "capture",
    "results",
    "sessions",
    "briefs",
    "restore",
    "share",
    "queries",
    "render",
    "api",
    "agents",
    "cli",
    "__main__",
    "__init__",
]
DOORS = {"dulwich": {"git"}, "click": {"cli"}, "msgpack": {"store", "capture"}, "mcp": {"agents"}}


def _imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    assert not any(node.level for node in froms), f"{path} has a relative import"
    return modules | {name for n in froms for name in (n.module, *(f"{n.module}.{a.name}" for a in n.names))}


IMPORTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): _imports(path)
    for path in (ROOT / "gitsnap").rglob("*.py")
}


def layer(module):
    return module.split(".")[1]


def test_a_package_imports_only_those_before_it():
    upward = [
        (module, imported)
        for module, imports in IMPORTS.items()
        for imported in imports
        if imported.startswith("gitsnap.") and LAYERS.index(layer(imported)) > LAYERS.index(layer(module))
    ]
    assert upward == []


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


def test_a_checkpoint_loads_only_what_it_needs(repo, session):
    script = (
        "import sys; from gitsnap.__main__ import _dispatch; _dispatch(['checkpoint']); print(*sys.modules)"
    )
    loaded = set(repo.python(script).out.split())
    assert "gitsnap.capture.worktree" in loaded
    assert loaded.isdisjoint(
        {"click", "markdown_it", "jinja2", "mcp", "dulwich.pack", "dulwich.repo", "gitsnap.model.report"}
    )
