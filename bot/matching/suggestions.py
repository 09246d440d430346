"""Learns a repository's labels from its own issues, and offers only those that proved precise on its history.

Each label is scored by naive Bayes over the words that tell it apart. The newer issues are replayed in order, each
judged by the issues before it, to find the score above which the label was right often enough.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

PRECISION = 0.8
MIN_SUPPORT = 8
"""How many right offers the back-test must show."""
MAX_LABELS = 40
MAX_OFFERED = 3
MAX_BODY = 2_000
MAX_BODY_WORDS = 40
CUES_PER_LABEL = 150
CUES_PER_ISSUE = 5
"""Only the strongest cues count, so that a long text does not outscore a clear one."""
MIN_CUE_ISSUES = 3
MIN_CUE_WEIGHT = math.log(4)
BACK_TEST_STARTS = (0.4, 0.6, 0.8)

_NOT_THE_AUTHORS_WORDS = re.compile(r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|https?://\S+", re.DOTALL)
_WORD = re.compile(r"[^\W\d_][^\W_]{1,29}")
_STOP_WORDS = frozenset(
    """an and are as at be but by can do does for from has have how if in is it its me my no not of on or so that
    the this to was we what when with you""".split()  # noqa: SIM905
)

_Cues = dict[str, float]


@dataclass(frozen=True, slots=True)
class Example:
    title: str
    body: str
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Rule:
    label: str
    cues: _Cues
    threshold: float


@dataclass(frozen=True, slots=True)
class Suggester:
    rules: tuple[_Rule, ...] = ()

    def suggest(self, title: str, body: str) -> list[str]:
        """The labels that fit, the surest first."""
        words = _words(title, body)
        margins = [(_score(rule.cues, words) - rule.threshold, rule.label) for rule in self.rules]
        return [label for margin, label in sorted(margins, reverse=True) if margin >= 0][:MAX_OFFERED]


def learn(examples: Sequence[Example]) -> Suggester:
    """`examples` are labelled issues, oldest first."""
    interned: dict[str, str] = {}
    texts = [tuple(interned.setdefault(word, word) for word in _words(one.title, one.body)) for one in examples]
    starts = [int(len(examples) * share) for share in BACK_TEST_STARTS] + [len(examples)]
    seen_before = {start: _count(texts[:start]) for start in starts}
    label_uses = Counter(label for one in examples for label in dict.fromkeys(one.labels))
    rules = []
    for label, uses in label_uses.most_common(MAX_LABELS):
        if uses < MIN_SUPPORT + MIN_CUE_ISSUES:
            break
        has_label = [label in one.labels for one in examples]
        cues = {start: _cues(texts[:start], has_label, seen_before[start]) for start in starts}
        trials = [
            (_score(cues[start], texts[index]), has_label[index])
            for start, end in pairwise(starts)
            for index in range(start, end)
        ]
        if (threshold := _threshold(trials)) is not None:
            rules.append(_Rule(label, cues[len(examples)], threshold))
    return Suggester(tuple(rules))


def _words(title: str, body: str) -> set[str]:
    """Each word, and each word of the title once more, marked, since it tells more there."""
    in_title = set(_WORD.findall(title[:MAX_BODY].lower())) - _STOP_WORDS
    in_body = _WORD.findall(_NOT_THE_AUTHORS_WORDS.sub(" ", body[:MAX_BODY]).lower())
    first = [word for word in dict.fromkeys(in_body) if word not in _STOP_WORDS][:MAX_BODY_WORDS]
    return {*first, *in_title, *(f"^{word}" for word in in_title)}


def _count(texts: Iterable[tuple[str, ...]]) -> Counter[str]:
    return Counter(word for text in texts for word in text)


def _cues(texts: Sequence[tuple[str, ...]], has_label: Sequence[bool], overall: Counter[str]) -> _Cues:
    """Words by how much likelier they are with the label than without, as a logarithm."""
    labelled = [text for text, has in zip(texts, has_label, strict=False) if has]
    others = len(texts) - len(labelled)
    counts = _count(labelled)
    weights = {
        word: math.log(count / len(labelled) * (others + 2) / (overall[word] - count + 1))
        for word, count in counts.items()
        if count >= MIN_CUE_ISSUES
    }
    telling = [word for word, weight in weights.items() if weight >= MIN_CUE_WEIGHT]
    telling.sort(key=lambda word: (-weights[word] * counts[word], word))
    return {word: weights[word] for word in telling[:CUES_PER_LABEL]}


def _score(cues: _Cues, words: Iterable[str]) -> float:
    return sum(sorted(map(cues.__getitem__, cues.keys() & words))[-CUES_PER_ISSUE:])


def _threshold(trials: Sequence[tuple[float, bool]]) -> float | None:
    """The score that gives most right offers for fewest wrong ones, at a rate of exchange that `PRECISION` sets."""
    bands = [
        (score, [right for _, right in band])
        for score, band in groupby(sorted(trials, reverse=True), key=lambda trial: trial[0])
    ]
    best, threshold, right, offered = 0.0, None, 0, 0
    for (score, outcomes), (below, _) in zip(bands, [*bands[1:], (0.0, [])], strict=False):
        right, offered = right + sum(outcomes), offered + len(outcomes)
        if score > 0 and right >= MIN_SUPPORT and (gain := right - PRECISION * offered) > best:
            best, threshold = gain, (score + below) / 2
    return threshold
