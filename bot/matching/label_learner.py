"""Learns a repository's labels from its own issues, and offers only those that proved precise on its history.

It is logistic regression over TF-IDF weights, trained an issue at a time from the oldest. Each issue is scored before
it is learned from, so those scores show from which one a label would have been right often enough. A library for this
would double the server's memory, and would need a second pass to find those scores.
"""

import math
import re
import sys
import zlib
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import mul

PRECISION = 0.85
"""The precision that a label needs on past issues. It is above the promised 80%, since a project's habits drift."""
MIN_RIGHT_OFFERS = 8
SCORE_MARGIN = 0.05
"""How far below its lowest proven score a label is still offered, if no issue had a score in between."""
JUDGED_SHARE = 0.6
"""The newest part of the history, by which labels are judged."""
MAX_LABELS = 40
MAX_OFFERED = 3
MAX_BODY = 2_000
MAX_BODY_WORDS = 80
MIN_ISSUES_PER_WORD = 3
LEARNING_RATE = 3.0
SMALLEST_ERROR = 0.03
"""The smallest error that training corrects. A smaller one is not worth the time."""

# An HTML comment of an issue template, or a link
_NOT_THE_AUTHORS_WORDS = re.compile(r"<!--.*?(?:-->|\Z)|https?://\S+", re.DOTALL)
_WORD = re.compile(r"[^\W\d_][^\W_]{1,29}")


@dataclass(frozen=True, slots=True)
class Example:
    title: str
    body: str
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Suggester:
    labels: tuple[str, ...]
    rarity: dict[str, float]
    weights: dict[str, "array[float]"]
    """For each word, its weight for each label. The empty word is in every text."""
    thresholds: dict[str, float] = field(default_factory=dict)
    """The labels that proved precise, each with the chance from which it is offered."""

    def suggest(self, title: str, body: str) -> list[str]:
        """The labels that fit, the surest first."""
        chances = sorted(zip(self.chances(self.vector(_words(title, body))), self.labels, strict=True), reverse=True)
        return [label for chance, label in chances if chance >= self.thresholds.get(label, math.inf)][:MAX_OFFERED]

    def vector(self, words: Sequence[str]) -> dict[str, float]:
        known = {word: self.rarity[word] for word in words if word in self.rarity}
        length = math.hypot(*known.values())
        return {"": 0.5} | {word: value / length for word, value in known.items()}

    def chances(self, vector: dict[str, float]) -> list[float]:
        by_label = zip(*(self.weights[word] for word in vector), strict=True)
        return [(1 + math.tanh(sum(map(mul, vector.values(), weights)) / 2)) / 2 for weights in by_label]


def learn(examples: Sequence[Example]) -> Suggester:
    """Train a label suggester on labelled issues, which come oldest first."""
    judged = examples[int(len(examples) * (1 - JUDGED_SHARE)) :]
    uses = Counter(label for example in judged for label in dict.fromkeys(example.labels))
    # A label that nearly every issue has would be right whatever the text.
    labels = tuple(label for label, count in uses.most_common(MAX_LABELS) if count < 0.8 * len(judged))
    texts = [_words(example.title, example.body) for example in examples]
    rarity = {
        word: (1 + math.log(len(texts) / count)) * (2 if word.startswith("^") else 1)
        for word, count in Counter(word for words in texts for word in words).items()
        if count >= MIN_ISSUES_PER_WORD
    }
    model = Suggester(labels, rarity, {word: array("f", [0] * len(labels)) for word in ("", *rarity)})
    scores = [_train(model, words, example.labels) for words, example in zip(texts, examples, strict=True)]
    for column, label in enumerate(labels):
        trials = [
            (row[column], label in example.labels) for row, example in zip(scores[-len(judged) :], judged, strict=True)
        ]
        right, ranked = 0, [*sorted(trials, reverse=True), (0.0, False)]
        for offered, ((chance, is_right), (next_chance, _)) in enumerate(pairwise(ranked), start=1):
            right += is_right
            # One more wrong offer is counted in, so that a short run of luck proves nothing.
            if chance >= 0.5 and right >= max(MIN_RIGHT_OFFERS, PRECISION * (offered + 1)):
                model.thresholds[label] = max(0.5, chance - SCORE_MARGIN, next_chance)
    return model


def _train(model: Suggester, words: Sequence[str], labels: Sequence[str]) -> "array[float]":
    """Correct the model's weights by one issue. Returns the labels' chances from before the correction."""
    chances = model.chances(vector := model.vector(words))
    for column, (label, chance) in enumerate(zip(model.labels, chances, strict=True)):
        if abs(error := (label in labels) - chance) >= SMALLEST_ERROR:
            for word, value in vector.items():
                model.weights[word][column] += LEARNING_RATE * error * value
    return array("f", chances)


def scrambled(title: str, body: str) -> tuple[str, str]:
    """A title and a body that teach the learner the same, with a 24-bit hash for each word and no word order."""

    def hashed(words: Sequence[str]) -> str:
        return " ".join(sorted({f"w{zlib.crc32(word.encode()) >> 8:x}" for word in words}))

    in_title, in_body = _counted_words(title, body)
    return hashed(in_title), hashed(in_body)


def _counted_words(title: str, body: str) -> tuple[list[str], list[str]]:
    in_body = dict.fromkeys(_WORD.findall(_NOT_THE_AUTHORS_WORDS.sub(" ", body[:MAX_BODY]).lower()))
    return _WORD.findall(title[:MAX_BODY].lower()), list(in_body)[:MAX_BODY_WORDS]


def _words(title: str, body: str) -> tuple[str, ...]:
    """The words to learn from: all words, and the title's once more with a `^`, since a title tells more."""
    in_title, in_body = _counted_words(title, body)
    return tuple(map(sys.intern, dict.fromkeys((*(f"^{word}" for word in in_title), *in_title, *in_body))))
