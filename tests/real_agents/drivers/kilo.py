import glob
import os

from tests.real_agents.drivers.opencode import OpenCode

_CACHE = os.path.realpath(os.environ.get("GITSNAP_TEST_AGENTS", ""))


class Kilo(OpenCode):
    agent, title = "kilo", "Kilo CLI"
    command = (*glob.glob(f"{glob.escape(_CACHE)}/kilo/node_modules/@kilocode/cli-linux-*/bin/kilo"), "run")

    def variables(self):
        off = ("DISABLE_SESSION_INGEST", "DISABLE_PRESENCE", "DISABLE_SHARE", "NO_DAEMON")
        return {**super().variables(), "KILO_TELEMETRY_LEVEL": "off", **{f"KILO_{x}": "1" for x in off}}

    def headless(self, prompt, resume):
        # Offline, it leaves the lock of a package install behind, and the next run waits a minute for that.
        unlocked = ["sh", "-c", 'rm -rf "$HOME/.local/state/kilo/locks"; exec "$@"', "sh"]
        return unlocked + super().headless(prompt, resume)

    def configuration(self):
        return {**super().configuration(), "experimental": {"openTelemetry": False}}


DRIVER = Kilo
