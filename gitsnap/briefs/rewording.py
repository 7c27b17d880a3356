"""Tell a statement that was lightly reworded from one that was dropped or changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+|[<>]=?")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}\b)")
_CONTRACTED_NOT = re.compile(r"(?:\bca|\bwo)?n['\u2019]t\b|\bcannot\b|\bdont\b", re.IGNORECASE)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATIONS = _words("no not never without nothing none neither avoid")
_FILLER = _words(
    "a an the and or nor of to in on at by for with from as is are be been was were it its this that we "
    "do does must should shall will can may need needs has have use using used keep stay remain always "
    "our i s any all please ever still go"
)
# Swapping one of these turns a rule around, however much else stays the same.
_PIVOTS = _words("before after under over above below least most min max only except < > <= >=")
_NUMBERS = {
    word: str(n)
    for n, word in enumerate(
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
    )
}
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_MOST_CANDIDATES = 100


@dataclass(frozen=True, kw_only=True)
class _Gist:
    words: frozenset[str]
    essential: frozenset[str]
    numbers: str
    is_negative: bool


class Restatements:
    """The statements of a draft, indexed by word so that each look-up compares only a few."""

    def __init__(self, statements: Sequence[str]) -> None:
        self._verbatim = set(statements)
        self._by_word: dict[tuple[str, str, bool], list[_Gist]] = {}
        for gist in map(_gist, dict.fromkeys(statements)):
            for word in gist.words:
                self._by_word.setdefault((word, gist.numbers, gist.is_negative), []).append(gist)

    def include(self, statement: str) -> bool:
        """Return whether one has the same numbers, polarity and names, and two thirds of the other words."""
        if statement in self._verbatim:
            return True
        old = _gist(statement)
        holders = [self._by_word.get((word, old.numbers, old.is_negative), []) for word in sorted(old.words)]
        holders.sort(key=len)
        candidates = islice(chain.from_iterable(holders), _MOST_CANDIDATES)
        return any(
            old.essential <= new.words and 3 * len(old.words & new.words) >= 2 * len(old.words)
            for new in candidates
        )


def _gist(statement: str) -> _Gist:
    text = _CONTRACTED_NOT.sub(" not", _THOUSANDS.sub("", statement))
    written = _WORD.findall(text)
    words = [_NUMBERS.get(word.lower(), word.lower()) for word in written]
    names = [word for index, word in enumerate(written) if not (word if index else word[1:]).islower()]
    names += _WORD.findall(" ".join(text.split("`")[1::2]))
    meaningful = frozenset(_stem(word) for word in words if word not in _FILLER and word not in _NEGATIONS)
    essential = {_stem(word.lower()) for word in [*names, *_PIVOTS.intersection(words)]}
    return _Gist(
        words=meaningful,
        essential=meaningful & essential,
        numbers=" ".join(word for word in words if word[0].isdigit()),
        is_negative=not _NEGATIONS.isdisjoint(words),
    )


def _stem(word: str) -> str:
    return _SUFFIX.sub("", word)
