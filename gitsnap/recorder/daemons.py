"""Hooks that an agent's shared daemon runs, with the environment of whichever run started it."""

from collections.abc import Mapping

from gitsnap.repo.caller import PARENT_VARIABLE, SESSION_VARIABLE
from gitsnap.system.environment import Environment


def inherited_names(variables: Mapping[str, str]) -> list[str]:
    return [name for name in (SESSION_VARIABLE, PARENT_VARIABLE) if variables.get(name)]


def without_stale_names(
    environment: Environment, program: str, daemon_argument: str
) -> tuple[Environment, list[str]]:
    """Return the environment without what may name an earlier run's session, and the variables left out."""
    named = inherited_names(environment.variables)
    if not named:
        return environment, []
    from gitsnap.system.ancestry import nearest_arguments  # loads subprocess

    if daemon_argument not in nearest_arguments(program):
        return environment, []
    variables = {name: value for name, value in environment.variables.items() if name not in named}
    return environment._replace(variables=variables), named
