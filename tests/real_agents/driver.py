"""What the rig must know of one agent. Each file in drivers/ has a subclass, as `DRIVER`."""

from importlib import import_module
from pathlib import Path


class Driver:
    """Its file's name is its folder in versions.txt. `agent` is its name in gitsnap, `title` in the docs.

    The tool methods return a step of the model's, or a list of steps. Paths are relative to `project`.
    """

    agent: str
    title: str
    tells_exit_codes = True
    tells_of_its_end = True
    has_patch_tool = False

    def __init__(self, project, url):
        self.project, self.url = project, url

    def variables(self):
        """Its environment: the model's address, a made-up key, and no telemetry or updates."""
        return {}

    def settings(self):
        """Its files under the home folder, as text or as JSON."""
        return {}

    def headless(self, prompt, resume):
        """The command that answers one prompt, with every tool allowed."""
        raise NotImplementedError

    def shell(self, command):
        raise NotImplementedError

    def write(self, path, content):
        raise NotImplementedError

    def edit(self, path, old, new):
        """Replace one whole line, given without its end."""
        raise NotImplementedError

    def patch(self, path, old, new):
        """Like `edit`, with the patch tool if it `has_patch_tool`."""
        return self.edit(path, old, new)


def patch_text(action, path, *lines):
    """A patch in OpenAI's format that does Add or Update to one file."""
    return "\n".join(["*** Begin Patch", f"*** {action} File: {path}", *lines, "*** End Patch", ""])


def drivers():
    names = sorted(file.stem for file in Path(__file__).with_name("drivers").glob("*.py"))
    return {name: import_module(f"tests.real_agents.drivers.{name}").DRIVER for name in names}
