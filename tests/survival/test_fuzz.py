"""Records as another clone may send them, and every decoder under a cap on memory and time."""

import contextlib
import json
import random
import resource
from pathlib import Path

import msgpack

from gitsnap import SnapError
from gitsnap.briefs.document import decode, parse_draft
from gitsnap.results.coverage import read_coverage
from gitsnap.results.files import read_results
from gitsnap.results.logs import LogReader
from gitsnap.store.codec import unpack
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.lookup import named_session
from gitsnap.store.names import SHELVES
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.verify import verify_record
from gitsnap.store.views import record_view, snapshot_view
from tests.support import BRIEF
from tests.survival.forking import Child, needs_linux

ODD_VALUES = (None, True, -1, 2**64 - 1, 0.5, float("inf"), "", "\x1b[2J", b"../x", b"\xff", (), ({},), {})
MEMORY_CAP, CPU_SECONDS_CAP = 512 << 20, 30


def variants(value):
    """With one part, at any depth, replaced or left out."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: changed} for changed in variants(inner))
    elif isinstance(value, tuple) and value:
        yield from ((changed, *value[1:]) for changed in variants(value[0]))


def test_a_mutated_record_is_refused_or_can_be_shown(repo, session):
    repo.turn("S", "echo edit > a; echo secret > .env; echo {} > package.json")
    session.backup("a")
    session.test(["sh", "-c", "printf '1..1\\nnot ok 1 - login\\n'"])
    session.save(session.draft(BRIEF), unattended=True)
    shown = refused = 0
    with repo.opened() as opened:
        stored = named_session(opened, "S")
        newest = {r.kind: (leaf, r.id) for leaf in SHELVES for r in stored.records(leaf)}
        for leaf, record_id in newest.values():
            original = stored.get(leaf, record_id)
            for fields in variants(original.fields):
                try:
                    record = StoredRecord(original.shelf, unpack(msgpack.packb(fields)))
                    verify_record(record, leaf)
                    views = [record_view(stored, record)]
                    if record.kind in SNAPSHOT_KINDS:
                        stored.snapshot = lambda _, record=record: record
                        views.append(snapshot_view(stored, record.id))
                except SnapError:
                    refused += 1
                    continue
                shown += bool(json.dumps([view.to_json() for view in views], allow_nan=False))
    assert len(newest) == 6 and min(shown, refused) > 100


def hostile_inputs():
    yield b"\xdd\x00\x10\x00\x00" * 1000  # nested arrays that each claim a million items
    yield b"\xdc\x04\x00" + (b"\xdc\x40\x00" + b"\x80" * 0x4000) * 0x400  # 16 million empty maps
    for opening in (b"[", b'{"a":', b"<a>", b"> ", b"\x91", b"*a", b"9"):
        yield opening * 20_000
    entities = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(9))
    yield b'<!DOCTYPE t [<!ENTITY e0 "x">' + entities + b"]><testsuite>&e9;</testsuite>"
    fixtures = sorted((Path(__file__).parents[1] / "results/fixtures").glob("[a-z]*"))
    samples = [
        BRIEF.encode(),
        msgpack.packb({"format": 1, "paths": [b"a"] * 9}),
        *map(Path.read_bytes, fixtures),
    ]
    yield from samples[:2]
    chance = random.Random(1)
    for sample in samples[:2] * 20 + samples:
        cut = chance.randrange(len(sample))
        yield sample[:cut] + chance.randbytes(chance.randrange(4)) + sample[cut + chance.randrange(20) :]


def read_log(content):
    reader = LogReader()
    reader.feed(content)
    return reader.finish()


@needs_linux
def test_every_decoder_stays_within_memory_and_time(tmp_path):
    file = tmp_path / "input"
    decoders = (
        *(unpack, read_log, lambda content: parse_draft(decode(content))),
        *(lambda _: read_results(str(file)), lambda _: read_coverage(str(file))),
    )

    def decode_all():
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_CAP,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP,) * 2)
        results = [0] * len(decoders)
        for content in hostile_inputs():
            file.write_bytes(content)
            for position, decoder in enumerate(decoders):
                with contextlib.suppress(SnapError):
                    results[position] += decoder(content) is not None
        return results

    results = Child(decode_all).wait()
    assert isinstance(results, list) and min(results) > 0, results
