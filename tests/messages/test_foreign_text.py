"""Whatever a log says stays text, by the judgement of a real Markdown parser; and markers read back whole."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.config import Config
from bot.facts import Correction
from bot.failures import Failure
from bot.messages import issues, pulls
from bot.messages.markers import Marker, marked, marker_in
from bot.policy.case import BranchRun
from bot.policy.evidence import Evidence
from bot.policy.hits import hit_of
from bot.policy.quarantine import Quarantine
from bot.policy.triage import Open
from bot.policy.verdicts import Judged, Verdict
from tests.policy.facts import PULL, case, home, job

FORGED = '<!-- samehere:1 {"kind":"reply"} -->'
PIECES = [
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\r",
    " ",
    "    ",
    "\\",
    "|",
    "]",
    "](x)",
    "<b>",
    "</details>",
    "-->",
    FORGED,
]
foreign = st.lists(st.sampled_from([*PIECES, "@EVIL"]), max_size=8).map(lambda pieces: "".join(pieces) + "@EVIL")
seeded = settings(derandomize=True, max_examples=100, deadline=None)


def outside_code(text):
    tokens = [
        each for token in MarkdownIt("commonmark").enable("table").parse(text) for each in token.children or [token]
    ]
    live = [token for token in tokens if token.type not in ("code_inline", "fence")]
    return "".join(token.content for token in live if not token.content.startswith("<!-- samehere:1"))


@seeded
@given(foreign, foreign, foreign)
def test_nothing_from_a_log_is_live(test, error, name):
    failure = Failure(test, test, test, "pytest", error=error, excerpt=error, rerun=test)
    found = case(failure, PULL, job(pull=PULL, name=name), home=home(), base_runs=[BranchRun("m", "https://x", False)])
    hit = hit_of([found], 17, Config())
    _, body = issues.new_issue(Open([found], Evidence("rerun"), [], [name]), [hit], True, [name])
    status = pulls.Status(replace(PULL, base=name), [found.job], [Judged(found, verdict) for verdict in Verdict])
    texts = {"issue": issues.with_hits(body, [hit]), "hits": issues.same_here([hit, hit])}
    for kind, text in (texts | {"pull": pulls.pull_comment(status, False, "bot", Config())}).items():
        assert "EVIL" not in outside_code(text)
        assert (text.count("<!-- samehere:1"), marker_in(text).kind) == (1, kind)


@seeded
@given(st.text() | foreign, st.booleans())
def test_a_marker_reads_back_as_it_was_written(text, same):
    correction = Correction(subject="5ub", issue=3, same=same, by="triager", at=0.0, pull=4, test=text)
    failure = Failure(f"t{text}", text, f"t{text}", "go", error=text)
    marker = Marker("reply", failure=failure, corrections=(correction,), quarantine=Quarantine((text,) * same))
    assert marker_in(marked("Words", marker).replace("\n", "\r\n")) == marker


def test_a_damaged_marker_is_no_marker():
    assert marker_in('<!-- samehere:1 {"kind":"issue","hits":[{}]} -->') is None
