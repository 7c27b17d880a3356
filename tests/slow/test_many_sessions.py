"""More sessions than a command line can name."""

from tests.share.sharing import fetch, origin_of, push
from tests.slow.many import copy_session


def test_thousands_of_sessions_travel(repo, session):
    session.post()
    copy_session(repo, "S", 4500)
    other = repo.clone("other", "--no-local")
    assert list(push(repo, all_sessions=True).values()) == list(fetch(other).values()) == ["new"] * 4501
    ours, *theirs = (one.git("for-each-ref", "refs/snapshots") for one in (repo, origin_of(repo), other))
    assert theirs == [ours, ours]
