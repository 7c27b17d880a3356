"""Every file that gitsnap keeps outside git's objects and refs: where it lies, and what removes it."""

from typing import NamedTuple

# Scopes: the folder that a file lies in.
CLONE = "gitsnap/ in the common git folder"
WORK_TREE = "gitsnap/ in each work tree's git folder"
USER = "the user's data folder"

# Clean-ups.
NEVER = "it stays"
BY_ITS_WRITER = "whoever wrote it removes it once it has served"
WITH_ITS_SESSION = "purge removes it with the session whose uid is in its name or text"
AS_A_CACHE = "purge and repair remove it, which costs one slower snapshot"
AS_A_LEFTOVER = "only a crash leaves it, and repair removes it"


class StateKind(NamedTuple):
    """One kind of state file. A `*` in its `pattern` stands for a key."""

    pattern: str
    scope: str
    cleanup: str

    def name(self, key: str = "") -> str:
        return self.pattern.replace("*", key)


PRIVATE_STORE = StateKind("private.git", CLONE, NEVER)
STEP_JOURNAL = StateKind("private.git/steps/*", CLONE, WITH_ITS_SESSION)  # by uid, and open turn or snapshot
INNER_STORE = StateKind("inner.git", CLONE, NEVER)  # the content of submodules and nested repositories
INNER_LOCK = StateKind("inner.flock", CLONE, NEVER)
STORE_LOCK = StateKind("store.flock", CLONE, NEVER)
FETCH_LOCK = StateKind("fetch.flock", CLONE, NEVER)  # or two fetches could give one session two names
CLONE_TOKEN = StateKind("clone", CLONE, NEVER)  # proves which sessions are this clone's own
DISOWNED = StateKind("disowned", CLONE, NEVER)  # uids of own sessions that a copy of the clone went on with
PURGED = StateKind("purged/*", CLONE, NEVER)  # by uid, so that a fetch does not bring the session back
PURGING = StateKind("purging", CLONE, BY_ITS_WRITER)  # purged data may still lie in the private store
PRUNING_DUE = StateKind("pruning-due", CLONE, BY_ITS_WRITER)  # a hook thinned, and had no time to prune
LAST_SWEEP = StateKind("swept", CLONE, NEVER)
CLOCK_READINGS = StateKind("clock", CLONE, NEVER)  # so that thinning need not believe one reading
LAST_BRIEF_NUMBER = StateKind("last-brief", CLONE, NEVER)
OUTER_IGNORE_RULES = StateKind("rules/*", CLONE, NEVER)  # by hash: copies of rules that no tree holds
RECORDED_FOLDER = StateKind("folder", CLONE, NEVER)  # a plain folder's inode and path, to know it if renamed
INSTALLED_CONFIG = StateKind("installed-config", CLONE, BY_ITS_WRITER)  # the keys that `install git` added
UNKEPT_TURN = StateKind("unkept/*", CLONE, WITH_ITS_SESSION)  # by uid: the transcript of its last prompt
SENT_CONVERSATIONS = StateKind("sent/*", CLONE, WITH_ITS_SESSION)  # by uid and commit: object ids only
COPIED_TURNS = StateKind("copied/*", CLONE, NEVER)  # by conversation: the turns that it began as a copy of
SILENCED = StateKind("silenced/*", CLONE, NEVER)  # by conversation: it holds a purged turn, so is not kept
SET_ASIDE = StateKind("damaged/*", CLONE, NEVER)  # what a repair took out, for the user to look through

TREE_LOCK = StateKind("worktree.flock", WORK_TREE, NEVER)
TREE_TOKEN = StateKind("worktree", WORK_TREE, NEVER)  # proves which sessions were recorded in this work tree
LATEST_SESSION = StateKind("latest", WORK_TREE, WITH_ITS_SESSION)
ADOPTED_BRIEF = StateKind("adopted-brief", WORK_TREE, NEVER)  # the one that the last `resume` brought
UNFINISHED_RESTORE = StateKind("unfinished", WORK_TREE, BY_ITS_WRITER)
VISIT = StateKind("visit", WORK_TREE, WITH_ITS_SESSION)  # the files are a past state, for a test
VISIT_LOCK = StateKind("visit.flock", WORK_TREE, NEVER)
FORMERLY_IGNORED = StateKind("sheltered", WORK_TREE, NEVER)  # paths whose ignore rule a restore took away
RUN_LOGS = StateKind("run-logs", WORK_TREE, NEVER)  # the files that a `run` printed to
OPERATION_ORDER = StateKind("operations", WORK_TREE, NEVER)  # the newest ids, across sessions
LAST_LOOK = StateKind("look", WORK_TREE, WITH_ITS_SESSION)  # the files that may differ from HEAD
EDIT_LOOK = StateKind("edit-look", WORK_TREE, WITH_ITS_SESSION)  # the same, for the watcher's steps
PROTECTED_VERSIONS = StateKind("versions/*", WORK_TREE, WITH_ITS_SESSION)  # by uid: blob ids by mtime
WATCHER = StateKind("watcher/*", WORK_TREE, NEVER)  # its socket, lock and log
WATCHER_WANTED = StateKind("watcher/wanted", WORK_TREE, BY_ITS_WRITER)  # what to say once the user's is gone
ACTIVITY = StateKind("activity", WORK_TREE, BY_ITS_WRITER)  # open turns and tool calls
HOOK_ERROR = StateKind("hook-error", WORK_TREE, BY_ITS_WRITER)
RECENT_EVENTS = StateKind("agents/events-*", WORK_TREE, NEVER)  # by agent: checksums of its latest
RECENT_EVENTS_LOCK = StateKind("agents/events.flock", WORK_TREE, NEVER)
BRIEF_DRAFT = StateKind("BRIEF-*.md", WORK_TREE, BY_ITS_WRITER)  # it stays until it is stored

