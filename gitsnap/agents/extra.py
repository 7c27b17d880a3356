"""The optional MCP SDK."""

from importlib.util import find_spec

from gitsnap.errors import SnapError


def require_mcp() -> None:
    if find_spec("mcp") is None:
        raise SnapError(
            "mcp-missing",
            "the MCP server needs gitsnap's mcp extra, and Python 3.11 or newer",
            "install gitsnap again from its checkout or git URL, as in: pipx install --force '.[mcp]'\n"
            "do not install it by name: git-snap on PyPI is another project",
        )
