import contextlib
import os

import msgpack
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gitsnap import SnapError
from gitsnap.store import records
from gitsnap.store.codec import MAX_ITEMS, MAX_RECORD_BYTES, decode, encode, unpack
from tests.support import refusal
from tests.survival.damage import entry, put_entry

SCHEMAS = [kind for kind in vars(records).values() if hasattr(kind, "_field_defaults")]
KEYS = sorted({name for schema in SCHEMAS for name in schema._fields})
LOG = "refs/snapshots/S/log"

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
maps = st.dictionaries(st.sampled_from(KEYS), values, max_size=5)


def with_value(packed):
    return b"\x82" + msgpack.packb("format") + b"\x01" + msgpack.packb("x") + packed


@seeded
@given(st.binary() | st.binary().map(with_value) | maps.map(lambda m: msgpack.packb({"format": 1, **m})))
def test_any_bytes_give_a_record_that_round_trips_or_a_snap_error(payload):
    for schema in SCHEMAS:
        with contextlib.suppress(SnapError):
            record = decode(schema, unpack(payload))
            assert decode(schema, unpack(encode(record))) == record


@seeded
@given(st.binary(min_size=1).filter(lambda name: b"\0" not in name))
def test_any_file_name_round_trips(name):
    backup = records.BackupPart(os.fsdecode(name), "tree")
    assert msgpack.unpackb(encode(backup))["path"] == name
    assert decode(records.BackupPart, unpack(encode(backup))) == backup


def test_the_limits_of_size_and_nesting():
    assert unpack(with_value(b"\x91" * 500 + b"\0"))["format"] == 1
    refusal("damaged", unpack, with_value(b"\x91" * 1025 + b"\0"))
    refusal("damaged", unpack, with_value(msgpack.packb(bytes(MAX_RECORD_BYTES))))
    refusal("damaged", unpack, with_value(msgpack.packb([[0] * 1024] * (MAX_ITEMS // 1024))))
    refusal("too-large", encode, records.SnapshotPart("", "", "", None, None, "x" * MAX_RECORD_BYTES))


def test_a_number_that_json_cannot_hold_is_refused():
    refusal("damaged", decode, records.Findings, {"coverage": float("nan")})


def test_unknown_keys_and_kinds_survive_writes(repo, session):
    header, later = entry(repo, LOG, "session.msgpack"), "20300101T000000-abcdef"
    put_entry(repo, LOG, "session.msgpack", {**header, "colour": ["red"]})
    stamp = {"format": 1, "kind": "hologram", "id": later, "uid": header["uid"], "seq": 1, "time": 0}
    put_entry(repo, LOG, f"{later}.msgpack", stamp)
    put_entry(repo, LOG, f"{later}.holo", b"light")

    def mark_the_turn():
        name = f"{session.records(kind='turn')[0].id}.msgpack"
        put_entry(repo, LOG, name, {**entry(repo, LOG, name), "mood": "calm"})

    repo.turn("S", mark_the_turn)
    session.post()
    session.rotate(keep=1)
    assert repo.snaps.fsck(repair=True).problems == ()
    turn = entry(repo, LOG, f"{session.records(kind='turn')[0].id}.msgpack")
    assert turn["mood"] == "calm" and turn["after"]
    assert entry(repo, LOG, "session.msgpack")["colour"] == ["red"]
    assert repo.git("show", f"{LOG}:{later}.holo") == "light"
    assert session.show(later).kind == "hologram"


def test_a_newer_format_disables_that_one_session(repo, snaps, session):
    put_entry(repo, LOG, "session.msgpack", {"format": 2, "uid": ["unrecognisable"]})
    for action in (session.checkpoint, session.report, session.rotate):
        assert refusal("newer-format", action).hint == "upgrade gitsnap"
    snaps.pre("T").post()
    assert [(info.name, info.state) for info in snaps.sessions()] == [("T", "closed"), ("S", "unreadable")]


def test_a_list_that_repeats_with_one_difference_keeps_it():
    skips = tuple(records.Skip(f"lib{number}/", "submodule") for number in range(10))
    changed = (*skips[:-1], skips[-1]._replace(digest="new"))
    for detail in (records.Detail(skipped=skipped) for skipped in (skips, skips, changed, skips)):
        assert decode(records.Detail, unpack(encode(detail))) == detail
