"""The issues that the bot opens, and the hits and the record that it keeps on any issue."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from bot.failures import Cause, Failure
from bot.failures.error_signatures import signature
from bot.matching import Match
from bot.messages.flake_commands import repeating, reproducing
from bot.messages.markdown import TEXT_LIMIT, render, shortened
from bot.messages.markers import Marker, MarkerCause, MarkerFailure, MarkerHit, split_at_marker, with_marker
from bot.messages.replies import looks_fixed
from bot.model.fingerprints import digest
from bot.model.issues import Hit, Topic
from bot.model.statuses import Assessment, Status, name_of
from bot.policy.new_issues import NewIssue
from bot.policy.overview import Overview
from bot.policy.own_issues import passes_to_show_a_fix

TITLE_LIMIT = 255
HITS_PER_WRITE = 25
EXCERPTS_PER_WRITE = 3
OVERVIEW_TITLE = "Flaky tests: what to fix first"
# BrokerTest.recovers, in org.acme.BrokerTest.recovers
_CLASS_AND_METHOD = re.compile(r"(?<=\.)[A-Z][\w$]*\.\w+$")
_RECORD = re.compile(r"<!-- samehere:record -->(.*?)<!-- /samehere:record -->", re.DOTALL)
# - **Hits:** 14, first seen 2026-03-05, last seen 2026-03-06
_TALLY = re.compile(r"- \*\*(?:Hits|Pull requests hit|Failed in|Jobs|Cost|To see it fail):")
# 14, or 1,200, but not the digits of a commit or a seed
_COUNT = re.compile(r"(?<=[ (])\d[\d,]*\b")


@dataclass(frozen=True, slots=True)
class Record:
    """What an issue's hits, and the history of its tests, show."""

    hits: Sequence[Hit]
    statuses: Sequence[Status]
    """The status of each test or error that the issue counts, the main one first."""
    repo_url: str
    merged_into: str | None = None
    dashboard_url: str | None = None


def dashboard_url(public_url: str | None, repository: str) -> str | None:
    """The address of the repository's dashboard. None behind a smee.io channel, which passes on only webhooks."""
    return f"{public_url}/repos/{repository}" if public_url and not public_url.startswith("https://smee.io/") else None


def state_in_words(state: Assessment, repo_url: str) -> str:
    """One or two sentences of Markdown that give the state with its evidence."""
    return render("state", state=state, repo_url=repo_url)


def title_of(
    topic: Topic,
    found: Failure | Cause | None,
    job_name: str,
    branch: str | None,
    others: int,
    siblings: Sequence[Failure] = (),
) -> str:
    """The title of an issue that the bot opens.

    `found` is None where the error may not be quoted. `others` counts the further tests of a breakage.
    """
    name, unnamed = f"An error in {job_name}" if found is None else name_of(found), 0
    if topic == "broken":
        name, unnamed = f"Broken on {branch}: {name}", others
    elif isinstance(found, Failure):
        name, unnamed = _naming_tests(found, siblings)
    more = f" and {unnamed} more" if unnamed else ""
    return _cut_to_fit(" ".join(name.split()), TITLE_LIMIT - len(more)) + more


def _naming_tests(first: Failure, siblings: Sequence[Failure]) -> tuple[str, int]:
    """A flake's title with as many of its tests as fit, since people search titles, and the number of the others."""

    def short(failure: Failure, otherwise: str) -> str:
        return found[0] if (found := _CLASS_AND_METHOD.search(failure.family)) else otherwise

    title, unnamed = f"Flaky test: {short(first, name_of(first)) if siblings else name_of(first)}", len(siblings)
    for name in sorted((short(sibling, sibling.name) for sibling in siblings), key=len):
        if len(f"{title}, {name} and {unnamed} more") <= TITLE_LIMIT:
            title, unnamed = f"{title}, {name}", unnamed - 1
    return title, unnamed


def _cut_to_fit(title: str, length: int) -> str:
    """Cut the middle out of a long title. Its end and a digest of the whole keep two similar tests apart."""
    if len(title) <= length:
        return title
    end = f"{title[-length // 3 :]} ({digest(title)[:6]})"
    return shortened(title, length - len(end)) + end


