import asyncio
import os

import pytest

from tests.support import BRIEF


def test_the_sdks_client_drives_every_tool(repo, session):
    mcp = pytest.importorskip("mcp", reason="the MCP SDK needs Python 3.11")
    server = mcp.StdioServerParameters(command="git-snap", args=["mcp"], cwd=repo.path, env=dict(os.environ))

    async def drive():
        async with mcp.Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert bool(result.is_error) == fails, result.content
                assert "\x1b" not in result.content[0].text
                return result.content[0].text

            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["brief", "save", "report", "checkpoint", "list", "why"]
            repo.write("a", "changed\n")
            repo.commit("retry")
            await call("checkpoint", message="halfway")
            assert "halfway" in await call("list", session="S")
            assert "## Goal" in await call("save")
            code = (await call("save", markdown=BRIEF)).split()[-1]
            assert "does not match" in await call(
                "save", fails=True, markdown=BRIEF + "- More?", confirm=code
            )
            assert "no brief yet" in await call("brief")
            assert await call("save", markdown=BRIEF, confirm=code) == "Saved brief 1 in session S."
            assert "is current" in await call("brief", which=1)
            assert "retry" in await call("report")
            assert "races with logout" in await call("why", target="a:1")
            assert "S" in (await call("list")).split()
            assert "not in a git work tree" in await call("checkpoint", fails=True, folder="..")

    asyncio.run(drive())


@pytest.mark.parametrize("args", [["mcp"], ["install", "codex", "--mcp"]])
def test_without_the_extra_it_says_how_to_get_it(repo, args):
    hide_sdk = "import sys; sys.modules['mcp'] = None"
    result = repo.python(f"{hide_sdk}; from gitsnap.cli.main import run_cli; sys.exit(run_cli({args}))")
    assert result.code == 1
    assert "mcp extra" in result.err and "checkout or git URL" in result.err
