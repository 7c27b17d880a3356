"""Settings, secret-like names and path safety."""

import fnmatch
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

from gitsnap.errors import SnapError

CONFIG_KEYS = (
    r"^(snap\.|core\.(autocrlf|excludesfile|filemode|symlinks|ignorecase|sparsecheckout|untrackedcache)$"
    r"|user\.(email|name)$)"
)

_KEY_FILES = (
    *("package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "tsconfig.json"),
    *("pyproject.toml", "setup.py", "requirements.txt", "poetry.lock", "uv.lock"),
    *("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "Gemfile", "Gemfile.lock", "composer.json"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt"),
    *(".gitignore", "CHANGELOG.md", "CLAUDE.md", "AGENTS.md"),
)
_TEST_RESULTS = (
    *("test-results.json", "test-results.xml", "junit*.xml", "TEST-*.xml", "report.xml"),
    *("test-results/**/*.xml", "test-reports/**/*.xml", "reports/**/*.xml", "build/test-results/**/*.xml"),
    *("target/surefire-reports/TEST-*.xml", "target/nextest/*/junit.xml"),
    *("target/failsafe-reports/TEST-*.xml", "TestResults/*.trx", "TestResults/*.xml", "TestResult.xml"),
    *("target/site/jacoco*/jacoco.xml", "build/reports/jacoco/*/*.xml", "build/logs/clover.xml"),
    *("clover.xml", "coverage.out", "cover.out"),
    *(".aiwg/testing/*", ".aiwg/ralph-external/**/*.log"),
    *("coverage/*.json", "coverage/*.xml", "coverage/*.info", "coverage.json", "coverage.xml", "lcov.info"),
)
# Lower-case ends of paths; "/" marks the start of a name. A regular expression would cost each hook time.
_CREDENTIAL_FILES = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".keytab"),
    *("/id_rsa", "/id_dsa", "/id_ecdsa", "/id_ed25519"),
    *("/id_rsa_sk", "/id_dsa_sk", "/id_ecdsa_sk", "/id_ed25519_sk", "/secring.gpg"),
    *("/.netrc", "/_netrc", "/.authinfo", "/.htpasswd", "/.git-credentials", "/gh/hosts.yml", "/.config/hub"),
    *("/credentials", "/credentials.json", "/credentials.toml", "/.pypirc", "/pypoetry/auth.toml"),
    *("/.composer/auth.json", "/composer/auth.json", "/huggingface/token", "/kaggle.json"),
    # Infrastructure
    *(".tfstate", "/credentials.tfrc.json", "/.vault-token", "/.vault_pass"),
    *("/.kube/config", "/kubeconfig", ".kubeconfig", "/.dockercfg", "/.dockerconfigjson"),
    *("/containers/auth.json", "/.dev.vars", "/.wrangler/config/default.toml"),
    # Databases
    *("/.pgpass", "/pgpass.conf", "/.mylogin.cnf", "/.rediscli_auth"),
    # Clouds
    *("/application_default_credentials.json", "/gcloud/credentials.db", "/gcloud/access_tokens.db"),
    *("/.azure/accesstokens.json", "/.azure/msal_token_cache.json", "/.azure/service_principal_entries.json"),
    *("/.s3cfg", "/.passwd-s3fs", "/rclone.conf", "/doctl/config.yaml", "/.fly/config.yml"),
    *("/com.vercel.cli/auth.json", "/configstore/firebase-tools.json"),
    # Coding agents
    *("/.credentials.json", "/.claude.json", "/.codex/auth.json", "/oauth_creds.json", "/opencode/auth.json"),
    *("/github-copilot/hosts.json", "/github-copilot/apps.json", "/.gemini/mcp-oauth-tokens.json"),
)
_CREDENTIAL_STARTS = (".env.", ".env-", ".env_", ".dev.vars.")
_CREDENTIAL_FOLDERS = ("/.aws/sso/cache/", "/.aws/cli/cache/", "/private-keys-v1.d/")
# Settings in which some people keep credentials, and which others commit with none.
_SENSITIVE_SETTINGS = (
    *("/.envrc", "/.envrc.local", "/.envrc.private", "/.npmrc", "/.yarnrc.yml", "/.bundle/config"),
    *("/nuget.config", "/.m2/settings.xml", "/.gradle/gradle.properties", "/.sentryclirc"),
    *(".tfvars", ".tfvars.json", "/.terraformrc", "/terraform.rc", "/.docker/config.json"),
    *("/kubeconfig.yaml", "/kubeconfig.yml", "/kubeconfig.json", "/.boto", "/.databrickscfg", "/.oci/config"),
    *("/.my.cnf", "/.pg_service.conf", "/.mongorc.js", "/.dbt/profiles.yml", "/config/database.yml"),
    *("/secrets.yml", "/secrets.yaml", "/secrets.json", "/secrets.toml", "/.secrets", "/.secrets.toml"),
    *("/credentials.yml", "/credentials.yaml", "/service-account.json", "/serviceaccountkey.json"),
    *("/client_secret.json", "/client_secrets.json", "/wp-config.php", "/.aider.conf.yml"),
)
PERSONAL = "an agent's personal file"
# One person's instructions, permissions and chats, which coding agents keep in the work tree.
_PERSONAL_AGENT_FILES = (
    *("/claude.local.md", "/agents.local.md", "/agents.override.md", "/gemini.local.md", "/qwen.local.md"),
    *("/.claude/settings.local.json", "/.github/copilot/settings.local.json"),
    *("/.aider.chat.history.md", "/.aider.input.history", "/.aider.llm.history"),
)
_PERSONAL_AGENT_FOLDERS = ("/.claude/agent-memory-local/", "/.specstory/history/")
_SAMPLE_ENDINGS = (
    *(mark + word for mark in (".", ".env-", ".env_") for word in ("example", "sample", "template", "dist")),
    *("example.env", "sample.env"),
)
_COPY_WORDS = ("bak", "backup", "old", "orig", "save")
_COPY_ENDINGS = (
    *(mark + word for mark in ".-_" for word in _COPY_WORDS),
    *("~", " copy", ".tmp", "___jb_tmp___", "___jb_old___"),
)
# The same anywhere in a path, also with a number or a date: `data.bak/a`, `app_backup_2031.db`.
_COPY_MARK = rf"(?<=[^/])(?:[-._](?:{'|'.join(_COPY_WORDS)})|[-_ ]copy)(?:[-._ ]?\d[-_\dT]*)?(?=[./]|$)"
# A database's newest rows, or a rotated file. Only after an extension, since `tool.1` is a manual.
_SIDE_FILE = r"(.*\.[A-Za-z][^./]*?)(?:-wal|-shm|-journal|\.wal|\.~\d+~|[-._]\d[-_\dT]*)"
# Vim's and Kate's files for unsaved edits and undo. They put a dot before the name, if it has none.
_SWAP_ENDINGS = (".swp", ".swo", ".swn", ".un~", ".kate-swp")
_DATABASES = tuple(
    f".{kind}{side}" for kind in ("sqlite", "sqlite3", "db") for side in ("", "-wal", "-shm", "-journal")
)
# They are rebuilt from the project, so nobody misses them.
_REBUILT_FOLDERS = frozenset(
    name
    for names in (
        "node_modules bower_components .next .nuxt .svelte-kit .turbo .parcel-cache .nyc_output .angular",
        "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv venv .eggs htmlcov",
        "build dist out target bin obj _build .build .gradle .dart_tool .cache coverage vendor Pods",
    )
    for name in names.split()
)
_REBUILT_ENDINGS = (
    ".egg-info/",
    ".pyc",
    ".o",
    ".a",
    ".so",
    ".class",
    ".tsbuildinfo",
    ".coverage",
    ".DS_Store",
)
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

