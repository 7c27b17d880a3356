"""A flight recorder for long coding sessions, stored in git. Only the names in `__all__` are public."""

TYPE_CHECKING = False  # importing `typing` here would delay every hook
if TYPE_CHECKING:
    from gitsnap.api.session import Session
    from gitsnap.api.snapshots import Snapshots
    from gitsnap.errors import SnapError
    from gitsnap.model.base import Record
    from gitsnap.model.brief import (
        Brief,
        Draft,
        Drift,
        RecordedPrompt,
        Rejection,
        SaveResult,
        SinceBrief,
        Why,
        WhyCandidate,
    )
    from gitsnap.model.changes import FileChange, Rename, TestsFound
    from gitsnap.model.choice import Choice
    from gitsnap.model.conversation import ConversationCopy, Message, SharedConversation, TurnConversation
    from gitsnap.model.history import (
        Bisection,
        BranchReport,
        BranchSession,
        Hunk,
        KeepPlan,
        Kept,
        KeptCommit,
        PastRun,
        Suspect,
    )
    from gitsnap.model.log import LogRow
    from gitsnap.model.plans import NotCovered, Plan, Purged, PurgePlan, Restored, RestorePlan
    from gitsnap.model.records import Backup, BriefRecord, Operation, Step, TestRun
    from gitsnap.model.report import HeadMove, Iteration, Report, RunResult, TestEvidence
    from gitsnap.model.sharing import Finding, PushPlan, Transfer, Transferred
    from gitsnap.model.snapshot import (
        Artifacts,
        FileDigest,
        GitState,
        Skipped,
        Snapshot,
        SnapshotRecord,
    )
    from gitsnap.model.status import AgentHooks, FsckResult, Problem, SessionInfo, Status, Watcher
    from gitsnap.model.testing import TestSummary
    from gitsnap.model.verdict import Flag, Verdict

__all__ = [
    "AgentHooks",
    "Artifacts",
    "Backup",
    "Bisection",
    "BranchReport",
    "BranchSession",
    "Brief",
    "BriefRecord",
    "Choice",
    "ConversationCopy",
    "Draft",
    "Drift",
    "FileChange",
    "FileDigest",
    "Finding",
    "Flag",
    "FsckResult",
    "GitState",
    "HeadMove",
    "Hunk",
    "Iteration",
    "KeepPlan",
    "Kept",
    "KeptCommit",
    "LogRow",
    "Message",
    "NotCovered",
    "Operation",
    "PastRun",
    "Plan",
    "Problem",
    "PurgePlan",
    "Purged",
    "PushPlan",
    "Record",
    "RecordedPrompt",
    "Rejection",
    "Rename",
    "Report",
    "RestorePlan",
    "Restored",
    "RunResult",
    "SaveResult",
    "Session",
    "SessionInfo",
    "SharedConversation",
    "SinceBrief",
    "Skipped",
    "SnapError",
    "Snapshot",
    "SnapshotRecord",
    "Snapshots",
    "Status",
    "Step",
    "Suspect",
    "TestEvidence",
    "TestRun",
    "TestSummary",
    "TestsFound",
    "Transfer",
    "Transferred",
    "TurnConversation",
    "Verdict",
    "Watcher",
    "Why",
    "WhyCandidate",
]

_HOMES = (
    *("errors", "api.snapshots", "api.session", "model.snapshot", "model.testing", "model.changes"),
    *(
        "model.records",
        "model.report",
        "model.brief",
        "model.conversation",
        "model.plans",
        "model.sharing",
        "model.status",
    ),
    *(
        "model.log",
        "model.history",
    ),
    "model.verdict",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load a public name on first use, so that a command pays only for what it needs."""
        from importlib import import_module

        from gitsnap.system import UNSUPPORTED

        for home in _HOMES if name in __all__ else ():
            if UNSUPPORTED and home != "errors":
                raise import_module("gitsnap.errors").SnapError("unsupported-system", UNSUPPORTED)
            if value := getattr(import_module(f"gitsnap.{home}"), name, None):
                return value
        raise AttributeError(f"module 'gitsnap' has no attribute {name!r}")
