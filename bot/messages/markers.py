"""The hidden marker that ends each of the bot's texts. Markers let the bot see on GitHub what it has said.

This is a stored format: fields may be added, and none may change its name or meaning. So it has types of its own.
"""

import re
from dataclasses import replace
from datetime import date
from typing import Literal

import msgspec

from bot.failures import Cause, Failure, with_scope
from bot.failures.stored_ids import with_corrected_id
from bot.model.fingerprints import digest, fingerprint_of
from bot.model.issues import Correction, Hit, Issue, Topic
from bot.policy.quarantine import Quarantine

VERSION = 1
_MARKER = re.compile(rf"<!-- samehere:{VERSION} (\{{[^<>\n]*\}}) -->")


class _Fields(msgspec.Struct, frozen=True, omit_defaults=True):
    """The base of a marker's parts. Defaults are left out, since a marker counts towards GitHub's size limit."""


class MarkerFailure(_Fields, frozen=True):
    test: str
    name: str
    family: str
    runner: str
    error: str = ""
    file: str | None = None
    scope: str | None = None
    """The test's file, package or binary. None in older markers, for which `as_failure` works it out."""

    @classmethod
    def of(cls, failure: Failure, error: str) -> "MarkerFailure":
        return cls(failure.test, failure.name, failure.family, failure.runner, error, failure.file, failure.scope)

    def as_failure(self) -> Failure:
        failure = Failure(self.test, self.name, self.family, self.runner, error=self.error, file=self.file)
        return with_corrected_id(with_scope(failure)) if self.scope is None else replace(failure, scope=self.scope)


class MarkerCause(_Fields, frozen=True):
    error: str
    scope: str = ""


class MarkerHit(_Fields, frozen=True):
    """A hit, without the link, excerpt and reason that the visible text has."""

    job: str
    sha: str
    at: float
    job_name: str = ""
    slot: str = ""
    subjects: tuple[str, ...] = ()
    pull: int | None = None
    branch: str | None = None
    trusted: bool = False
    witnesses: tuple[str, ...] = ()
    kind: str = ""
    error: str = ""
    teaches: bool = False
    flaky: bool = False
    streak: int = 0
    """2 or more where it was part of a breakage."""
    retried: bool = False
    reopened: bool = False
    message: str | None = None
    place: str | None = None
    follows_fix: bool = False

    @classmethod
    def of(cls, hit: Hit) -> "MarkerHit":
        return cls(
            job=hit.job,
            sha=hit.sha,
            at=hit.at,
            job_name=hit.job_name,
            slot=hit.job_identity,
            subjects=hit.fingerprints,
            pull=hit.pull,
            branch=hit.branch,
            trusted=hit.trusted,
            witnesses=hit.witnesses,
            kind=hit.kind,
            error=hit.error if hit.excerpt else "",
            teaches=hit.teaches,
            flaky=hit.flaky,
            streak=2 if hit.broken else 0,
            retried=hit.retried,
            reopened=hit.reopens,
            message=hit.message,
            place=hit.place,
            follows_fix=hit.follows_fix,
        )

    def as_hit(self, issue: int) -> Hit:
        return Hit(
            issue=issue,
            job=self.job,
            sha=self.sha,
            at=self.at,
            job_name=self.job_name,
            job_identity=self.slot,
            fingerprints=self.subjects,
            pull=self.pull,
            branch=self.branch,
            trusted=self.trusted,
            witnesses=self.witnesses,
            kind=self.kind,
            error=self.error,
            teaches=self.teaches,
            flaky=self.flaky,
            broken=self.streak >= 2,
            retried=self.retried,
            reopens=self.reopened,
            message=self.message,
            place=self.place,
            follows_fix=self.follows_fix,
        )


class MarkerCorrection(_Fields, frozen=True):
    subject: str
    issue: int
    same: bool
    by: str
    at: float
    pull: int
    test: str = ""

    @classmethod
    def of(cls, correction: Correction) -> "MarkerCorrection":
        return cls(
            subject=correction.fingerprint,
            issue=correction.issue,
            same=correction.same,
            by=correction.by,
            at=correction.at,
            pull=correction.pull,
            test=correction.test,
        )

    def as_correction(self) -> Correction:
        return Correction(
            fingerprint=self.subject,
            issue=self.issue,
            same=self.same,
            by=self.by,
            at=self.at,
            pull=self.pull,
            test=self.test,
        )


class MarkerQuarantine(_Fields, frozen=True):
    tests: tuple[str, ...]
    kinds: tuple[str, ...] = ()
    until: date | None = None
    exact: tuple[str, ...] = ()
    since: date | None = None

    @classmethod
    def of(cls, quarantine: Quarantine) -> "MarkerQuarantine":
        return cls(quarantine.tests, quarantine.kinds, quarantine.until, quarantine.exact, quarantine.since)

    def as_quarantine(self) -> Quarantine:
        return Quarantine(self.tests, self.kinds, self.until, self.exact, self.since)


class Marker(_Fields, frozen=True):
    kind: Literal["issue", "hits", "pull", "reply"]
    subject: str | None = None
    """The fingerprint that an issue was opened for."""
    failure: MarkerFailure | None = None
    cause: MarkerCause | None = None
    siblings: tuple[MarkerFailure, ...] = ()
    topic: Topic = "flaky"
    breakage: str | None = None
    closed_for: str | None = None
    title: str = ""
    """Digests of the title and the record as the bot wrote them, which tell whether a person has changed them."""
    record: str = ""
    hits: tuple[MarkerHit, ...] = ()
    corrections: tuple[MarkerCorrection, ...] = ()
    answers: str = ""
    """The key of the command or event that a reply answers, so that it is answered once."""
    quarantine: MarkerQuarantine | None = None
    passes_to_prove: int | None = None
    """How many passes in a row would show that the flake is fixed. `samehere test` reads it."""


def with_marker(text: str, marker: Marker) -> str:
    encoded = msgspec.json.encode(marker).decode().replace("<", r"\u003c").replace(">", r"\u003e")
    return f"{text}\n\n<!-- samehere:{VERSION} {encoded} -->"


def split_at_marker(text: str) -> tuple[str, Marker | None, str]:
    """What stands before the last marker, that marker, and what a person has written after it."""
    found = next(reversed(list(_MARKER.finditer(text))), None)
    try:
        if found:
            return text[: found.start()].rstrip(), msgspec.json.decode(found[1], type=Marker), text[found.end() :]
    except msgspec.DecodeError:
        pass
    return text, None, ""


def marker_in(text: str) -> Marker | None:
    """The text's last marker. Anyone can paste one, so callers must check that the bot wrote the text."""
    return split_at_marker(text)[1]


def as_own(issue: Issue, marker: Marker) -> Issue:
    """The issue as one that the bot opened, with the test, topic and title digest from its marker."""
    retitled = digest(issue.title) != marker.title
    failure = marker.failure.as_failure() if marker.failure else None
    return replace(
        issue,
        own=True,
        topic=marker.topic,
        fingerprint=fingerprint_of(failure) if failure else marker.subject,
        failure=failure,
        cause=Cause(marker.cause.error, scope=marker.cause.scope) if marker.cause else None,
        siblings=tuple(sibling.as_failure() for sibling in marker.siblings),
        first_job=marker.hits[0].job if marker.hits else None,
        # An issue becomes a breakage's in the store first, and is corrected on GitHub afterwards.
        breakage=(issue.breakage if marker.topic == issue.topic else None) or marker.breakage,
        closed_for=marker.closed_for,
        retitled=retitled,
        touched=issue.touched or retitled,
    )
