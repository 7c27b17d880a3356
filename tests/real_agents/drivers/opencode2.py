from tests.real_agents.drivers.opencode import OpenCode
from tests.real_agents.model import Call


class OpenCode2(OpenCode):
    title = "OpenCode 2"
    command = ("opencode", "run", "--standalone")
    patch_tool = "patch"

    def shell(self, command, **options):
        return Call("shell", {"command": command, **options})

    def write(self, path, content):
        return Call("write", {"path": path, "content": content})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "oldString": old, "newString": new})


DRIVER = OpenCode2
