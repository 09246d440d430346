"""Whatever a log says stays text, by the judgement of a real Markdown parser; and markers read back whole."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.config import Config
from bot.failures import Failure, Selection
from bot.messages import issues, pulls
from bot.messages.markdown import block
from bot.messages.markers import Marker, MarkerCorrection, MarkerFailure, MarkerQuarantine, marker_in, with_marker
from bot.model.statuses import CoFailure
from bot.policy.hits import hit_of
from bot.policy.new_issues import NewIssue
from bot.policy.overview import Overview
from bot.policy.verdicts import FixProgress, Judged, PullStatus, Verdict, verdict_of
from tests.policy.facts import PULL, REPO, REPO_URL, Results, matched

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
seeded = settings(derandomize=True, max_examples=60, deadline=None)


def outside_code(text):
    parsed = MarkdownIt("commonmark").enable("table").parse(text)
    tokens = [child for token in parsed for child in token.children or [token]]
    live = [token for token in tokens if token.type not in ("code_inline", "fence")]
    return "".join(token.content for token in live if not token.content.startswith("<!-- samehere:1"))


@seeded
@given(foreign, foreign, foreign)
def test_nothing_from_a_log_is_live(test, error, name):
    failure = Failure(test, test, test, "pytest", error=error, excerpt=error, selection=Selection((test,)), scope=name)
    flaky = Results(failure, matched()).main("x.x.", name, branch=name).pull({name: "x"}, base=name).case()
    broken = Results(failure).main(".xx", name, branch=name).pull({name: "x"}, base=name).case()
    counts = {"only_on": (name,), "seeds": (error,), "fails_with": (CoFailure("", 9, test, 3),)}
    flake = replace(flaky.status, owners=(name,), statistics=replace(flaky.status.statistics, **counts))
    hit = hit_of([flaky], 17, Config())
    record = issues.Record([hit], [flake, flake], REPO_URL)
    _, body = issues.new_issue(NewIssue([flaky], "flaky", [], [name]), record, True, [])
    status = PullStatus(
        pull=replace(PULL, base=name),
        failed=[replace(flaky.job, unexplained=error)],
        judged=[
            Judged(broken, verdict_of(broken)),
            *(Judged(flaky, verdict) for verdict in Verdict if verdict != "broken"),
        ],
        own_flakes=[flaky],
        fixing=[FixProgress(flake, 9, 1)],
    )
    texts = [
        ("issue", issues.with_hits(body, [hit])),
        ("issue", issues.with_record(body, issues.Record([hit], [broken.status], REPO_URL))),
        ("issue", issues.overview_body(Overview([flake], [flake], [], []), REPO_URL)),
        ("hits", issues.same_here([hit, hit])),
        ("reply", issues.closing_as_mended("broken", name, hit.sha, "mended")),
        ("pull", pulls.pull_comment(status, False, "bot", REPO, Config())),
    ]
    for kind, text in texts:
        assert "EVIL" not in outside_code(text)
        assert text.count("<!-- samehere:1") == 1
        assert marker_in(text).kind == kind


@seeded
@given(st.text() | foreign, st.booleans())
def test_a_marker_reads_back_as_it_was_written(text, same):
    correction = MarkerCorrection(subject="5ub", issue=3, same=same, by="triager", at=0.0, pull=4, test=text)
    failure, listed = (
        MarkerFailure(f"t{text}", text, f"t{text}", "go", error=text),
        MarkerQuarantine((text,) if same else ()),
    )
    marker = Marker("reply", failure=failure, corrections=(correction,), quarantine=listed)
    assert marker_in(with_marker("Words", marker).replace("\n", "\r\n")) == marker


def test_no_line_of_a_log_is_another_bots_command():
    lines = block("/lgtm\n/usr/bin/ld: no such file\n/close now").splitlines()
    assert [line for line in lines if line.startswith("/")] == ["/usr/bin/ld: no such file"]


def test_a_damaged_marker_is_no_marker():
    assert marker_in('<!-- samehere:1 {"kind":"issue","hits":[{}]} -->') is None
