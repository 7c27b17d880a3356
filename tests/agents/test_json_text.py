"""Editing JSON in place, with the parser as the judge."""

import json
import random
import re

from gitsnap.agents.json_text import COMMENTS, TRAILING_COMMAS, read_member, with_member

GAPS = ("", " ", "\n", "\n\t", ' // a, "b" }\n', "/* ], */")


def some_value(rng, depth):
    kind = rng.choice("dls" if depth else "s")
    if kind == "s":
        return rng.choice([1, None, "//", '",}', "é"])
    values = [some_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return values if kind == "l" else dict(zip(rng.sample("abc", 3), values, strict=False))


def spelled(rng, value, comma):
    def gap():
        return rng.choice(GAPS)

    if isinstance(value, dict):
        ends, parts = "{}", [f'"{key}"{gap()}:{gap()}{spelled(rng, value[key], comma)}' for key in value]
    elif isinstance(value, list):
        ends, parts = "[]", [spelled(rng, item, comma) for item in value]
    else:
        return json.dumps(value)
    inside = ",".join(gap() + part + gap() for part in parts)
    return ends[0] + inside + "," * (comma and bool(parts)) + gap() + ends[1]


def test_any_member_becomes_any_other_and_the_rest_stays():
    for seed in range(400):
        rng, comma = random.Random(seed), bool(seed % 2)
        old, new = ({key: some_value(rng, 2) for key in rng.sample("abc", rng.randrange(3))} for _ in "on")
        members = rng.sample([("ours", old), ("theirs", {"x": [1]}), ("z", 1)], rng.randrange(4))
        text = spelled(rng, dict(members), comma)
        changed = with_member(text, "ours", new)
        allowed = (COMMENTS, TRAILING_COMMAS)[: 1 + comma]
        assert read_member(changed, "ours", allowed) == new, seed
        assert read_member(changed, "theirs", allowed) == dict(members).get("theirs", {}), seed
        if not dict(members).get("ours"):
            assert len(re.findall("/[/*] ", changed)) == len(re.findall("/[/*] ", text)), seed
