"""How precise the learned labels are on a real tracker. Run: python benchmarks/labels.py FILE

FILE is JSON, gzipped or not, from `gh issue list --state all --limit 20000 --json number,title,body,labels`. Labels are
learned from the older four fifths of the labelled issues, and offered for the newest fifth. If scikit-learn is
installed, TF-IDF with its logistic regression is measured too.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from bot.matching import MAX_BODY, Example, learn
from bot.matching.label_learner import MAX_LABELS, MAX_OFFERED

LEARNED_FROM = 3_000
"""As many as the server uses."""


def examples_in(path: Path, without: Sequence[str]) -> list[Example]:
    data = path.read_bytes()
    listing = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    examples = []
    for issue in sorted(listing["issues"] if isinstance(listing, dict) else listing, key=lambda issue: issue["number"]):
        names = (label if isinstance(label, str) else label["name"] for label in issue["labels"])
        if labels := tuple(name for name in names if name not in without):
            examples.append(Example(issue["title"], issue["body"] or "", labels))
    return examples


def baseline(older: Sequence[Example], newest: Sequence[Example]) -> Iterator[tuple[float, list[list[str]]]]:
    """For each of several thresholds, the labels that it would offer."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    def text(example: Example) -> str:
        return f"{example.title} {example.title} {example.body[:MAX_BODY]}"

    words = TfidfVectorizer(sublinear_tf=True, min_df=2)
    known, new = words.fit_transform(map(text, older)), words.transform(map(text, newest))
    chances = {
        label: LogisticRegression(C=10, solver="liblinear")
        .fit(known, [label in example.labels for example in older])
        .predict_proba(new)[:, 1]
        for label, uses in Counter(label for example in older for label in example.labels).most_common(MAX_LABELS)
        if uses < len(older)
    }
    best = [sorted(zip(row, chances, strict=True), reverse=True) for row in zip(*chances.values(), strict=True)]
    for threshold in (0.5, 0.6, 0.7, 0.8):
        yield threshold, [[label for chance, label in row[:MAX_OFFERED] if chance >= threshold] for row in best]


def figures(offers: Sequence[Sequence[str]], issues: Sequence[Example]) -> str:
    right = sum(label in example.labels for offered, example in zip(offers, issues, strict=True) for label in offered)
    made = sum(map(len, offers))
    if not made:
        return "no offers"
    return f"{right / made:.1%} of {made} offers right; {sum(map(bool, offers)) / len(issues):.1%} of issues get one"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--without", action="append", default=[], metavar="LABEL", help="leave out a label")
    options = parser.parse_args()
    examples = examples_in(options.file, options.without)
    split = len(examples) * 4 // 5
    older, newest = examples[:split][-LEARNED_FROM:], examples[split:]
    started = time.process_time()
    suggester = learn(older)
    print(f"learned from {len(older)} issues in {time.process_time() - started:.1f} s; judged on {len(newest)}")
    print(f"Same Here: {figures([suggester.suggest(example.title, example.body) for example in newest], newest)}")
    for threshold, offers in baseline(older, newest) if older and find_spec("sklearn") else ():
        print(f"scikit-learn from {threshold}: {figures(offers, newest)}")


if __name__ == "__main__":
    main()