def new_issue(issue: NewIssue, record: Record, quote: bool, related: Sequence[Match]) -> tuple[str, str]:
    """The title and body of a new issue. The record's first hit must be that of the issue's first case."""
    case = issue.cases[0]
    failure, found, breakage = case.occurrence.failure, case.occurrence.found, case.breakage
    others = len({covered.occurrence.fingerprint for covered in issue.cases}) - 1
    title = title_of(issue.topic, found if failure or quote else None, case.job.name, case.base, others, issue.siblings)
    text = _record_text(record)
    context = {"issue": issue, "case": case, "quote": quote, "related": related}
    body = render("issue", **context, record=text, lines=_lines([replace(hit, excerpt="") for hit in record.hits]))
    error = found.error if quote else ""
    marker = Marker(
        "issue",
        subject=case.occurrence.fingerprint,
        failure=MarkerFailure.of(failure, error) if failure else None,
        cause=MarkerCause(error, found.scope) if error and not failure else None,
        siblings=tuple(MarkerFailure.of(sibling, "") for sibling in issue.siblings),
        topic=issue.topic,
        breakage=breakage.key if breakage and issue.topic == "broken" and not case.assessment.evidence else None,
        title=digest(title),
        record=_record_digest(text),
        hits=tuple(map(MarkerHit.of, record.hits)),
    )
    return title, with_proof(with_marker(body, marker), record)


def same_here(hits: Sequence[Hit]) -> str:
    """A new "Same here" comment that lists these hits."""
    lines = _lines(hits).removeprefix("- ")
    first, _, rest = lines.partition("\n")
    text = render("same_here", first=first, reason=hits[0].reason, rest=rest.strip())
    return with_marker(text, Marker("hits", hits=tuple(map(MarkerHit.of, hits))))


def with_hits(text: str, hits: Sequence[Hit]) -> str | None:
    """One of the bot's texts with more hits in it; None if it is full, or a person has removed its marker."""
    before, marker, after = split_at_marker(text)
    if marker is None:
        return None
    record = _RECORD.search(before)
    end = record.start() if record and record.end() == len(before) else len(before)
    lines = before[:end].rstrip().split("\n")
    for group in _by_commit(_with_few_excerpts(hits)):
        # - https://… in #812, job `linux`, commit 9f2c1e0.
        line_of_commit = re.compile(
            rf"(?:- |Same here: )\S* {re.escape(_place(group[0]))}, job .*, commit {group[0].sha[:7]}"
        )
        index = next((index for index in reversed(range(len(lines))) if line_of_commit.match(lines[index])), None)
        if index is None:
            addition = _lines(group)
            lines += [addition] if lines[-1].rpartition("\n")[2].startswith("- ") else ["", addition]
        else:
            lines[index] = _with_more_jobs(lines[index].rstrip(), group)
            lines += ["", excerpts] if (excerpts := render("excerpts", hits=group)) else []
    longer = msgspec.structs.replace(marker, hits=(*marker.hits, *map(MarkerHit.of, hits)))
    text = with_marker("\n\n".join(filter(None, ["\n".join(lines), before[end:]])), longer) + after
    return text if len(text) <= TEXT_LIMIT else None


def with_record(text: str, record: Record) -> str:
    """The text with its record up to date, unless a person has changed or removed that.

    A "Same here" comment gets a record once a second commit is hit, or the flake has gone quiet.
    """
    before, marker, after = split_at_marker(text)
    if marker is None or not record.hits:
        return text
    written, found = _record_text(record), _RECORD.search(before)
    if marker.kind == "hits":
        written = f"<details><summary>Record</summary>\n\n{written}\n\n</details>"
    block = f"<!-- samehere:record -->\n{written}\n<!-- /samehere:record -->"
    is_worth_adding = len({hit.sha for hit in record.hits}) > 1 or any(
        status.state == "quiet" for status in record.statuses
    )
    if found and _record_digest(found[1]) == marker.record != _record_digest(written):
        before = before[: found.start()] + block + before[found.end() :]
    elif not marker.record and marker.kind == "hits" and is_worth_adding:
        before = f"{before}\n\n{block}"
    else:
        return text
    longer = with_marker(before, msgspec.structs.replace(marker, record=_record_digest(written))) + after
    return longer if len(longer) <= TEXT_LIMIT + 5000 else text


def with_proof(text: str, record: Record) -> str:
    """The text, with its marker saying how many passes would prove a fix. It never causes an edit by itself."""
    needed = (passes_to_show_a_fix(flake, flake.statistics.passes_since) for flake in record.statuses if flake.is_flaky)
    return with_marker_fields(text, passes_to_prove=max(filter(None, needed), default=None))


