"""What programs may rely on. Lines are only ever added to public.txt: python -m tests.test_public"""

import dataclasses
import inspect
import pickle
import re
from pathlib import Path

import click
import pytest

import gitsnap
from gitsnap.cli.main import root

PINNED = Path(__file__).with_name("public.txt")
SOURCE = Path(gitsnap.__file__).parent


def _parameters(name, function):
    yield f"python {name}"
    for position, parameter in enumerate(list(inspect.signature(function).parameters.values())[1:]):
        place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
        default = "required" if parameter.default is parameter.empty else repr(parameter.default)
        yield f"python {name}({parameter.name}) {place} {default}"


def _python_names():
    for name in gitsnap.__all__:
        kind = getattr(gitsnap, name)
        yield f"python {name}"
        if dataclasses.is_dataclass(kind):
            fields = [field.name for field in dataclasses.fields(kind) if field.name[0] != "_"]
            yield from (f"python {name}.{field}" for field in fields)
            sample = kind(**dict.fromkeys((field.name for field in dataclasses.fields(kind)), ""))
            yield from (f"json {name}.{key}" for key in sample.to_json())
            continue
        for member, value in vars(kind).items():
            if isinstance(value, property):
                yield f"python {name}.{member}"
            elif inspect.isfunction(value) and (
                member[0] != "_" or (member == "__init__" and name != "Session")
            ):
                yield from _parameters(f"{name}.{member}", value)


def _commands():
    context = click.Context(root, **root.context_settings)
    yield from (f"command {flag}" for option in root.params for flag in option.opts)
    yield from (f"command {flag}" for flag in context.help_option_names)
    for name in root.list_commands(context):
        yield f"command {name}"
        for parameter in root.get_command(context, name).params:
            if isinstance(parameter, click.Option):
                yield from (f"command {name} {flag}" for flag in parameter.opts)


def _error_codes():
    source = "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    return (f"error {code}" for code in re.findall(r'SnapError\(\s*"([a-z-]+)"', source))


# What these commands print is no public class, so a test below checks these keys against their output.
PRINTED = {
    ("install", "claude", "--dry-run"): "dryRun notes changes changes.target changes.parts changes.path "
    "changes.action changes.diff changes.backup",
    ("rotate",): "removed",
}


def _printed_keys():
    return (f"json {command[0]} {key}" for command, keys in PRINTED.items() for key in keys.split())


def surface():
    return {*_printed_keys(), *_python_names(), *_commands(), *_error_codes()}


def test_nothing_public_has_gone_and_nothing_new_is_unpinned():
    assert surface() == set(PINNED.read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize("command", PRINTED)
def test_the_pinned_keys_are_printed(repo, command):
    printed = repo.snap(*command, "--json").json
    inner = {f"changes.{key}" for change in printed.get("changes", ()) for key in change}
    assert {*printed, *inner} == set(PRINTED[command].split())


def test_results_are_frozen(session):
    with pytest.raises(dataclasses.FrozenInstanceError):
        session.report().session = "other"


def test_results_serve_as_dataclasses():
    assert [field.name for field in dataclasses.fields(gitsnap.Verdict)] == ["state", "reasons"]
    verdict = dataclasses.replace(gitsnap.Verdict(state="stale"), reasons=("edited",))
    assert dataclasses.asdict(verdict) == {"state": "stale", "reasons": ("edited",)}
    assert list(inspect.signature(gitsnap.Verdict).parameters) == ["state", "reasons"]
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    for wrong in ({}, {"state": "stale", "colour": "red"}):
        with pytest.raises(TypeError, match=r"state|colour"):
            gitsnap.Verdict(**wrong)

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Noted(gitsnap.Verdict):
        note: str

    assert dataclasses.asdict(Noted(state="none", note="n")) == {"state": "none", "reasons": (), "note": "n"}
    assert list(inspect.signature(Noted).parameters) == ["state", "reasons", "note"]


def test_times_are_utc_with_milliseconds(repo):
    assert re.fullmatch(
        r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", repo.snap("pre", "--json").json["timestamp"]
    )


if __name__ == "__main__":
    known = PINNED.read_text(encoding="utf-8").splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface().union(known))), encoding="utf-8")