# HFS+ ignores these characters in names, and NTFS has short names and streams: git refuses all such `.git`s.
_INVISIBLE = dict.fromkeys((*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF))


class Settings:
    """Git config under `snap.*`. A bad value is an error only for the commands that use it."""

    def __init__(self, config: Mapping[str, Sequence[str]]) -> None:
        self._config = config

    def fingerprint(self) -> str:
        """Return a text that changes when any setting does."""
        return ascii(sorted(self._config.items()))

    def text(self, key: str) -> str | None:
        values = self._config.get(key.lower())
        return values[-1] if values else None

    def enabled(self, key: str, *, default: bool) -> bool:
        value = self.text(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def _list(self, key: str, default: Sequence[str] = ()) -> list[str]:
        return [value.removeprefix("./") for value in self._config.get(key.lower(), default) if value]

    def _number(self, key: str, default: int) -> int:
        value = self.text(key)
        if value is None:
            return default
        match = re.fullmatch(r"(\d{1,15}) ?([kmg]?)(?:i?b)?", value.strip().lower())
        if match is None:
            raise SnapError(
                "bad-setting",
                f"{key} is {value!r}, which is not a number",
                f"try: git config {key} {default}",
            )
        return int(match[1]) * _UNITS[match[2]]

    @property
    def max_file_size(self) -> int:
        return self._number("snap.maxFileSize", 10 << 20)

    @property
    def max_new_files(self) -> int:
        return self._number("snap.maxNewFiles", 20_000)

    @property
    def max_backup_size(self) -> int:
        return self._number("snap.maxBackupSize", 256 << 20)

    @property
    def keep_count(self) -> int:
        return self._number("snap.keepCount", 500)

    @property
    def keep_days(self) -> float:
        value = (self.text("snap.keepDays") or "").strip().lower()
        # Not `m`: whoever means a month by `1m` must not lose all that is older than a minute.
        if re.fullmatch(r"(\d{1,6}(\.\d+)? ?[hdw] ?)+", value):
            return parse_duration(value) / _SECONDS["d"]
        if value.endswith("m"):
            raise SnapError(
                "bad-setting",
                f"snap.keepDays is {value!r}, which could be minutes or months",
                "write it like 30, 12h, 30d or 2w",
            )
        return self._number("snap.keepDays", 30)

    @property
    def keep_bytes(self) -> int:
        return self._number("snap.keepBytes", 1 << 30)

    @property
    def key_files(self) -> list[str]:
        return self._list("snap.keyFile", _KEY_FILES)

    @property
    def artifact_dirs(self) -> list[str]:
        return [folder.rstrip("/") for folder in self._list("snap.artifactDir", [".aiwg"])]

    @property
    def state_file(self) -> str | None:
        return next(reversed(self._list("snap.stateFile", [".aiwg/ralph/current-loop.json"])), None)

    @property
    def test_results(self) -> list[str]:
        return self._list("snap.testResults", _TEST_RESULTS)

    @property
    def excluded(self) -> Callable[[str], bool]:
        return path_matcher(tuple(self._list("snap.exclude")))

    @cached_property
    def protect_patterns(self) -> tuple[bool, tuple[str, ...]]:
        """Whether the default applies, and what `snap.protect` adds. An empty value clears all before it."""
        values = list(self._config.get("snap.protect", ()))
        start = len(values) - values[::-1].index("") if "" in values else 0
        return not start, tuple(value.removeprefix("./") for value in values[start:])

    def protects_inside(self, folder: str) -> bool:
        """Return whether a pattern of `snap.protect` names this folder, or a path below it."""
        patterns = self.protect_patterns[1]
        is_on_the_way = any(pattern.lstrip("/").startswith(f"{folder}/") for pattern in patterns)
        return is_on_the_way or (bool(patterns) and path_matcher(patterns)(folder))

    def protected(self, path: str) -> bool:
        """Return whether looks copy this file to the private store, even if it is ignored or secret-like."""
        by_default, patterns = self.protect_patterns
        if patterns and path_matcher(patterns)(path):
            return True
        name = path.rpartition("/")[2]
        # An agent writes the permissions that you grant to this one, in the middle of its calls.
        is_local = (name.endswith(".local") or ".local." in name) and name != "settings.local.json"
        return by_default and (is_local or name.endswith(_DATABASES) or is_secret_name(path))

    @property
    def allowed_findings(self) -> list[str]:
        return self._list("snap.allow")


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Shell patterns for a file or one of its folders; one with no inner slash matches at any depth."""
    if not patterns:
        return lambda path: False
    variants = []
    for pattern in patterns:
        stem = pattern.strip("/").removeprefix("**/")
        anywhere = "/" not in pattern.rstrip("/") or pattern.startswith("**/")
        for start in ("", "*/") if anywhere else ("",):
            variants += [start + stem, f"{start}{stem}/*"]
    compiled = re.compile("|".join(map(fnmatch.translate, variants)))
    return lambda path: compiled.match(path) is not None


def _originals(path: str) -> tuple[str, ...]:
    """Return the paths of which this may be a spare copy, or else itself, each after a slash."""
    folder, _, name = f"/{path}".rpartition("/")
    name = name.strip("#")  # Emacs's copy of unsaved edits
    if is_swap := name.endswith(_SWAP_ENDINGS):
        name = name.rpartition(".")[0]
    elif ".tmp." in name:
        name = re.sub(r"\.tmp\.\d[\da-f.]*$", "", name)  # written, to be renamed over the original
    while name.endswith(_COPY_ENDINGS):
        name = name.removesuffix(next(filter(name.endswith, _COPY_ENDINGS)))
        name = ".env" if name == "env" else name
    original = f"{folder}/{name}"
    return (original, f"{folder}/{name.removeprefix('.')}") if is_swap else (original,)


def originals_of(path: str, root: str | None = None) -> set[str]:
    """Return the other files of which this may be a spare copy or a side file, by its name.

    Sources have names such as `db_backup/` too. So, given `root`, a mark within the path counts only if
    the file or folder without it is there.
    """
    found = {original[1:] for original in _originals(path)}
    found |= {side[1] for one in (path, *found) if (side := re.fullmatch(_SIDE_FILE, one))}
    for one in tuple(found):
        for mark in re.finditer(_COPY_MARK, one):
            start, rest = one[: mark.start()], one[mark.end() :]
            if root is None or os.path.lexists(f"{root}/{start}{rest.partition('/')[0]}"):
                found.add(start + rest)
    return set(filter(is_safe_path, found - {path}))


def is_secret_name(path: str) -> bool:
    """Return whether a file with this path often holds credentials."""
    return any(map(_is_secret_original, _originals(path.lower())))


def _is_secret_original(lowered: str) -> bool:
    folder, _, name = lowered.rpartition("/")
    return (
        lowered.endswith(_CREDENTIAL_FILES)
        or lowered.endswith(_SENSITIVE_SETTINGS)
        or name.startswith(_CREDENTIAL_STARTS)
        or f"{folder}/".endswith(_CREDENTIAL_FOLDERS)
        or "/gcloud/legacy_credentials/" in lowered
        or (folder.endswith("/.cloudflared") and name.endswith(".json"))
    ) and not name.endswith(_SAMPLE_ENDINGS)


def is_sample(path: str) -> bool:
    return path.lower().endswith(_SAMPLE_ENDINGS)


def is_rebuilt(path: str) -> bool:
    """Return whether an ignored path is a well-known cache or build product. A folder ends in a slash."""
    return path.endswith(_REBUILT_ENDINGS) or not _REBUILT_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_personal_agent_file(path: str) -> bool:
    """Return whether a coding agent keeps one person's instructions, permissions or chats at this path."""
    return any(
        lowered.endswith(_PERSONAL_AGENT_FILES) or any(f in lowered for f in _PERSONAL_AGENT_FOLDERS)
        for lowered in _originals(path.lower())
    )


def is_sensitive_settings(path: str) -> bool:
    """Return whether this secret-like name is one that is also committed with no credentials in it."""
    return f"/{path.lower()}".endswith(_SENSITIVE_SETTINGS)


def holds_only_secrets(path: str) -> bool:
    """Return whether the name of this settings file says that any value in it is a credential."""
    return path.lower().rpartition("/")[2].lstrip(".").startswith(("secrets", "credentials"))


def _folded(path: str) -> str:
    return (path if path.isascii() else path.translate(_INVISIBLE)).lower()


def is_safe_path(path: str) -> bool:
    """Return whether it stays inside the work tree and out of `.git`, on any file system."""
    enclosed = f"/{path}/"
    if "\0" in path or "//" in enclosed or "/./" in enclosed or "/../" in enclosed:
        return False
    folded = _folded(path)
    return "git" not in folded or not re.search(r"(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])", folded)


def fsck_inspects(path: str) -> bool:
    """Return whether git's fsck has rules for the content or type of something with this name."""
    folded = _folded(path)
    return ".gitmodules" in folded or ".gitattributes" in folded or ("~" in folded and "gi" in folded)


def parse_duration(text: str) -> float:
    """Seconds, from forms such as `90s`, `5m`, `1h30m` and `30d`."""
    compact = text.lower().replace(" ", "")
    if not re.fullmatch(r"(\d{1,6}(\.\d+)?[smhdw])+", compact):
        raise SnapError("bad-duration", f"{text!r} is not a duration", "write it like 90s, 5m, 12h or 30d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)(\D)", compact))