def only_counts_differ(text: str, record: Record) -> bool:
    """Whether the record in the text already says all that this one does, apart from its numbers."""

    def statements(written: str) -> set[str]:
        lines = (line.strip() for line in written.splitlines())
        return {_COUNT.sub("", line) for line in lines if line.startswith("- ") and not _TALLY.match(line)}

    found = _RECORD.search(text)
    return found is not None and statements(found[1]) == statements(_record_text(record))


def with_marker_fields(text: str, **fields: object) -> str:
    before, marker, after = split_at_marker(text)
    return with_marker(before, msgspec.structs.replace(marker, **fields)) + after if marker else text


def closing_as_mended(topic: Topic, branch: str | None, closed_for: str, answers: str) -> str:
    return with_marker(
        render("mended", topic=topic, branch=branch, closed_for=closed_for), Marker("reply", answers=answers)
    )


def closing_as_fixed(flake: Status, answers: str) -> str:
    text = f"{looks_fixed(flake)} I am closing this issue. If the test fails again, I will reopen it or open a new one."
    return with_marker(text, Marker("reply", answers=answers))


def cap_reached(cap: str, limit: int, dashboard: str | None, answers: str) -> str:
    return with_marker(
        render("cap_reached", cap=cap, limit=limit, dashboard=dashboard), Marker("reply", answers=answers)
    )


def overview_body(overview: Overview, repo_url: str) -> str:
    text = render("overview", overview=overview, repo_url=repo_url)
    return with_marker(text, Marker("issue", topic="overview", title=digest(OVERVIEW_TITLE)))


def _lines(hits: Sequence[Hit]) -> str:
    """A line for each commit, and below it the errors that are new to the thread."""
    blocks = []
    for first, *more in _by_commit(_with_few_excerpts(hits)):
        line = _with_more_jobs(render("hit", hit=first, place=_place(first)), more)
        excerpts = render("excerpts", hits=[first, *more])
        blocks.append(f"{line}\n\n{excerpts}\n" if excerpts else line)
    return "\n".join(blocks).strip()


def _place(hit: Hit) -> str:
    return render("place", hit=hit)


def _with_more_jobs(line: str, hits: Sequence[Hit]) -> str:
    if not hits:
        return line
    links = render("job_links", hits=hits)
    return f"{line.removesuffix('.')}, {links}." if ". Also in [" in line else f"{line} Also in {links}."


def _by_commit(hits: Sequence[Hit]) -> list[list[Hit]]:
    groups: dict[tuple[str, int | None, str | None], list[Hit]] = {}
    for hit in hits:
        groups.setdefault((hit.sha, hit.pull, hit.branch), []).append(hit)
    return list(groups.values())


def _with_few_excerpts(hits: Sequence[Hit]) -> list[Hit]:
    """The hits, with an excerpt kept only for the first of each error, and for a few errors at most."""
    first_job_by_error = {signature(hit.error): hit.job for hit in reversed(hits) if hit.excerpt}
    shown = [hit.job for hit in hits if hit.job in first_job_by_error.values()][:EXCERPTS_PER_WRITE]
    return [hit if hit.job in shown else replace(hit, excerpt="") for hit in hits]


def _record_text(record: Record) -> str:
    hits = sorted(record.hits, key=lambda hit: hit.at)
    examples: dict[str, str] = {}
    errors = Counter(examples.setdefault(signature(hit.error), hit.error) for hit in hits if hit.error)
    flake = next(iter(record.statuses), None)
    others = list(
        dict.fromkeys(other.name for other in record.statuses if other.failure and flake and other.name != flake.name)
    )
    return render(
        "record",
        record=record,
        hits=hits,
        flake=flake,
        others=others,
        state=state_in_words(flake, record.repo_url) if flake else "",
        command=flake and (reproducing(flake, shares_issue=bool(others)) or repeating(flake)),
        pulls=list(dict.fromkeys(hit.pull for hit in reversed(hits) if hit.pull)),
        jobs=Counter(hit.job_name for hit in hits).most_common(),
        errors=errors.most_common(),
    )


def _record_digest(text: str) -> str:
    """A digest of the record that ignores white space, because GitHub's editor changes line ends."""
    return digest(" ".join(text.split()))
