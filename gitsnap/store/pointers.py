"""The state files that point a caller to a session. Reading them opens no store."""

from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile


def conversation_key(conversation_id: str) -> str:
    """Return what stands for an agent's conversation in the names of state files."""
    import hashlib  # loads OpenSSL

    return hashlib.sha256(conversation_id.encode(errors="replace")).hexdigest()[:24]


def calling_agent_pointer(repo: Repo, caller: Caller) -> StateFile | None:
    """Return the pointer of the agent in whose shell the caller runs, if its hooks have written one."""
    keys = map(conversation_key, caller.conversations)
    pointers = (repo.state(state_files.CONVERSATION_SESSION, key) for key in keys)
    return next(filter(StateFile.read, pointers), None)


def grounds_of_choice(repo: Repo, caller: Caller) -> str:
    """Return all but the refs that decides which session a caller means."""
    agent, latest = calling_agent_pointer(repo, caller), repo.state(state_files.LATEST_SESSION)
    owner = repo.token(state_files.CLONE_TOKEN), repo.token(state_files.TREE_TOKEN), repo.disowned
    return ascii((caller.session, caller.parent, agent and agent.text(), latest.text(), owner))
