"""Restores that reach outside a sparse checkout."""

import pytest

from tests.restore.restoring import rewind, undo

pytestmark = pytest.mark.slow


@pytest.fixture(params=["--no-sparse-index", "--sparse-index"])
def narrowed(repo, session, request):
    """Since pre, `d/c` was changed and `d/new` added. Both are now outside the cone."""
    repo.sh("echo newer > d/c; echo new > d/new; git add d; git commit -qm newer")
    repo.git("sparse-checkout", "set", request.param, "elsewhere")
    return repo


@pytest.mark.parametrize("index", [False, True])
def test_an_undo_leaves_a_file_outside_the_cone_sparse_again(narrowed, index):
    rewind(narrowed, index=index)
    assert narrowed.read("d/c") == "d/c\n"
    rewound = narrowed.git("status", "--short")
    undone = undo(narrowed)
    assert narrowed.git("status", "--short") == "" and not narrowed.exists("d/c")
    redone = undo(narrowed, undone.operation)
    assert narrowed.git("status", "--short") == rewound
    undo(narrowed, redone.operation)
    assert narrowed.git("status", "--short") == ""


def test_a_file_that_has_come_into_the_cone_is_not_hidden(narrowed):
    rewind(narrowed)
    narrowed.git("sparse-checkout", "add", "d")
    undo(narrowed)
    assert narrowed.git("ls-files", "-t", "d/c") == "H d/c"