# By conversation: where it records, the session that it will post, and that it has been compacted.
CONVERSATION_SESSION = StateKind("agents/*", WORK_TREE, WITH_ITS_SESSION)
CONVERSATION_OWN_SESSION = StateKind("agents/*-own", WORK_TREE, WITH_ITS_SESSION)
CONVERSATION_COMPACTED = StateKind("agents/*-compacted", WORK_TREE, WITH_ITS_SESSION)
CONVERSATION_UNBRIEFED = StateKind("agents/*-unbriefed", WORK_TREE, WITH_ITS_SESSION)  # it is owed the brief
CONVERSATION_ASIDE = StateKind("agents/*-aside", WORK_TREE, WITH_ITS_SESSION)  # its last prompt was no turn
CONVERSATION_REQUEST = StateKind("agents/*-request", WORK_TREE, WITH_ITS_SESSION)  # its last prompt's id
CONVERSATION_STARTED = StateKind("agents/*-started", WORK_TREE, WITH_ITS_SESSION)  # when, until it ends
CONVERSATION_WARNINGS = StateKind("agents/*-told", WORK_TREE, WITH_ITS_SESSION)  # what its user has heard
CONVERSATION_TRANSCRIPT = StateKind("agents/*-transcript", WORK_TREE, WITH_ITS_SESSION)  # its path
CONVERSATION_UNTOLD = StateKind("agents/*-untold", WORK_TREE, WITH_ITS_SESSION)  # warnings for its next hook
AGENT_PROCESS = StateKind("agents/process-*", WORK_TREE, WITH_ITS_SESSION)  # by uid, until its end is told
SESSION_HOLDER = StateKind("agents/holder-*", WORK_TREE, WITH_ITS_SESSION)  # the conversation to post it
LAST_CONVERSATION = StateKind("agents/*-active", WORK_TREE, NEVER)  # by agent
SESSION_LEFT_OPEN = StateKind("agents/*-left", WORK_TREE, WITH_ITS_SESSION)  # by agent, across a clear

WORKSPACE = StateKind("workspace", WORK_TREE, NEVER)  # only the repositories below the folder are recorded
INNER_ROOTS = StateKind("inner-roots", WORK_TREE, NEVER)  # the inner repositories that captures have met
INNER_STATE = StateKind("inner/*", WORK_TREE, NEVER)  # by path: a folder of state files for each
INNER_STATE_CACHE = StateKind("inner/*/*.cache", WORK_TREE, AS_A_CACHE)
INNER_CACHE = StateKind("inner.cache", WORK_TREE, AS_A_CACHE)
INNER_PENDING = StateKind("inner-pending", WORK_TREE, AS_A_CACHE)  # what the last capture needs kept

INDEX_COPY = StateKind("index-*", WORK_TREE, BY_ITS_WRITER)
FILES_CACHE = StateKind("files.cache", WORK_TREE, AS_A_CACHE)
LOG_CACHE = StateKind("log.cache", WORK_TREE, AS_A_CACHE)
BEGINNINGS_CACHE = StateKind("beginnings.cache", WORK_TREE, AS_A_CACHE)  # each pre's tree, for the gate
CONTEXT_CACHE = StateKind("context.cache", WORK_TREE, AS_A_CACHE)
INDEX_CACHE = StateKind("staged.cache", WORK_TREE, AS_A_CACHE)
FOLDERS_CACHE = StateKind("folders.cache", WORK_TREE, AS_A_CACHE)
DRAFT = StateKind("tmp-*", WORK_TREE, AS_A_LEFTOVER)
INDEX_DRAFT = StateKind("index-new", WORK_TREE, AS_A_LEFTOVER)
INDEX_COPY_LOCK = StateKind("index-*.lock", WORK_TREE, AS_A_LEFTOVER)

FOLDER_STORE = StateKind("*.git", USER, NEVER)  # the repository of a folder that has none, by its path's hash
CONVERSATION_WHEREABOUTS = StateKind("conversations/*", USER, BY_ITS_WRITER)  # where it is recorded
INSTALL_RECEIPT = StateKind("install/*/receipt.json", USER, BY_ITS_WRITER)
INSTALL_BACKUP = StateKind("install/*", USER, NEVER)  # an agent's settings file as it was

ALL = [value for value in globals().values() if isinstance(value, StateKind)]
